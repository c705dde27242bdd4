// Filters the table, and shows the rows that travel as data, a page at a time.
const PAGE = 500;
const { icons, prefixes, candidate, rows } = JSON.parse(document.getElementById("further").textContent);
const [written, added] = document.getElementById("rows").tBodies;
const search = document.getElementById("search");
const more = document.getElementById("more");
const percent = new Intl.NumberFormat("en", { style: "percent", signDisplay: "exceptZero", minimumFractionDigits: 1 });
const digits = new Intl.NumberFormat("en", {
  maximumSignificantDigits: 4, maximumFractionDigits: 0, roundingPriority: "morePrecision",
});
let waiting = [];

// One prefix serves a whole row, chosen by its smallest value.
function figures(values, unit) {
  const smallest = values.some(Boolean) ? Math.min(...values.filter(Boolean).map(Math.abs)) : 1;
  const [scale, suffix] = prefixes[unit].findLast(([each]) => each <= smallest) ?? prefixes[unit][0];
  return values.map((value) => (value === null ? "" : digits.format(value / scale) + suffix));
}

function relative(kind, better, reference, change) {
  if (!better || kind === "incomparable" || !(reference > 0) || change === null || change <= -1) return "";
  return `${(100 * (1 + change) ** (better === "higher" ? 1 : -1)).toFixed(1)}%`;
}

function append(parent, tag, text, className = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { textContent: text, className }));
}

function addRow([[runner, suite, benchmark, name, metric], kind, unit, better, values, changes, interval, reason]) {
  const row = append(added, "tr", "", kind);
  append(row, "td", icons[kind]).title = kind;
  const title = append(row, "td", "");
  append(title, "code", name);
  title.append(metric === "time" ? " " : ` ${metric} `);
  append(title, "small", [runner, suite, benchmark].filter(Boolean).join(" / "));
  const change = (column) => (changes[column] === null ? "" : percent.format(changes[column]));
  figures(values, unit).forEach((text, column) => {
    append(append(row, "td", text, "figure"), "small", column === candidate ? "" : change(column));
  });
  if (values.length > 1) append(row, "td", relative(kind, better, values[0], changes[candidate]), "figure");
  const range = interval && !interval.includes(null) ? `(${interval.map(percent.format).join(" to ")})` : "";
  append(row, "td", [change(candidate), range, reason].filter(Boolean).join(" "));
}

function showMore(count) {
  waiting.splice(0, count).forEach(addRow);
  more.hidden = !waiting.length;
  more.textContent = `Show more (${waiting.length.toLocaleString("en")} left)`;
}

function filter() {
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  const matches = (text) => words.every((word) => text.toLowerCase().includes(word));
  for (const row of written.rows) row.hidden = !matches(`${row.className} ${row.cells[1].textContent}`);
  added.replaceChildren();
  waiting = rows.filter(([key, kind]) => matches(`${kind} ${key.join(" ")}`));
  showMore(words.length ? PAGE : 0);
}

search.addEventListener("input", filter);
more.addEventListener("click", () => showMore(PAGE));
filter();
