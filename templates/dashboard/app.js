// Start-up, and showing the view that the URL asks for.
"use strict";

const VIEWS = new Map([["changes", changesView], ["charts", chartsView], ["compare", compareView]]);
const form = document.querySelector("#filters");
const main = document.querySelector("main");

/** Turn the index's numbers into references. */
function adopt(index) {
  Object.assign(site, index);
  site.lines.forEach((line, number) => Object.assign(line, {
    number,
    label: `${line.name} on ${line.runner}`,
    colour: PALETTE[number % PALETTE.length],
    // Runs follow their commits, which may have been measured out of turn; the axis must not.
    times: [...line.dates].sort((one, other) => one - other),
  }));
  site.charts.forEach((chart, number) =>
    Object.assign(chart, { number, lines: chart.lines.map((line) => site.lines[line]), changes: [] }));
  for (const finding of site.findings) {
    for (const change of finding.changes) {
      Object.assign(change, { finding, line: site.lines[change.line], chart: site.charts[change.chart] });
      change.chart.changes.push(change);
    }
  }
  site.newest = Math.max(...site.lines.map((line) => line.times.at(-1)));
}

function setUpHeader() {
  for (const [key, items] of [["suite", site.charts], ["runner", site.lines], ["name", site.lines]]) {
    const choices = [...new Set(items.map((item) => item[key]))].filter(Boolean).sort();
    form.elements[key].append(...choices.map((choice) => new Option(choice, choice)));
    form.elements[key].hidden = choices.length < 2 && !state()[key];
  }
  const runs = site.lines.reduce((sum, line) => sum + line.dates.length, 0);
  const newest = isoDate(site.newest).slice(0, 10);
  document.querySelector("#totals").textContent =
    `${counted(site.charts.length, "row")} · ${counted(runs, "run")} · latest ${newest}`;
  form.onsubmit = (event) => event.preventDefault();
  form.oninput = ({ target }) => changeFilter(target);
}

/** What a filter replaces when it is set. */
const REPLACES = { q: ["row"], suite: ["row"], days: ["since", "until"], since: ["days"], until: ["days"] };
let typing;

/** Back undoes each choice, and all that was typed into one field at once. */
function changeFilter({ name, value, tagName }) {
  rememberPlace();
  const cleared = Object.fromEntries((REPLACES[name] ?? []).map((key) => [key, ""]));
  const address = linkTo({ ...cleared, [name]: value }, /^zoom\./);
  const typed = tagName === "INPUT";
  history[typed && history.state?.typedIn === name ? "replaceState" : "pushState"]({ typedIn: name }, "", address);
  clearTimeout(typing);
  typing = setTimeout(show, typed ? 200 : 0);
}

function showFilters(asked, view) {
  const values = { ...asked, days: asked.since || asked.until ? "dates" : asked.days };
  for (const field of form.elements) {
    // Setting a date that is half typed would wipe it.
    if (field.value !== (values[field.name] ?? "")) field.value = values[field.name] ?? "";
  }
  // Two runs have no period, and no steps.
  for (const name of ["days", "since", "until"]) form.elements[name].disabled = view === "compare";
  for (const option of form.elements.only.options) option.disabled = view === "compare" && !COMPARE_FILTERS.includes(option.value);
  for (const link of document.querySelectorAll("nav a")) {
    link.href = linkTo({ view: link.dataset.view, row: "" });
    link.ariaCurrent = link.dataset.view === view ? "page" : null;
  }
}

async function show() {
  const [address, asked] = [location.hash, state()];
  const view = VIEWS.has(asked.view) ? asked.view : "changes";
  shownAddress = null;
  showFilters(asked, view);
  removeCharts();
  const content = await (async () => VIEWS.get(view)(currentFilter()))().catch((error) => [notice(error.message)]);
  if (location.hash !== address) return;
  const first = !main.querySelector(":not(noscript)");
  main.replaceChildren(...content);
  if (history.state?.scroll || !first) scrollTo(0, history.state?.scroll ?? 0);
  shownAddress = address;
}

loadData("index").then((index) => {
  adopt(index);
  setUpHeader();
  history.scrollRestoration = "manual";
  addEventListener("hashchange", show);
  for (const type of ["scrollend", "click"]) addEventListener(type, () => rememberPlace(), { capture: true });
  show();
}, (error) => main.replaceChildren(notice(error.message)));
