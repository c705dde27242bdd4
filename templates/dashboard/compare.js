// Any two runs, row by row.
"use strict";

const VERDICT_ORDER = ["regressed", "improved", "changed", "missing", "new", "unjudged", "within noise"];

async function compareView(filter) {
  const lines = site.lines.filter(filter.line);
  if (!lines.length) return [notice("No run matches the filters.")];
  const { a, b } = state();
  const [line, last] = [lines[0], lines[0].dates.length - 1];
  const from = a ? findRun(a) : { line, run: Math.max(last - 1, 0) };
  const to = b ? findRun(b) : { line, run: last };
  if (!from || !to) {
    const reset = el("a", { href: linkTo({ a: "", b: "" }) }, "Compare the latest runs");
    return [notice("This link names a run that the dashboard does not have. ", reset)];
  }
  const alike = machineOf(from).hardware === machineOf(to).hardware && from.line.runner === to.line.runner;
  const rows = comparedRows(...(await Promise.all([valuesOf(from), valuesOf(to)])), alike)
    .filter((row) => filter.chart(row.chart) && (!filter.only || row.verdict === filter.only));
  const cells = ({ chart, before, after, verdict }) => [
    chartLink(chart),
    formatValue(before, chart),
    formatValue(after, chart),
    Number.isNaN(before + after) ? "" : formatChange(before, after),
    badge(verdict, verdict),
  ];
  const pinned = { a: runId(from.line, from.run), b: runId(to.line, to.run) };
  const caveat = alike
    ? "These runs were not interleaved. A row counts as changed beyond its threshold and its usual noise."
    : "The runner or the hardware differs, so no row is judged.";
  return [el("section", { className: "card compare" },
    picker("From", "a", from, pinned),
    picker("To", "b", to, pinned),
    el("p", { className: "hint" }, caveat),
    table(["Row", "From", "To", "Change", ""], rows, 200, cells))];
}

const machineOf = ({ line, run }) => line.machines[line.machineOf[run]];

function findRun(id) {
  for (const line of site.lines) {
    const run = line.dates.findIndex((_, each) => runId(line, each) === id);
    if (run >= 0) return { line, run };
  }
  return null;
}

async function valuesOf({ line, run }) {
  const values = unpack(await loadData(`runs-${line.number}-${Math.floor(run / site.runsPerFile)}`));
  const start = (run % site.runsPerFile) * line.charts.length;
  const entries = line.charts.map((chart, column) =>
    [site.charts[chart], { value: values[start + column], tolerance: line.tolerances[column] }]);
  return new Map(entries.filter(([, { value }]) => !Number.isNaN(value)));
}

function comparedRows(from, to, alike) {
  const rows = [...new Set([...from.keys(), ...to.keys()])].map((chart) => {
    const [before, after] = [from, to].map((side) => side.get(chart)?.value ?? NaN);
    const tolerance = alike ? from.get(chart)?.tolerance ?? to.get(chart)?.tolerance ?? null : null;
    const size = Math.abs(Math.log(after / before)) || 0;
    return { chart, before, after, size, verdict: verdictOf(before, after, tolerance, chart.better) };
  });
  const rank = (row) => VERDICT_ORDER.indexOf(row.verdict);
  return rows.sort((one, other) => rank(one) - rank(other) || other.size - one.size);
}

function verdictOf(before, after, tolerance, better) {
  if (Number.isNaN(before)) return "new";
  if (Number.isNaN(after)) return "missing";
  if (tolerance === null) return "unjudged";
  if (Math.abs(after - before) <= tolerance * Math.abs(before)) return "within noise";
  if (!better) return "changed";
  return after > before === (better === "lower") ? "regressed" : "improved";
}

function picker(label, key, side, pinned) {
  const choose = (line, run) => (location.hash = linkTo({ ...pinned, [key]: runId(line, run) }));
  const { line, run } = side;
  const lines = el("select", { ariaLabel: `${label}: name and runner` },
    site.lines.map((each) => new Option(each.label, each.number, false, each === line)));
  lines.onchange = () => choose(site.lines[lines.value], site.lines[lines.value].dates.length - 1);
  const runs = el("select", { ariaLabel: `${label}: run` });
  for (let each = line.dates.length - 1; each >= 0; each--) {
    runs.append(new Option(`${shortCommit(line, each)} · ${dateOf(line, each)}`, each, false, each === run));
  }
  runs.onchange = () => choose(line, Number(runs.value));
  const machine = Object.values(machineOf(side)).filter(Boolean).join(" · ");
  return el("div", { className: "picker" }, el("b", {}, label), lines, runs, commitLink(line, run), machine);
}
