// The state is the part of the URL after "#", so that every view can be linked to. The place on the
// page, which only Back needs, is in the browser's history entry.
"use strict";

const DAY = 86400;
const state = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
const addressOf = (entries) => `#${new URLSearchParams(entries.filter(([, value]) => value))}`;

/** The keys of one figure's zoom and chosen point. They end in a hash of its name. */
function figureKeys(name) {
  const hash = [...name].reduce((sum, letter) => (Math.imul(sum, 31) + letter.codePointAt(0)) >>> 0, 0);
  return { zoomKey: `zoom.${hash.toString(36)}`, pointKey: `point.${hash.toString(36)}` };
}

/** A link leads to other figures, so it leaves the zooms and points of these behind. */
function linkTo(changed, leave = /^(zoom|point)\./) {
  return addressOf(Object.entries({ ...state(), ...changed }).filter(([key]) => !leave.test(key)));
}

/** The address that `main` shows. While another is loading, the place on the page is not its own. */
let shownAddress = null;

function rememberPlace(place = {}) {
  if (location.hash !== shownAddress) return;
  history.replaceState({ ...history.state, ...place, scroll: scrollY }, "");
}

/** Back undoes a zoom. It passes over the points that were clicked. */
function changeFigure(key, value) {
  rememberPlace();
  const address = addressOf(Object.entries({ ...state(), [key]: value }));
  if (address === (location.hash || "#")) return;
  history[key.startsWith("zoom.") ? "pushState" : "replaceState"]({ ...history.state, typedIn: null }, "", address);
  shownAddress = location.hash;
}

/** What the filters let through. "Last 7 days" ends with the newest run, not with today. */
function currentFilter() {
  const { q = "", row, suite, runner, name, days, since, until, only } = state();
  const words = q.toLowerCase().split(/\s+/);
  const first = Date.parse(since) / 1000 || (days > 0 ? site.newest - days * DAY : -Infinity);
  const end = Date.parse(until) / 1000 + DAY || Infinity;
  return {
    run: (line, run) => line.times[run] >= first && line.times[run] < end,
    only,
    line: (line) => (!runner || line.runner === runner) && (!name || line.name === name),
    chart: (chart) =>
      (!row || chart.label === row) &&
      (!suite || chart.suite === suite) &&
      words.every((word) => chart.label.toLowerCase().includes(word)),
    change: ({ line, at, until: last, verdict, finding }) =>
      (!only || verdict === only || finding.kind === only) && line.times[last ?? at] >= first && line.times[at] < end,
  };
}

function nothingMatches(what) {
  const { view, a, b } = state();
  const clear = el("a", { href: addressOf(Object.entries({ view, a, b })) }, "Clear the filters");
  return notice(`No ${what} matches the filters. `, clear);
}
