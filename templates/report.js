// Filters the table, and shows the rows that travel as data, a page at a time.
const PAGE = 500;
const { icons, candidate, rows } = JSON.parse(document.getElementById("further").textContent);
const [written, added] = document.getElementById("rows").tBodies;
const search = document.getElementById("search");
const more = document.getElementById("more");
const percent = new Intl.NumberFormat("en", { style: "percent", signDisplay: "exceptZero", minimumFractionDigits: 1 });
let waiting = [];

// These rows are in base units. Like a prefix, one power of a thousand serves a whole row.
function figures(values, unit) {
  const largest = Math.max(...values.map(Math.abs));
  const power = largest ? 3 * Math.floor(Math.log10(largest) / 3) : 0;
  const text = (value) => `${(value / 10 ** power).toPrecision(4)}${power ? `e${power}` : ""} ${unit}`;
  return values.map((value) => (value === null ? "" : text(value)));
}

function append(parent, tag, text, className = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { textContent: text, className }));
}

function addRow([[runner, suite, benchmark, name, metric], kind, unit, values, changes, interval, reason]) {
  const row = append(added, "tr", "", kind);
  append(row, "td", icons[kind]).title = kind;
  const title = append(row, "td", "");
  append(title, "code", name);
  title.append(` ${metric} `);
  append(title, "small", [runner, suite, benchmark].filter(Boolean).join(" / "));
  const change = (column) => (changes[column] === null ? "" : percent.format(changes[column]));
  figures(values, unit).forEach((text, column) => {
    append(append(row, "td", text, "figure"), "small", column === candidate ? "" : change(column));
  });
  if (values.length > 1) append(row, "td", "");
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
