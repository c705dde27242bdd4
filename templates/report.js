// Searches and sorts the table of rows, and shows those that are embedded as JSON, a page at a time.
// Their words and their markup come with the data: see bot/report/page_rows.py.
const PAGE = 500;
const batches = JSON.parse(document.getElementById("further").textContent).rows;
const table = document.getElementById("rows");
const [body] = table.tBodies;
const search = document.getElementById("search");
const more = document.getElementById("more");
const count = Object.assign(document.createElement("output"), { id: "count" });
const number = (value) => value.toLocaleString("en");

const stencils = batches.flatMap((batch) => batch.stencils);
const wordings = batches.flatMap((batch) => batch.wordings);
const escaped = (text) => text.replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);

function parsed(html) {
  const holder = document.createElement("template");
  holder.innerHTML = html;
  return holder.content;
}

/** Fills the row's stencil. `outcome` and `plot` are HTML already, and the rest is text. */
function build([wording, name, place, values]) {
  const [stencil, , metric, asides, outcome, trend, plot] = wordings[wording];
  const [texts, html] = [{ name, place, values, metric, asides, trend }, { outcome, plot }];
  const fill = (_, slot, column) => html[slot] ?? escaped(column ? texts[slot][column] : texts[slot]);
  return parsed(stencils[stencil].replace(/\{([a-z]+)(\d*)\}/g, fill)).firstElementChild;
}

/** The words on the screen, and the verdict. A typed hyphen finds a minus sign. */
const searchable = (...texts) => texts.flat().join(" ").toLowerCase().replaceAll("−", "-");

function writtenRow(node) {
  const texts = [...node.cells].flatMap((cell) => [...cell.childNodes]).filter((part) => part.className !== "samples");
  const name = node.cells[1].querySelector("code")?.textContent ?? "";
  const text = searchable(node.className, texts.map((part) => part.textContent));
  return { node, name, text, ranks: JSON.parse(node.dataset.ranks ?? "[]") };
}

const sentRow = (entry) => ({ entry, name: entry[1], ranks: entry[4] });

function sentText([wording, name, place, values]) {
  const [, kind, metric, asides, outcome] = wordings[wording];
  return searchable(kind, name, metric, place, values, asides, /[<&]/.test(outcome) ? parsed(outcome).textContent : outcome);
}

/** The reference's column sorts by its value, and any other by how much worse it is. Null if it has none. */
function rankOf([better, reference, changes], column) {
  if (column === 0) return reference;
  const change = changes?.[column] ?? -1;
  return change > -1 ? Math.log1p(change) * (better === "higher" ? -1 : 1) : null;
}

const rows = [...[...body.rows].map(writtenRow), ...batches.flatMap((batch) => batch.rows).map(sentRow)];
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
  found = ordered.filter((row) => words.every((word) => (row.text ??= sentText(row.entry)).includes(word)));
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
  const rank = (row) => rankOf(row.ranks, Number(sort)) ?? way * Number.MAX_VALUE;
  const compare = sort === "name" ? (one, other) => names.compare(one.name, other.name) : (one, other) => rank(one) - rank(other);
  ordered = order ? [...rows].sort((one, other) => way * compare(one, other)) : rows;
  filter();
}

for (const header of table.querySelectorAll("th[data-sort]")) {
  const label = header.firstElementChild;
  const button = Object.assign(document.createElement("button"), { type: "button" });
  button.append(...label.childNodes);
  label.replaceWith(button);
  header.addEventListener("click", () => sortBy(header));
}
search.after(count);
search.addEventListener("input", filter);
more.addEventListener("click", () => show(body.rows.length + PAGE));
if (search.value) filter();
else show(PAGE);
