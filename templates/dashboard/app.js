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
    // Runs are in the order of their commits, so their dates may not ascend. The axis needs them to.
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

/** Only the filters that the view obeys. Compare runs has its own choice of runs, and no steps. */
function showFilters(asked, view) {
  const comparing = view === "compare";
  const values = { ...asked, days: asked.since || asked.until ? "dates" : asked.days };
  if (comparing && !COMPARE_FILTERS.includes(values.only)) values.only = "";
  for (const field of form.elements) {
    // Setting a date that is half typed would wipe it.
    if (field.value !== (values[field.name] ?? "")) field.value = values[field.name] ?? "";
    const noChoice = field.length <= 2 && !values[field.name];
    field.disabled = noChoice || (comparing && !["q", "suite", "only"].includes(field.name));
  }
  for (const option of form.elements.only.options) {
    option.hidden = option.disabled = comparing && !COMPARE_FILTERS.includes(option.value);
  }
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
  const filter = currentFilter();
  const draw = async () => [view !== "compare" && commitCard(filter), ...(await VIEWS.get(view)(filter))];
  const content = await draw().catch((error) => [notice(error.message)]);
  if (location.hash !== address) return;
  const first = !main.querySelector(":not(noscript)");
  const focused = document.activeElement.id;
  main.replaceChildren(...content.filter(Boolean));
  if (history.state?.scroll || !first) scrollTo(0, history.state?.scroll ?? 0);
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
  shownAddress = address;
}

loadData("index").then((index) => {
  adopt(index);
  setUpHeader();
  history.scrollRestoration = "manual";
  addEventListener("hashchange", show);
  // Plotly keeps the colours that it was drawn with.
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", show);
  for (const type of ["scrollend", "click"]) addEventListener(type, () => rememberPlace(), { capture: true });
  show();
}, (error) => main.replaceChildren(notice(error.message)));
