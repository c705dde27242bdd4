// One card for each finding, in the order of `benchbot changes --all`.
"use strict";

/** How many runs a card's chart shows on each side of its change. */
const CONTEXT_RUNS = 55;

/** Each kind's title, and how the top line counts it. */
const KINDS = new Map([
  ["standing", { title: "Regressions that still stand, the costliest first", tally: "still standing" }],
  ["new", { title: "New jumps", tally: "new in the last two runs" }],
  ["machine", { title: "Steps of the machine, for which no commit is blamed", tally: "of the machine" }],
  ["work", { title: "Steps to another amount of work, for which no commit is blamed", tally: "of the work" }],
  ["undone", { title: "Steps that were undone", tally: "undone" }],
  ["recovery", { title: "Steps back from a regression", tally: "recovered" }],
  ["gain", { title: "Gains", tally: "improved" }],
  ["changed", { title: "Steps of rows without a direction", tally: "without a direction" }],
]);

const standingChanges = () => site.findings.filter(({ kind }) => kind === "standing").flatMap(({ changes }) => changes);

function changesView(filter) {
  if (!site.findings.length) return [notice("No row has changed its level."), ...chartsView(filter)];
  const findings = ranked(filter);
  if (!findings.length) return withoutChanges(filter);
  // Of the whole history: against what a search leaves, any commit would seem to hold it all.
  const loss = sum(standingChanges().map(({ weight }) => weight));
  const render = (finding) => [
    findings.find(({ kind }) => kind === finding.kind) === finding &&
      el("div", { className: "section", role: "heading", ariaLevel: 2 }, KINDS.get(finding.kind).title),
    findingCard(finding, loss),
  ].filter(Boolean);
  const list = el("div", { className: "groups" });
  return [tallyLine(findings, filter), list, paged(list, findings, { key: "cards", size: 10, render })];
}

/** A search for a steady row or commit leads to the charts. */
function withoutChanges(filter) {
  const charts = { ...filter, only: "" };
  if (!chartsMatching(charts).length) return [nothingMatches("row")];
  const all = el("a", { href: addressOf([]) }, "Clear the filters");
  return [el("p", { className: "tally" }, el("b", {}, "No change matches the filters."), standingOutside(filter), all), ...chartsView(charts)];
}

/** A link to the regressions that still stand, but that the period hides. */
function standingOutside(filter) {
  const hidden = (change) => filter.line(change.line) && filter.chart(change.chart) && !filter.inPeriod(change);
  const count = standingChanges().filter(hidden).length;
  const href = linkTo({ days: "", since: "", until: "", only: "standing", q: filter.rowWords });
  return count > 0 && el("a", { href, className: "outside" }, `${counted(count, "regression")} from outside this period still stand${count === 1 ? "s" : ""}`);
}

/** A link to the charts, if a search matches rows that no card shows. */
function steadyRows(findings, filter) {
  if (!filter.rowWords || filter.only) return null;
  const changed = new Set(findings.flatMap(({ changes }) => changes.map(({ chart }) => chart)));
  const count = chartsMatching(filter).length - changed.size;
  return count > 0 && el("a", { href: linkTo({ view: "charts" }) }, `${counted(count, "more row")} without a change`);
}

/** The filters take rows out of a finding, and so may change its rank. */
function ranked(filter) {
  const wanted = (change) => filter.line(change.line) && filter.chart(change.chart) && filter.change(change);
  const order = [...KINDS.keys()];
  return site.findings
    .map((finding) => ({ ...finding, changes: finding.changes.filter(wanted) }))
    .filter(({ changes }) => changes.length)
    .map((finding) => ({ ...finding, weight: sum(finding.changes.map(({ weight }) => weight)) }))
    .sort((one, other) => order.indexOf(one.kind) - order.indexOf(other.kind) || other.weight - one.weight);
}

function tallyLine(findings, filter) {
  const links = [...KINDS].map(([kind, { tally }]) => {
    const count = sum(findings.filter((each) => each.kind === kind).map(({ changes }) => changes.length));
    return count > 0 && el("a", { href: linkTo({ only: kind }) }, `${grouped(count)} ${tally}`);
  });
  const none = !filter.only && findings[0].kind !== "standing" &&
    el("b", {}, filter.narrows ? "No standing regression matches the filters." : "No regression still stands.");
  const all = filter.only && el("a", { href: linkTo({ only: "" }) }, "Show every kind");
  return el("p", { className: "tally" }, none, standingOutside(filter), "Steps of rows:", links, steadyRows(findings, filter), all);
}

