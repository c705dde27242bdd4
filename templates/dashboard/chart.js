// One chart for each row, with a line for each runner and name.
"use strict";

const PALETTE = ["#2f6fdd", "#d9820b", "#8b5cd6", "#0e9aa7", "#c2519b", "#7a8a1c", "#8a6a4f"];
/** With more runs than this, a dot for each would only blur the line. */
const MAX_DOTS = 120;

/** Plotly reads a few HTML tags in any text. */
const plotText = (text) => text.replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`);
const themed = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();

// A chart is drawn, and its data loaded, only when it comes near the screen.
const nearScreen = new IntersectionObserver((entries) => {
  for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
    nearScreen.unobserve(target);
    target.draw().catch((error) => target.replaceChildren(notice(error.message)));
  }
}, { rootMargin: "100px" });

function removeCharts() {
  nearScreen.disconnect();
  for (const plot of document.querySelectorAll(".js-plotly-plot")) Plotly.purge(plot);
}

/** The URL holds the figure's zoom and point under `name`. `focus` is a change that must be easy to see. */
function chartFigure(chart, filter, { name = chart.label, focus } = {}) {
  const lines = chart.lines.filter(filter.line);
  const swatch = (line) => el("span", { className: "key", style: `--line: ${line.colour}` }, line.label);
  const plot = el("div", { className: "plot" });
  const detail = el("p", { className: "detail" });
  const reset = el("button", { className: "reset", type: "button", hidden: true }, "Reset zoom");
  const showAll = el("button", { className: "reset", type: "button", hidden: true });
  const caption = el("figcaption", {}, lines.map(swatch), chart.better && `${chart.better} is better`, reset, showAll);
  // Plotly would take a swipe for a zoom. A tap still reaches it, as the mouse events that follow.
  plot.addEventListener("touchstart", (event) => event.stopPropagation(), { capture: true, passive: true });
  plot.draw = () => drawChart({ plot, detail, reset, showAll, focus, ...figureKeys(name) }, chart, filter);
  nearScreen.observe(plot);
  return el("figure", {}, el("h3", {}, chartLink(chart)), caption, plot, detail);
}

async function drawChart({ plot, detail, reset, showAll, focus, zoomKey, scaleKey, pointKey }, chart, filter) {
  const [packed] = await Promise.all([loadData(`row-${chart.number}`), loadScript("plotly.min.js")]);
  // Between two charts the browser gets to paint, and to see a key or a click.
  await new Promise((resolve) => setTimeout(resolve));
  if (!plot.isConnected) return;
  const series = packed
    .filter((each) => filter.line(site.lines[each.line]))
    .map((each) => seriesOf(each, chart, filter))
    .filter((each) => each.runs.length);
  if (!series.length) return plot.replaceChildren(notice("This row has no runs in this period."));
  const times = spaceEvenly(series);
  const lines = [...series.filter((each) => each.lows).map(spreadTrace), ...series.map((each) => valueTrace(each, chart))];

  const render = () => {
    const asked = state();
    const zoom = zoomedPlaces(asked[zoomKey], times);
    const places = zoom ?? [0, times.length - 1];
    const range = valueRange(series, places, chart, { asked: asked[scaleKey], focus });
    const chosen = asked[pointKey] ? findRun(asked[pointKey]) : filter.commitRuns?.find(({ line }) => series.some((each) => each.line === line));
    const outliers = series.map((each) => outlierTrace(each, chart, places, range));
    const traces = [
      ...lines,
      ...outliers,
      ...series.map((each) => stepTrace(each, chart, range)),
      ...series.map(eventTrace),
      ...(chosen ? series.flatMap((each) => chosenTrace(each, chosen, range)) : []),
    ].filter((trace) => trace.x.length);
    const offScale = sum(outliers.map(({ x }) => x.length));
    const pressed = [reset, showAll].includes(document.activeElement);
    reset.hidden = !zoom && !asked[scaleKey];
    showAll.hidden = !offScale;
    showAll.textContent = `Show ${counted(offScale, "run")} off the scale`;
    if (pressed) [reset, showAll].find((button) => !button.hidden)?.focus();
    detail.replaceChildren(...(chosen ? runDetail(chosen) : []));
    const options = { displayModeBar: false, responsive: true, showTips: false, doubleClick: false };
    return Plotly.react(plot, traces, layoutOf(series, times, chart, { places, range }, plot.clientWidth), options);
  };
  const change = (changed) => {
    changeFigure(changed);
    render();
  };
  await render();
  reset.onclick = () => change({ [zoomKey]: "", [scaleKey]: "" });
  showAll.onclick = () => change({ [scaleKey]: "all" });
  plot.on("plotly_doubleclick", reset.onclick);
  plot.on("plotly_click", ({ points: [point] }) => {
    const { line, runs } = point.data.source;
    change({ [pointKey]: runId(line, runs[point.pointNumber]) });
  });
  plot.on("plotly_relayout", (event) => {
    const dragged = (axis) => Object.keys(event).some((key) => key.startsWith(`${axis}.range`));
    const timeAt = (place) => times[Math.min(Math.max(Math.round(place), 0), times.length - 1)];
    const changed = {};
    if (dragged("xaxis")) changed[zoomKey] = plot.layout.xaxis.range.map(timeAt).join("-");
    if (dragged("yaxis")) changed[scaleKey] = plot.layout.yaxis.range.map((end) => end.toPrecision(7)).join("_");
    if (Object.keys(changed).length) change(changed);
  });
}

/** The URL holds a zoom as two times, which stay valid when runs are added. Returns their places. */
function zoomedPlaces(zoom, times) {
  const [since, until] = (zoom ?? "").split("-").map(Number);
  const places = [times.findIndex((time) => time >= since), times.findLastIndex((time) => time <= until)];
  return places[0] >= 0 && places[0] <= places[1] ? places : null;
}

function seriesOf(packed, chart, filter) {
  const line = site.lines[packed.line];
  const all = unpack(packed.runs);
  const wanted = (_, index) => filter.run(line, all[index]);
  const shown = (numbers) => numbers && unpack(numbers).filter(wanted).map((value) => value / chart.scale);
  const runs = all.filter(wanted);
  const within = ({ at, until }) => (until ?? at) >= runs[0] && (until ?? at) <= runs.at(-1);
  return {
    line,
    runs,
    values: shown(packed.values),
    lows: shown(packed.lows),
    highs: shown(packed.highs),
    changes: chart.changes.filter((change) => change.line === line && within(change)),
    events: line.events.filter(within),
  };
}

/** Commits come in bursts, so the axis counts runs, not days. Returns the time at each place. */
function spaceEvenly(series) {
  const all = series.flatMap(({ line, runs }) => line.times.slice(runs[0] ?? Infinity, runs.at(-1) + 1));
  const times = [...new Set(all)].sort((one, other) => one - other);
  const places = new Map(times.map((time, place) => [time, place]));
  for (const each of series) {
    each.xOf = (run) => places.get(each.line.times[run]);
    each.x = each.runs.map(each.xOf);
  }
  return times;
}

/** As many as fit, with the time of day where the dates alone would repeat. */
function dateTicks(times, [first, last], width) {
  const shares = width < 460 ? [0.1, 0.5, 0.88] : [0.06, 0.28, 0.5, 0.72, 0.93];
  const tickvals = [...new Set(shares.map((share) => first + Math.round(share * (last - first))))];
  const stamps = tickvals.map((place) => isoDate(times[place]));
  const repeats = new Set(stamps.map((stamp) => stamp.slice(0, 10))).size < stamps.length;
  return { tickvals, ticktext: stamps.map((stamp) => stamp.slice(0, repeats ? 16 : 10).replace("T", "<br>")) };
}

function spreadTrace({ line, x, lows, highs }) {
  return {
    x: [...x, ...[...x].reverse()],
    y: [...highs, ...[...lows].reverse()],
    name: "spread",
    mode: "none",
    fill: "toself",
    fillcolor: `${line.colour}2e`,
    hoverinfo: "skip",
  };
}

function valueTrace({ line, runs, x, values }, chart) {
  return {
    x,
    y: values,
    name: "values",
    source: { line, runs },
    mode: runs.length > MAX_DOTS ? "lines" : "lines+markers",
    line: { color: line.colour, width: 1.5 },
    marker: { size: 4 },
    text: runs.map((run) => plotText(`${shortCommit(line, run)} · ${dateOf(line, run)}`)),
    meta: [chart.unit, line.label].map(plotText),
    hovertemplate: "<b>%{y:.4~g} %{meta[0]}</b><br>%{text}<br>%{meta[1]}<extra></extra>",
  };
}

/** A cross at the edge for each run that is off the scale. Its hover text has the value. */
function outlierTrace({ line, runs, x, values }, chart, [first, last], range) {
  const off = [...runs.keys()].filter((i) => x[i] >= first && x[i] <= last && withinRange(values[i], range) !== values[i]);
  const describe = (i) => [`${formatValue(values[i] * chart.scale, chart)}, off the scale`, `${shortCommit(line, runs[i])} · ${dateOf(line, runs[i])}`, line.label];
  return {
    x: off.map((i) => x[i]),
    y: off.map((i) => withinRange(values[i], range)),
    name: "outliers",
    source: { line, runs: off.map((i) => runs[i]) },
    mode: "markers",
    marker: { symbol: "x", size: 8, color: line.colour },
    text: off.map((i) => describe(i).map(plotText).join("<br>")),
    hoverinfo: "text",
  };
}

function stepTrace({ line, xOf, changes }, chart, range) {
  const runs = changes.map((change) => change.until ?? change.at);
  const describe = ({ before, after, until, verdict, fate, finding }) => {
    const what = until !== null ? "drift" : finding.kind === "new" ? "jump" : "step";
    return [`${what} of ${formatChange(before, after)}, ${verdict}${fate === "stands" ? "" : `, ${fate}`}`, ...finding.causes];
  };
  return {
    x: runs.map((run) => xOf(run)),
    y: changes.map((change) => withinRange(change.after / chart.scale, range)),
    name: "steps",
    source: { line, runs },
    mode: "markers",
    marker: {
      size: 12,
      symbol: changes.map(({ before, after, fate }) =>
        `triangle-${after > before ? "up" : "down"}${fate === "undone" ? "-open" : ""}`),
      color: changes.map((change) => themed(change.finding.kind === "machine" ? "machine" : change.verdict)),
      line: { color: themed("card"), width: 1 },
    },
    text: changes.map((change) => describe(change).map(plotText).join("<br>")),
    hoverinfo: "text",
  };
}

function eventTrace({ line, xOf, events }) {
  return {
    x: events.map((event) => xOf(event.at)),
    y: events.map(() => 0.97),
    yaxis: "y2",
    name: "machine",
    source: { line, runs: events.map((event) => event.at) },
    mode: "markers",
    marker: { symbol: "diamond", size: 7, color: themed("machine") },
    error_y: { type: "constant", value: 1, width: 0, thickness: 0.5, color: themed("machine") },
    text: events.map((event) => [line.label, ...event.what].map(plotText).join("<br>")),
    hoverinfo: "text",
  };
}

/** A ring around the run that was clicked, if it is of this series. */
function chosenTrace({ line, runs, x, values }, chosen, range) {
  const index = line === chosen.line ? runs.indexOf(chosen.run) : -1;
  if (index < 0) return [];
  const marker = { symbol: "circle-open", size: 14, color: themed("text"), line: { width: 2 } };
  return { x: [x[index]], y: [withinRange(values[index], range)], name: "chosen", mode: "markers", marker, hoverinfo: "skip" };
}

const levelAt = (run, { at, until, before, after }) => before + ((after - before) * (run - at)) / (until - at);

function layoutOf(series, times, chart, { places, range }, width) {
  const margin = Math.max(0.02 * (places[1] - places[0]), 0.4);
  const axis = { gridcolor: themed("grid"), zeroline: false, automargin: true };
  const drifts = series.flatMap(({ xOf, runs, changes }) =>
    changes.filter((change) => change.until !== null).map((change) => ({
      type: "line",
      x0: xOf(Math.max(change.at, runs[0])),
      x1: xOf(change.until),
      y0: levelAt(Math.max(change.at, runs[0]), change) / chart.scale,
      y1: change.after / chart.scale,
      line: { color: themed(change.verdict), width: 1.5, dash: "dot" },
    })));
  return {
    margin: { l: 48, r: 8, t: 4, b: 24 },
    showlegend: false,
    hovermode: "closest",
    paper_bgcolor: "transparent",
    plot_bgcolor: "transparent",
    font: { color: themed("faint"), size: 11, family: "system-ui, sans-serif" },
    xaxis: { ...axis, ...dateTicks(times, places, width), tickangle: 0, range: [places[0] - margin, places[1] + margin] },
    yaxis: { ...axis, ...(range ? { range: [...range] } : { autorange: true }), title: { text: plotText(chart.unit), standoff: 6 } },
    yaxis2: { overlaying: "y", range: [0, 1], visible: false, fixedrange: true },
    shapes: drifts,
  };
}

function runDetail({ line, run }) {
  const { hardware, software } = machineOf({ line, run });
  const facts = [`${dateOf(line, run)} UTC`, hardware, software].filter(Boolean);
  const compare = run > 0 ? [" · ", compareLink(line, run - 1, run, "compare with the run before")] : [];
  return [commitLink(line, run), ` · ${facts.join(" · ")}`, ...compare];
}

function chartsMatching(filter) {
  const shows = (chart) =>
    filter.chart(chart) &&
    chart.lines.some(filter.line) &&
    (!filter.only || chart.changes.some((change) => filter.line(change.line) && filter.change(change)));
  return site.charts.filter(shows);
}

function chartsView(filter) {
  const charts = chartsMatching(filter);
  if (!charts.length) return [nothingMatches("row")];
  const grid = el("div", { className: charts.length > 1 ? "charts" : "charts single" });
  const card = (chart) => el("section", { className: "card" }, chartFigure(chart, filter));
  const hint = "Triangles mark steps (hollow if undone), diamonds a change of the machine, crosses at the edge runs off the scale, and the band the samples' range.";
  return [
    el("p", { className: "hint" }, `${counted(charts.length, "row")}. ${hint} Click a run for its commit, or drag with a mouse to zoom either axis.`,
      state().row && [" ", el("a", { href: linkTo({ row: "" }) }, "Show all rows")]),
    grid,
    paged(grid, charts, { key: "charts", size: 24, render: card }),
  ];
}
