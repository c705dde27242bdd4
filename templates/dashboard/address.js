// The state is the part of the URL after "#", so that every view can be linked to. The place on the
// page, which only Back needs, is in the browser's history entry.
"use strict";

const DAY = 86400;
const state = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
const addressOf = (entries) => `#${new URLSearchParams(entries.filter(([, value]) => value))}`;

/** The keys of one figure's zoom and chosen point. They end in a hash of its name. */
function figureKeys(name) {
  const hash = [...name].reduce((sum, letter) => (Math.imul(sum, 31) + letter.codePointAt(0)) >>> 0, 0);
  const id = hash.toString(36);
  return { zoomKey: `zoom.${id}`, scaleKey: `zoom.${id}.y`, pointKey: `point.${id}` };
}

/** The current address with some keys changed, and without the figures' zooms and points. */
function linkTo(changed, leave = /^(zoom|point)\./) {
  return addressOf(Object.entries({ ...state(), ...changed }).filter(([key]) => !leave.test(key)));
}

/** The address that `main` shows. Null while a view loads, when the scroll position must not be saved. */
let shownAddress = null;

function rememberPlace(place = {}) {
  if (location.hash !== shownAddress) return;
  history.replaceState({ ...history.state, ...place, scroll: scrollY }, "");
}

/** A zoom gets a history entry, so that Back undoes it. A click on a point gets none. */
function changeFigure(changed) {
  rememberPlace();
  const address = addressOf(Object.entries({ ...state(), ...changed }));
  if (address === (location.hash || "#")) return;
  const zooms = Object.keys(changed).some((key) => key.startsWith("zoom."));
  history[zooms ? "pushState" : "replaceState"]({ ...history.state, typedIn: null }, "", address);
  shownAddress = location.hash;
}

/** The runs of the commits that start with `word`. None if a row's name has the word. */
function runsOfCommit(word) {
  if (!/^[0-9a-f]{4,}$/.test(word) || site.charts.some(({ label }) => label.toLowerCase().includes(word))) return [];
  return site.lines.flatMap((line) => line.commits.flatMap((commit, run) => (commit?.startsWith(word) ? { line, run } : [])));
}

/** What the filters let through. "Last 7 days" ends with the newest run, not with today. */
function currentFilter() {
  const { q = "", row, suite, runner, name, days, since, until, only } = state();
  const typed = q.toLowerCase().split(/\s+/);
  const words = typed.filter((word) => !runsOfCommit(word).length);
  const chosen = (line) => (!runner || line.runner === runner) && (!name || line.name === name);
  // The runs on the chosen runner and name come first.
  const commitRuns = typed.flatMap(runsOfCommit).sort((one, other) => chosen(other.line) - chosen(one.line));
  const first = Date.parse(since) / 1000 || (days > 0 ? site.newest - days * DAY : -Infinity);
  const end = Date.parse(until) / 1000 + DAY || Infinity;
  const atCommit = ({ line, group }) =>
    commitRuns.some((each) => each.line === line && each.run > group.previous && each.run <= (group.until ?? group.at));
  const inPeriod = ({ line, at, until: last }) => line.times[last ?? at] >= first && line.times[at] < end;
  return {
    only,
    commitRuns,
    rowWords: words.join(" "),
    narrows: Boolean(q || row || suite || runner || name || days || since || until),
    run: (line, run) => line.times[run] >= first && line.times[run] < end,
    line: chosen,
    chart: (chart) =>
      (!row || chart.label === row) &&
      (!suite || chart.suite === suite) &&
      words.every((word) => chart.label.toLowerCase().includes(word)),
    inPeriod,
    change: (change) =>
      (!only || change.verdict === only || change.finding.kind === only) &&
      (commitRuns.length ? atCommit(change) : inPeriod(change)),
  };
}

function nothingMatches(what) {
  const { view, a, b, q = "" } = state();
  const clear = el("a", { href: addressOf(Object.entries({ view, a, b })) }, "Clear the filters");
  const unknown = /^[0-9a-f]{7,}$/i.test(q.trim()) && !runsOfCommit(q.trim().toLowerCase()).length;
  return notice(`No ${what} matches the filters. `, unknown && "No stored run measured such a commit. ", clear);
}

/** The runs of the commit that was searched for. */
function commitCard({ commitRuns }) {
  const describe = (each) => el("p", { className: "hint" }, `${each.line.label} · `, runDetail(each));
  const list = el("div");
  return commitRuns.length > 0 && el("section", { className: "card commit" },
    el("h2", {}, `${counted(commitRuns.length, "run")} of this commit`),
    list,
    paged(list, commitRuns, { key: "commit", size: 5, render: describe }));
}
