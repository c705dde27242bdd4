// What the views share: loading, building elements, and wording.
// These are plain scripts, because a browser refuses modules to a page that is opened from disk.
"use strict";

/** The index, once it is loaded: lines, charts and findings. */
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

const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const notice = (...children) => el("p", { className: "notice" }, ...children);
/** With commas. `toLocaleString` would first load its locale, which delays the first view. */
const grouped = (number) => String(number).replace(/\B(?=(\d{3})+(\.|$))/g, ",");
const counted = (count, noun) => `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;

/** The first `size` items, and a button for the next ones. `key` names the list for Back. */
function paged(container, items, { key, size, render }) {
  const more = el("button", { className: "more", type: "button" });
  let shown = 0;
  const showUpTo = (count) => {
    container.append(...items.slice(shown, count).flatMap(render));
    shown = count;
    more.textContent = `Show more (${grouped(items.length - shown)} left)`;
    more.hidden = shown >= items.length;
  };
  more.onclick = () => {
    const last = container.lastElementChild;
    showUpTo(shown + size);
    // The button may be gone now, and the keyboard's focus with it.
    if (more.hidden) last.nextElementSibling?.querySelector("a")?.focus({ preventScroll: true });
    rememberPlace({ [key]: shown });
  };
  showUpTo(history.state?.[key] ?? size);
  return more;
}

function table(headers, items, { render, ...paging }) {
  const body = el("tbody");
  const head = el("thead", {}, el("tr", {}, headers.map((text) => el("th", {}, text))));
  const row = (item) => el("tr", {}, render(item).map((cell) => el("td", {}, cell)));
  const more = paged(body, items, { ...paging, render: row });
  return el("div", { className: "table" }, el("table", {}, head, body), more);
}

const isoDate = (seconds) => new Date(seconds * 1000).toISOString();
const dateOf = (line, run) => isoDate(line.dates[run]).slice(0, 16).replace("T", " ");
const shortCommit = (line, run) => line.commits[run]?.slice(0, 8) ?? "no commit";

const machineOf = ({ line, run }) => site.machines[line.machineOf[run]];
const repoOf = (line, run) => site.repos[line.repoOf[run]];

function commitLink(line, run) {
  const [commit, text] = [line.commits[run], el("code", {}, shortCommit(line, run))];
  const repo = commit && repoOf(line, run);
  return repo ? el("a", { href: `${repo}/commit/${encodeURIComponent(commit)}` }, text) : text;
}

/** A run in a URL. Its date stays valid when runs are added or dropped; its number would not. */
const runId = (line, run) => `${line.name}/${line.runner}/${line.dates[run]}/${shortCommit(line, run)}`;

function findRun(id) {
  for (const line of site.lines) {
    const run = line.dates.findIndex((_, each) => runId(line, each) === id);
    if (run >= 0) return { line, run };
  }
  return null;
}

function compareLink(line, earlier, later, text) {
  const href = linkTo({ view: "compare", a: runId(line, earlier), b: runId(line, later), row: "", q: currentFilter().rowWords });
  return el("a", { href }, text);
}

function chartLink(chart) {
  return el("a", { href: linkTo({ view: "charts", row: chart.label, only: "", a: "", b: "" }) }, chart.label);
}

function formatValue(value, chart) {
  if (Number.isNaN(value)) return "";
  const shown = value / chart.scale;
  const plain = (chart.scale === 1 && Number.isInteger(shown)) || Math.abs(shown) >= 1000;
  return `${plain ? grouped(Math.round(shown)) : shown.toPrecision(4)} ${chart.unit}`;
}

function formatChange(before, after) {
  if (before === after) return "0.0%";
  if (before === 0) return "from 0";
  const percent = (100 * (after - before)) / Math.abs(before);
  return `${percent < 0 ? "−" : "+"}${grouped(Math.abs(percent).toFixed(1))}%`;
}

const badge = (kind, text) => el("span", { className: `badge ${kind}` }, text);
