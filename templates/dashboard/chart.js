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

function chartFigure(chart, filter) {
  const lines = chart.lines.filter(filter.line);
  const swatch = (line) => el("span", { className: "key", style: `--line: ${line.colour}` }, line.label);
  const caption = el("figcaption", {}, lines.map(swatch), chart.better && `${chart.better} is better`);
  const plot = el("div", { className: "plot" });
  const detail = el("p", { className: "detail" });
  plot.draw = () => drawChart(plot, detail, chart, filter);
  nearScreen.observe(plot);
  return el("figure", {}, el("h3", {}, chartLink(chart)), caption, plot, detail);
}

async function drawChart(plot, detail, chart, filter) {
  const [packed] = await Promise.all([loadData(`row-${chart.number}`), loadScript("plotly.min.js")]);
  // Between two charts the browser gets to paint, and to see a key or a click.
  await new Promise((resolve) => setTimeout(resolve));
  if (!plot.isConnected) return;
  const series = packed
    .filter((each) => filter.line(site.lines[each.line]))
    .map((each) => seriesOf(each, chart, filter));
  const times = spaceEvenly(series);
  const traces = [
    ...series.filter((each) => each.lows).map(spreadTrace),
    ...series.map((each) => valueTrace(each, chart)),
    ...series.map((each) => stepTrace(each, chart)),
    ...series.map(eventTrace),
  ].filter((trace) => trace.x.length);
  await Plotly.newPlot(plot, traces, layoutOf(series, times, chart), { displayModeBar: false, responsive: true });
  plot.on("plotly_click", ({ points: [point] }) => {
    const { line, runs } = point.data.source;
    detail.replaceChildren(...runDetail(line, runs[point.pointNumber]));
  });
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

function dateTicks(times) {
  const tickvals = [...new Set([0.04, 0.27, 0.5, 0.73, 0.96].map((share) => Math.floor(share * times.length)))];
  return { tickvals, ticktext: tickvals.map((place) => isoDate(times[place] ?? 0).slice(0, 10)) };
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

function stepTrace({ line, xOf, changes }, chart) {
  const runs = changes.map((change) => change.until ?? change.at);
  const describe = ({ before, after, until, verdict, group }) =>
    [`${until !== null ? "drift" : group.settled ? "step" : "jump"} of ${formatChange(before, after)}, ${verdict}`, ...group.causes];
  return {
    x: runs.map((run) => xOf(run)),
    y: changes.map((change) => change.after / chart.scale),
    name: "steps",
    source: { line, runs },
    mode: "markers",
    marker: {
      size: 12,
      symbol: changes.map((change) => (change.after > change.before ? "triangle-up" : "triangle-down")),
      color: changes.map((change) => themed(change.group.causes.length ? "machine" : change.verdict)),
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

const levelAt = (run, { at, until, before, after }) => before + ((after - before) * (run - at)) / (until - at);

function layoutOf(series, times, chart) {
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
    xaxis: { ...axis, ...dateTicks(times) },
    yaxis: { ...axis, title: { text: plotText(chart.unit), standoff: 6 } },
    yaxis2: { overlaying: "y", range: [0, 1], visible: false, fixedrange: true },
    shapes: drifts,
  };
}

function runDetail(line, run) {
  const { hardware, software } = line.machines[line.machineOf[run]];
  const facts = [`${dateOf(line, run)} UTC`, hardware, software].filter(Boolean);
  const compare = run > 0 ? [" · ", compareLink(line, run - 1, run, "compare with the run before")] : [];
  return [commitLink(line, run), ` · ${facts.join(" · ")}`, ...compare];
}

function chartsView(filter) {
  const shows = (chart) =>
    filter.chart(chart) &&
    chart.lines.some(filter.line) &&
    (!filter.only || chart.changes.some((change) => filter.line(change.line) && filter.change(change)));
  const charts = site.charts.filter(shows);
  if (!charts.length) return [notice("No row matches the filters.")];
  const grid = el("div", { className: charts.length > 1 ? "charts" : "charts single" });
  const card = (chart) => el("section", { className: "card" }, chartFigure(chart, filter));
  const hint = "Triangles mark steps, diamonds a change of the machine, and the band the samples' range.";
  return [
    el("p", { className: "hint" }, `${counted(charts.length, "row")}. ${hint} Click a run for its commit.`,
      state().row && [" ", el("a", { href: linkTo({ row: "" }) }, "Show all rows")]),
    grid,
    paged(grid, charts, 24, card),
  ];
}
