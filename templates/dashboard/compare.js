// Any two runs, row by row.
"use strict";

const VERDICT_ORDER = ["regressed", "improved", "changed", "missing", "new", "incomparable", "inconclusive", "unchanged"];
/** The choices under "Kind of change" that apply to two runs. */
const COMPARE_FILTERS = ["", "regressed", "improved", "changed"];

async function compareView(filter) {
  const { a, b } = filter.commitRuns.length ? {} : state();
  const line = site.lines.find(filter.line) ?? site.lines[0];
  const last = filter.commitRuns[0] ?? { line, run: line.dates.length - 1 };
  const from = a ? findRun(a) : { line: last.line, run: Math.max(last.run - 1, 0) };
  const to = b ? findRun(b) : last;
  if (!from || !to) {
    const reset = el("a", { href: linkTo({ a: "", b: "" }) }, "Compare the latest runs");
    return [notice("This link names a run that the dashboard does not have. ", reset)];
  }
  const pair = site.pairs[machineOf(from).model][machineOf(to).model];
  const only = COMPARE_FILTERS.includes(filter.only) && filter.only;
  const rows = (await comparedRows(from, to, !pair.differences.length))
    .filter((row) => filter.chart(row.chart) && (!only || row.verdict === only));
  const cells = ({ chart, before, after, verdict }) => [
    chartLink(chart),
    formatValue(before, chart),
    formatValue(after, chart),
    Number.isNaN(before + after) ? "" : formatChange(before, after),
    badge(verdict, verdict),
  ];
  const pinned = { a: runId(from.line, from.run), b: runId(to.line, to.run), q: filter.rowWords };
  return [el("section", { className: "card compare" },
    picker("From", "a", from, pinned),
    picker("To", "b", to, pinned),
    caveats(from, to, pair),
    rows.length
      ? table(["Row", "From", "To", "Change", "Verdict"], rows, { key: "rows", size: 200, render: cells })
      : nothingMatches("row"))];
}

function caveats(from, to, { differences, assumed }) {
  const warn = (text) => el("p", { className: "cause" }, text);
  if (differences.length) return warn(`The hardware differs, so no row is judged: ${differences.join(", ")}.`);
  const [old, now] = [from, to].map(machineOf);
  const unrecorded = !old.hardware && !now.hardware ? "Neither run records its hardware" : "The runs do not both record their hardware";
  const apart = from.line === to.line ? "" : ` Check that ${from.line.label} and ${to.line.label} ran on the same GPU.`;
  const rule = "These runs were not interleaved, so they are judged like a stored baseline. " +
    "A change past the threshold is inconclusive unless it stands out from the row's noise, or the history has a step there.";
  const commit = from.line.commits[from.run];
  const rerun = commit && commit === to.line.commits[to.run] && (from.line !== to.line || from.run !== to.run);
  return [
    rerun && warn("Both runs measured one commit, so no difference is the code's."),
    assumed && warn(`${unrecorded}, so the verdicts assume that it is the same.${apart}`),
    old.software && now.software && old.software !== now.software && warn(`The software differs: ${old.software} → ${now.software}.`),
    el("p", { className: "hint" }, rule),
  ];
}

async function valuesOf({ line, run }) {
  const file = await loadData(`runs-${line.number}-${Math.floor(run / site.runsPerFile)}`);
  const [values, thresholds, bars] = [file.values, file.thresholds, file.bars].map(unpack);
  const start = (run % site.runsPerFile) * line.charts.length;
  const entries = line.charts.map((chart, column) =>
    [site.charts[chart], { value: values[start + column], threshold: thresholds[column], bar: bars[column] }]);
  return new Map(entries.filter(([, { value }]) => !Number.isNaN(value)));
}

async function comparedRows(from, to, sameHardware) {
  const [old, now] = await Promise.all([from, to].map(valuesOf));
  const rows = [...new Set([...old.keys(), ...now.keys()])].map((chart) => {
    const [before, after] = [old, now].map((side) => side.get(chart)?.value ?? NaN);
    const size = before * after > 0 ? Math.abs(Math.log(after / before)) : before === after ? 0 : Number.MAX_VALUE;
    const row = { chart, before, after, size };
    const verdict = !old.has(chart) ? "new" : !now.has(chart) ? "missing"
      : sameHardware ? verdictOf(row, old.get(chart), hasStep(row, from, to)) : "incomparable";
    return { ...row, verdict };
  });
  const rank = (row) => VERDICT_ORDER.indexOf(row.verdict);
  return rows.sort((one, other) => rank(one) - rank(other) || other.size - one.size);
}

/** `threshold` and `bar` were worked out by the rule for stored baselines, in bot/stats/stored.py. */
function verdictOf({ chart, before, after, size }, { threshold, bar }, stepped) {
  const excess = size - Math.log1p(threshold);
  // A change of exactly the threshold is not past it, whatever the rounding.
  if (excess < 1e-12) return "unchanged";
  if (excess <= bar && !stepped) return "inconclusive";
  if (!chart.better) return "changed";
  return after > before === (chart.better === "lower") ? "regressed" : "improved";
}

/** Whether the steps that the Changes view has between the two runs add up to a move the same way. */
function hasStep({ chart, before, after }, from, to) {
  const [first, last] = [Math.min(from.run, to.run), Math.max(from.run, to.run)];
  const between = ({ line, at, until, finding }) =>
    line === from.line && line === to.line && finding.kind !== "new" && first < at && (until ?? at) <= last;
  const moved = sum(chart.changes.filter(between).map((step) => step.after - step.before)) * Math.sign(to.run - from.run);
  return moved / (after - before) > 0.5;
}

function picker(label, key, side, pinned) {
  const choose = (line, run) => (location.hash = linkTo({ ...pinned, [key]: runId(line, run) }));
  const { line, run } = side;
  const lines = el("select", { id: `${key}-line`, ariaLabel: `${label}: name and runner` },
    site.lines.map((each) => new Option(each.label, each.number, false, each === line)));
  lines.onchange = () => choose(site.lines[lines.value], site.lines[lines.value].dates.length - 1);
  const runs = el("select", { id: `${key}-run`, ariaLabel: `${label}: run` });
  for (let each = line.dates.length - 1; each >= 0; each--) {
    runs.append(new Option(`${shortCommit(line, each)} · ${dateOf(line, each)}`, each, false, each === run));
  }
  runs.onchange = () => choose(line, Number(runs.value));
  const { hardware, software } = machineOf(side);
  const machine = [hardware || "hardware not recorded", software].filter(Boolean).join(" · ");
  return el("div", { className: "picker" }, el("b", {}, label), lines, runs, commitLink(line, run), el("span", {}, machine));
}
