// Any two runs, row by row.
"use strict";

const VERDICT_ORDER = ["regressed", "improved", "changed", "missing", "new", "unjudged", "within noise"];
/** The choices under "Kind of change" that apply to two runs. */
const COMPARE_FILTERS = ["", "regressed", "improved", "changed"];

async function compareView(filter) {
  const lines = site.lines.filter(filter.line);
  if (!lines.length) return [nothingMatches("run")];
  const { a, b } = state();
  const [line, last] = [lines[0], lines[0].dates.length - 1];
  const from = a ? findRun(a) : { line, run: Math.max(last - 1, 0) };
  const to = b ? findRun(b) : { line, run: last };
  if (!from || !to) {
    const reset = el("a", { href: linkTo({ a: "", b: "" }) }, "Compare the latest runs");
    return [notice("This link names a run that the dashboard does not have. ", reset)];
  }
  const pair = site.pairs[machineOf(from).model][machineOf(to).model];
  const only = COMPARE_FILTERS.includes(filter.only) && filter.only;
  const rows = comparedRows(...(await Promise.all([valuesOf(from), valuesOf(to)])), !pair.differences.length)
    .filter((row) => filter.chart(row.chart) && (!only || row.verdict === only));
  const cells = ({ chart, before, after, verdict }) => [
    chartLink(chart),
    formatValue(before, chart),
    formatValue(after, chart),
    Number.isNaN(before + after) ? "" : formatChange(before, after),
    badge(verdict, verdict),
  ];
  const pinned = { a: runId(from.line, from.run), b: runId(to.line, to.run) };
  return [el("section", { className: "card compare" },
    picker("From", "a", from, pinned),
    picker("To", "b", to, pinned),
    caveats(from, to, pair, rows),
    rows.length
      ? table(["Row", "From", "To", "Change", "Verdict"], rows, { key: "rows", size: 200, render: cells })
      : nothingMatches("row"))];
}

function caveats(from, to, { differences, assumed }, rows) {
  const warn = (text) => el("p", { className: "cause" }, text);
  if (differences.length) return warn(`The hardware differs, so no row is judged: ${differences.join(", ")}.`);
  const [old, now] = [from, to].map(machineOf);
  const unrecorded = !old.hardware && !now.hardware ? "Neither run records its hardware" : "The runs do not both record their hardware";
  const apart = from.line === to.line ? "" : ` Check that ${from.line.label} and ${to.line.label} ran on the same GPU.`;
  const rule = "These runs were not interleaved. A row counts as changed beyond its threshold and its usual noise.";
  const young = rows.some((row) => !row.noiseKnown) ? " Where too few runs tell the noise, the threshold alone decides." : "";
  const commit = from.line.commits[from.run];
  const rerun = commit && commit === to.line.commits[to.run] && (from.line !== to.line || from.run !== to.run);
  return [
    rerun && warn("Both runs measured one commit, so no difference is the code's."),
    assumed && warn(`${unrecorded}, so the verdicts assume that it is the same.${apart}`),
    old.software && now.software && old.software !== now.software && warn(`The software differs: ${old.software} → ${now.software}.`),
    el("p", { className: "hint" }, rule + young),
  ];
}

async function valuesOf({ line, run }) {
  const values = unpack(await loadData(`runs-${line.number}-${Math.floor(run / site.runsPerFile)}`));
  const start = (run % site.runsPerFile) * line.charts.length;
  const entries = line.charts.map((chart, column) =>
    [site.charts[chart], { value: values[start + column], threshold: line.thresholds[column], noise: line.noises[column] }]);
  return new Map(entries.filter(([, { value }]) => !Number.isNaN(value)));
}

function comparedRows(from, to, alike) {
  const rows = [...new Set([...from.keys(), ...to.keys()])].map((chart) => {
    const [before, after] = [from, to].map((side) => side.get(chart)?.value ?? NaN);
    const noises = [from, to].map((side) => side.get(chart)?.noise ?? null).filter((noise) => noise !== null);
    const tolerance = alike ? Math.max(to.get(chart)?.threshold, ...noises) : null;
    const size = Math.abs(Math.log(after / before)) || 0;
    const noiseKnown = noises.length > 0 || Number.isNaN(before + after);
    return { chart, before, after, size, noiseKnown, verdict: verdictOf(before, after, tolerance, chart.better) };
  });
  const rank = (row) => VERDICT_ORDER.indexOf(row.verdict);
  return rows.sort((one, other) => rank(one) - rank(other) || other.size - one.size);
}

function verdictOf(before, after, tolerance, better) {
  if (Number.isNaN(before)) return "new";
  if (Number.isNaN(after)) return "missing";
  if (tolerance === null) return "unjudged";
  if (Math.abs(after - before) <= tolerance * Math.min(Math.abs(before), Math.abs(after))) return "within noise";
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
  const { hardware, software } = machineOf(side);
  const machine = [hardware || "hardware not recorded", software].filter(Boolean).join(" · ");
  return el("div", { className: "picker" }, el("b", {}, label), lines, runs, commitLink(line, run), el("span", {}, machine));
}