function findingCard(finding, loss) {
  const { kind, causes, environment, sameCommit, changes } = finding;
  const { line, group, chart } = changes[0];
  const lines = [...new Set(changes.map((change) => change.line))];
  const name = `${kind} ${runId(line, group.at)} ${group.until !== null}`;
  const render = (change) => changeCells(change, lines.length > 1);
  const text = el("div", {},
    findingHeading(finding, loss),
    findingLinks(changes[0], lines),
    kind === "new" && el("p", { className: "hint" }, "This is new. The next runs will tell a step from an outlier."),
    causes.length > 0 && el("p", { className: "cause" }, `The ${kind === "work" ? "work" : "machine"} changed, so no commit is blamed: ${causes.join(", ")}`),
    sameCommit && !causes.length && el("p", { className: "cause" }, "The code was the same, so no commit is blamed."),
    environment !== "" && el("p", { className: "hint" }, environment),
    table(["Row", "Before", "After", "Now", "Change"], changes, { key: name, size: 5, render }));
  const figure = chartFigure(chart, {
    line: (each) => each === line,
    run: (_, run) => run >= group.previous - CONTEXT_RUNS && run <= (group.until ?? group.at) + CONTEXT_RUNS,
  }, { name, focus: changes[0] });
  return el("section", { className: `card group ${kind}` }, text, figure);
}

function changeCells({ chart, line, beforeGap, lastRun, before, after, now, verdict, fate, recurs, finding }, nameLine) {
  const notes = [
    nameLine && line.label,
    fate !== "stands" && fate,
    beforeGap !== null && `somewhere after ${dateOf(line, beforeGap).slice(0, 10)}`,
    lastRun < line.dates.length - 1 && `last measured ${dateOf(line, lastRun).slice(0, 10)}`,
    recurs.length > 0 && `also ${recurs.map((each) => site.lines[each].label).join(" and ")}`,
  ].filter(Boolean);
  return [
    [chartLink(chart), notes.length > 0 && el("small", {}, notes.join(" · "))],
    ...[before, after, now].map((level) => formatValue(level, chart)),
    badge(fate === "undone" ? "undone" : toneOf(finding, verdict), formatChange(before, after)),
  ];
}

/** Red and green only for a change that a commit made, and that still stands. */
const toneOf = ({ kind }, verdict) => (kind === "machine" || kind === "undone" ? kind : verdict);

function findingHeading(finding, loss) {
  const { kind, sameCommit, changes, weight } = finding;
  const { line, group: { at, until } } = changes[0];
  const tally = ["regressed", "improved", "recovered", "changed"].map((verdict) => {
    const count = changes.filter((change) => change.verdict === verdict).length;
    return count > 0 && badge(toneOf(finding, verdict), `${count} ${verdict}`);
  });
  const where =
    sameCommit ? ["between two runs of ", commitLink(line, at)]
    : until !== null ? ["drifting from ", commitLink(line, at), " to ", commitLink(line, until)]
    : [kind === "new" ? "so far, at " : "at ", commitLink(line, at)];
  const share = weight / loss >= 0.01 ? `${Math.round((100 * weight) / loss)}%` : "under 1%";
  const end = { standing: `, ${share} of the loss`, undone: ", since undone" }[kind];
  return el("h2", {}, tally, where, end);
}

function findingLinks({ line, group: { previous, at, until } }, lines) {
  const last = until ?? at;
  const [repo, ends] = [repoOf(line, last), [line.commits[previous], line.commits[last]]];
  const between = repo && ends.every(Boolean) && ends[0] !== ends[1] &&
    [el("a", { href: `${repo}/compare/${ends.map(encodeURIComponent).join("...")}` }, "commits in between"), " · "];
  return el("p", { className: "hint" },
    `${dateOf(line, last).slice(0, 10)} · ${lines.map(({ label }) => label).join(", ")} · `,
    between,
    compareLink(line, previous, last, "compare the two runs"));
}
