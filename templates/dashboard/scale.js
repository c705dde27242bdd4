// The range of a chart's value axis. It fits the levels, so that an outlier does not flatten them.
"use strict";

/** As in the search for steps, a level takes three runs: the median of five. */
const LEVEL_WINDOW = 5;
/** The share of the runs, at each extreme, whose level may be left off the chart. */
const BRIEF = 0.05;
/** The share of the height that the step in focus gets at least. */
const LEAST_STEP = 0.15;
/** The share of the runs whose level may go off the chart for that, unless a card is about the step. */
const MOST_OFF = 0.2;

const ascending = (numbers) => [...numbers].sort((one, other) => one - other);
const median = (numbers) => ascending(numbers)[numbers.length >> 1] ?? 0;
const extent = (numbers) => [Math.min, Math.max].map((pick) => numbers.reduce((one, other) => pick(one, other)));
const heightOf = (numbers) => extent(numbers).reduce((low, high) => high - low);

/** Of a series, what lies between two places. */
function inView({ x, xOf, values, lows, highs, changes }, [first, last]) {
  const within = (place) => place >= first && place <= last;
  const seen = (numbers) => numbers?.filter((_, index) => within(x[index])) ?? [];
  return {
    values: seen(values),
    all: [values, lows, highs].flatMap(seen),
    changes: changes.filter(({ at, until }) => within(xOf(until ?? at))),
  };
}

function runningMedian(values) {
  if (values.length < LEVEL_WINDOW) return values;
  return values.slice(LEVEL_WINDOW - 1).map((_, start) => median(values.slice(start, start + LEVEL_WINDOW)));
}

/** The levels to show: all that last, or fewer if those would dwarf the step in focus. */
function levelsToShow(parts, chart, focus) {
  const ends = (change) => [change.before / chart.scale, change.after / chart.scale];
  const changes = parts.flatMap((part) => part.changes);
  const lasting = changes.filter(({ fate, verdict, finding }) => fate !== "undone" && verdict !== "recovered" && finding.kind !== "new");
  const levels = parts.map(({ values }) => runningMedian(values));
  const usual = levels.flatMap((own) => {
    const brief = Math.floor(BRIEF * own.length);
    return ascending(own).slice(brief, own.length - brief);
  });
  const own = changes.includes(focus);
  const step = own ? focus : lasting.find(({ finding }) => finding.kind === "standing");
  const stepEnds = step ? ends(step) : [];
  const current = [...stepEnds, ...levels.map((each) => each.at(-1))];
  const standing = [...current, ...lasting.flatMap(ends)];
  const choices = [[...standing, ...usual], standing, current];
  if (!step) return choices[0];
  const clear = choices.find((each) => heightOf(stepEnds) >= LEAST_STEP * heightOf(each));
  if (own) return clear ?? stepEnds;
  const [low, high] = extent(clear ?? current);
  const far = levels.flat().filter((level) => Math.max(low - level, level - high) > (high - low) / 2);
  return far.length <= MOST_OFF * levels.flat().length ? [low, high] : choices[0];
}

/** `asked` is the URL's: "all", two numbers, or nothing. Null if no run is in view. */
function valueRange(series, places, chart, { asked, focus }) {
  const typed = (asked ?? "").split("_").map(Number);
  if (typed.every(Number.isFinite) && typed[0] < typed[1]) return typed.slice(0, 2);
  const parts = series.map((each) => inView(each, places)).filter(({ values }) => values.length);
  if (!parts.length) return null;
  let shown = parts.flatMap(({ all }) => all);
  if (asked !== "all") {
    const [low, high] = extent(levelsToShow(parts, chart, focus));
    const moves = parts.map(({ values }) => median(values.slice(1).map((value, index) => Math.abs(value - values[index]))));
    const reach = Math.max((high - low) / 2, 5 * Math.max(...moves), 0.05 * Math.abs(high));
    shown = [low, high, ...shown.filter((value) => value >= low - reach && value <= high + reach)];
  }
  const [low, high] = extent(shown);
  const margin = 0.1 * (high - low || Math.abs(high) || 1);
  return [low - margin, high + margin];
}

/** Where a mark for `value` goes: at the edge, if it is off the scale. */
function withinRange(value, range) {
  if (!range) return value;
  const inset = 0.03 * (range[1] - range[0]);
  return value > range[1] ? range[1] - inset : value < range[0] ? range[0] + inset : value;
}
