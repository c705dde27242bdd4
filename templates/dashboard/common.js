// What the views share: loading, the filters in the URL, and building elements.
// These are plain scripts, because a browser refuses modules to a page that is opened from disk.
"use strict";

/** The index, once it is loaded: lines, charts and groups of changes. */
const site = {};

const scripts = new Map();
const delivered = new Map();

/** Every data file is one call of this. */
function benchbotData(name, content) {
  delivered.set(name, content);
}

function loadScript(src) {
  if (!scripts.has(src)) {
    scripts.set(src, new Promise((onload, reject) => {
      const onerror = () => {
        scripts.delete(src);
        reject(new Error(`${src.split("?")[0]} could not be loaded. Reload the page to try again.`));
      };
      document.head.append(el("script", { src, onload, onerror }));
    }));
  }
  return scripts.get(src);
}

async function loadData(name) {
  await loadScript(`data/${name}.js?${document.body.dataset.build}`);
  return delivered.get(name);
}

function unpack(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return Array.from(new Float64Array(bytes.buffer));
}

/** Children that are strings become text, never markup. Those that are false are left out. */
function el(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.flat().filter(Boolean));
  return element;
}

const notice = (...children) => el("p", { className: "notice" }, ...children);
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** The first `size` items, and a button for the next ones. */
function paged(container, items, size, render) {
  const more = el("button", { className: "more", type: "button" });
  let shown = 0;
  more.onclick = () => {
    container.append(...items.slice(shown, (shown += size)).map(render));
    more.textContent = `Show more (${(items.length - shown).toLocaleString("en")} left)`;
    more.hidden = shown >= items.length;
  };
  more.onclick();
  return more;
}

function table(headers, items, size, render) {
  const body = el("tbody");
  const head = el("thead", {}, el("tr", {}, headers.map((text) => el("th", {}, text))));
  const row = (item) => el("tr", {}, render(item).map((cell) => el("td", {}, cell)));
  return el("div", { className: "table" }, el("table", {}, head, body), paged(body, items, size, row));
}

// The state is the part of the URL after "#", so that every view can be linked to.

const state = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

function linkTo(changed) {
  const entries = Object.entries({ ...state(), ...changed }).filter(([, value]) => value);
  return `#${new URLSearchParams(entries)}`;
}

/** What the filters let through. A period ends with the newest run, not with today. */
function currentFilter() {
  const { q = "", row, suite, runner, name, days, only } = state();
  const words = q.toLowerCase().split(/\s+/);
  const since = days > 0 ? site.newest - days * 86400 : -Infinity;
  return {
    run: (line, run) => line.times[run] >= since,
    only,
    line: (line) => (!runner || line.runner === runner) && (!name || line.name === name),
    chart: (chart) =>
      (!row || chart.label === row) &&
      (!suite || chart.suite === suite) &&
      words.every((word) => chart.label.toLowerCase().includes(word)),
    change: (change) =>
      (!only || change.verdict === only) && change.line.times[change.until ?? change.at] >= since,
  };
}

const isoDate = (seconds) => new Date(seconds * 1000).toISOString();
const dateOf = (line, run) => isoDate(line.dates[run]).slice(0, 16).replace("T", " ");
const shortCommit = (line, run) => line.commits[run]?.slice(0, 8) ?? "no commit";

function repoLink(path, text) {
  return site.repoUrl ? el("a", { href: `${site.repoUrl}/${path}` }, text) : text;
}

function commitLink(line, run) {
  const [commit, text] = [line.commits[run], el("code", {}, shortCommit(line, run))];
  return commit ? repoLink(`commit/${encodeURIComponent(commit)}`, text) : text;
}

/** A run in a URL. Its date stays valid when runs are added or dropped; its number would not. */
const runId = (line, run) => `${line.name}/${line.runner}/${line.dates[run]}/${shortCommit(line, run)}`;

function compareLink(line, earlier, later, text) {
  const href = linkTo({ view: "compare", a: runId(line, earlier), b: runId(line, later), row: "" });
  return el("a", { href }, text);
}

function chartLink(chart) {
  return el("a", { href: linkTo({ view: "charts", row: chart.label, only: "" }) }, chart.label);
}

function formatValue(value, chart) {
  if (Number.isNaN(value)) return "";
  const shown = value / chart.scale;
  const plain = Number.isInteger(shown) || Math.abs(shown) >= 1000;
  return `${plain ? Math.round(shown).toLocaleString("en") : shown.toPrecision(4)} ${chart.unit}`;
}

function formatChange(before, after) {
  if (before === after) return "0.0%";
  if (before === 0) return "from 0";
  const percent = (100 * (after - before)) / Math.abs(before);
  return `${percent < 0 ? "−" : "+"}${Math.abs(percent).toFixed(1)}%`;
}

const badge = (kind, text) => el("span", { className: `badge ${kind}` }, text);
