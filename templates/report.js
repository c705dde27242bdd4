// Searches and sorts the table of rows, and shows those that travel as data, a page at a time.
// All wording comes from the report. `build` must give what the template's `table_rows` gives.
const PAGE = 500;
const data = JSON.parse(document.getElementById("further").textContent);
const table = document.getElementById("rows");
const [body] = table.tBodies;
const search = document.getElementById("search");
const more = document.getElementById("more");
const count = element("output", { id: "count" });
const number = (value) => value.toLocaleString("en");

function element(tag, attributes, ...children) {
  const drawn = ["svg", "g", "polyline", "circle", "title"].includes(tag);
  const made = drawn ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children.flat().filter(Boolean));
  return made;
}

/** A message, with what it quotes in backticks as code. */
const prose = (text) => text.split(/`([^`\n]+)`/).map((part, index) => (index % 2 ? element("code", {}, part) : part));

function samplePlot([highest, lowest, ...sides]) {
  const [width, height] = data.plotSize ?? [];
  const side = (dots, index) => element("g", { class: index ? "candidate" : "reference" },
    element("polyline", { points: dots.map(([x, y]) => `${x},${y}`).join(" ") }),
    dots.map(([cx, cy, title]) => element("circle", { cx, cy, r: 2 }, element("title", {}, title))));
  return element("div", { class: "samples" },
    element("span", {}, element("small", {}, highest), element("small", {}, lowest)),
    element("svg", { width, height, role: "img", "aria-label": "Samples by round" }, sides.map(side)));
}

function build([key, kind, metric, place, values, asides, best, relative, outcome, trend, , plot]) {
  const figure = (value, column) => element("td", { class: "figure input" },
    column === best ? element("ins", {}, value) : value, asides[column] && [" ", element("small", {}, asides[column])]);
  return element("tr", { class: kind },
    element("td", { class: "icon", title: kind }, data.icons[kind]),
    element("td", {}, element("code", {}, key[3]), ` ${metric} `, element("small", {}, place)),
    values.map(figure),
    values.length > 1 && element("td", { class: "figure relative" }, relative),
    element("td", {}, prose(outcome), " ", element("small", {}, trend), plot && samplePlot(plot)));
}

/** The words on the screen, and the verdict. A typed hyphen finds a minus sign. */
const searchable = (...texts) => texts.flat().join(" ").toLowerCase().replaceAll("−", "-").replaceAll("`", "");

function writtenRow(node) {
  const texts = [...node.cells].flatMap((cell) => [...cell.childNodes]).filter((part) => part.className !== "samples");
  const name = node.cells[1].querySelector("code")?.textContent ?? "";
  const text = searchable(node.className, texts.map((part) => part.textContent));
  return { node, name, text, ranks: JSON.parse(node.dataset.ranks ?? "[]") };
}

function sentRow(entry) {
  const [key, kind, metric, place, values, asides, , relative, outcome, , ranks] = entry;
  return { entry, name: key[3], ranks, texts: [kind, key[3], metric, place, values, asides, relative, outcome] };
}

const rows = [...[...body.rows].map(writtenRow), ...data.rows.map(sentRow)];
let ordered = rows;
let found = rows;

function show(upTo) {
  body.append(...found.slice(body.rows.length, upTo).map((row) => (row.node ??= build(row.entry))));
  more.hidden = body.rows.length === found.length;
  more.textContent = `Show more (${number(found.length - body.rows.length)} left)`;
  const total = `${number(rows.length)} row${rows.length === 1 ? "" : "s"}`;
  count.value = found.length === rows.length ? total : found.length ? `${number(found.length)} of ${total}` : "No row matches";
}

function filter() {
  const words = searchable(search.value).split(/\s+/).filter(Boolean);
  found = ordered.filter((row) => words.every((word) => (row.text ??= searchable(...row.texts)).includes(word)));
  body.replaceChildren();
  show(PAGE);
}

/** Each click goes on to the next order: the worst or the first name first, the reverse, and none. */
function sortBy(header) {
  const { sort } = header.dataset;
  const orders = sort === "name" ? ["ascending", "descending", null] : ["descending", "ascending", null];
  const order = orders[(orders.indexOf(header.ariaSort) + 1) % orders.length];
  for (const each of table.tHead.rows[0].cells) each.ariaSort = each === header ? order : null;
  const way = order === "ascending" ? 1 : -1;
  const names = new Intl.Collator("en", { numeric: true });
  const rank = (row) => row.ranks[sort] ?? way * Number.MAX_VALUE;
  const compare = sort === "name" ? (one, other) => names.compare(one.name, other.name) : (one, other) => rank(one) - rank(other);
  ordered = order ? [...rows].sort((one, other) => way * compare(one, other)) : rows;
  filter();
}

for (const header of table.querySelectorAll("th[data-sort]")) {
  const label = header.firstElementChild;
  label.replaceWith(element("button", { type: "button" }, [...label.childNodes]));
  header.addEventListener("click", () => sortBy(header));
}
search.after(count);
search.addEventListener("input", filter);
more.addEventListener("click", () => show(body.rows.length + PAGE));
if (search.value) filter();
else show(PAGE);
