// What changed lately: one card for each group of rows that moved together.
"use strict";

/** How many runs a card's chart shows on each side of its change. */
const CONTEXT_RUNS = 55;

function changesView(filter) {
  const wanted = (change) => filter.chart(change.chart) && filter.change(change);
  const groups = site.groups
    .filter((group) => filter.line(group.line))
    .map((group) => ({ ...group, changes: group.changes.filter(wanted) }))
    .filter((group) => group.changes.length);
  if (!groups.length) {
    const text = site.groups.length ? "No change matches the filters." : "No row has changed its level.";
    return [notice(text), ...chartsView(filter)];
  }
  const list = el("div", { className: "groups" });
  return [list, paged(list, groups, 10, groupCard)];
}

function groupCard(group) {
  const cells = ({ chart, before, after, verdict }) => [
    chartLink(chart),
    formatValue(before, chart),
    formatValue(after, chart),
    badge(verdict, formatChange(before, after)),
  ];
  const cause = `The machine changed, so no commit is blamed: ${group.causes.join(", ")}`;
  const text = el("div", {},
    groupHeading(group),
    groupLinks(group),
    !group.settled && el("p", { className: "hint" }, "This is new. The next runs will tell a step from an outlier."),
    group.causes.length > 0 && el("p", { className: "cause" }, cause),
    table(["Row", "Before", "After", "Change"], group.changes, 5, cells));
  const figure = chartFigure(group.changes[0].chart, {
    line: (line) => line === group.line,
    run: (_, run) => run >= group.previous - CONTEXT_RUNS && run <= (group.until ?? group.at) + CONTEXT_RUNS,
  });
  return el("section", { className: "card group" }, text, figure);
}

function groupHeading({ line, at, until, changes, settled }) {
  const tally = ["regressed", "improved", "changed"].map((verdict) => {
    const count = changes.filter((change) => change.verdict === verdict).length;
    return count > 0 && badge(verdict, `${count} ${verdict}`);
  });
  const where = until === null
    ? [settled ? "at " : "so far, at ", commitLink(line, at)]
    : ["drifting from ", commitLink(line, at), " to ", commitLink(line, until)];
  return el("h2", {}, tally, where);
}

function groupLinks({ line, previous, at, until }) {
  const last = until ?? at;
  const ends = [line.commits[previous], line.commits[last]];
  const range = site.repoUrl && ends.every(Boolean) && ends[0] !== ends[1];
  return el("p", { className: "hint" },
    `${dateOf(line, last).slice(0, 10)} · ${line.label} · `,
    range && [repoLink(`compare/${ends.map(encodeURIComponent).join("...")}`, "commits in between"), " · "],
    compareLink(line, previous, last, "compare the two runs"));
}
