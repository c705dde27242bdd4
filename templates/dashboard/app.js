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
  for (const group of site.groups) {
    group.line = site.lines[group.line];
    for (const change of group.changes) {
      Object.assign(change, { group, line: group.line, chart: site.charts[change.chart] });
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
  let typing;
  form.onsubmit = (event) => event.preventDefault();
  form.oninput = ({ target }) => {
    history.replaceState(null, "", linkTo({ [target.name]: target.value, row: "" }));
    clearTimeout(typing);
    typing = setTimeout(show, target.name === "q" ? 200 : 0);
  };
}

async function show() {
  const [address, asked] = [location.hash, state()];
  const view = VIEWS.has(asked.view) ? asked.view : "changes";
  for (const field of form.elements) field.value = asked[field.name] ?? "";
  for (const link of document.querySelectorAll("nav a")) {
    link.href = linkTo({ view: link.dataset.view, row: "" });
    link.ariaCurrent = link.dataset.view === view ? "page" : null;
  }
  removeCharts();
  try {
    const content = await VIEWS.get(view)(currentFilter());
    if (location.hash === address) main.replaceChildren(...content);
  } catch (error) {
    main.replaceChildren(notice(error.message));
  }
}

loadData("index").then((index) => {
  adopt(index);
  setUpHeader();
  addEventListener("hashchange", () => show().then(() => scrollTo(0, 0)));
  show();
}, (error) => main.replaceChildren(notice(error.message)));
