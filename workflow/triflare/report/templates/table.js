// Sorts and filters the table. The cards follow their rows.
const byId = (id) => document.getElementById(id);
const cardOf = (row) => byId(`candidate-${row.dataset.id}`);
const rowOf = (card) => byId(`row-${card.dataset.id}`);
const body = document.querySelector("tbody");
const rows = [...body.rows];
const headings = [...document.querySelectorAll("th")];
const filters = [...byId("filters").querySelectorAll("input, select")];
const cellOf = (row, name) => row.querySelector(`td.${name}`);

// What this page keeps in one of the browser's stores, which a preview may forbid.
function keep(store, key, value) {
  try {
    window[store].setItem(`triflare ${location.pathname} ${key}`, JSON.stringify(value));
    return true;
  } catch {
    return false;
  }
}

function kept(store, key) {
  try {
    return JSON.parse(window[store].getItem(`triflare ${location.pathname} ${key}`));
  } catch {
    return null;
  }
}

function filter() {
  const label = byId("label").value;
  const lowest = byId("significance").valueAsNumber;
  const most = byId("false-alarms").valueAsNumber;
  const text = byId("text").value.trim().toLowerCase();
  for (const row of rows) {
    row.hidden = cardOf(row).hidden =
      (label !== "" && cellOf(row, "label").textContent !== label) ||
      Number(cellOf(row, "significance").textContent) < lowest ||
      Number(cellOf(row, "false_alarms").textContent) > most ||
      !`${row.textContent} ${row.dataset.words}`.toLowerCase().includes(text);
  }
  byId("shown").value = `${rows.filter((row) => !row.hidden).length} of ${rows.length} shown`;
  keep("sessionStorage", "filters", filters.map((each) => each.value));
}

function setFilters(values) {
  filters.forEach((each, index) => (each.value = values?.[index] ?? ""));
  if (byId("label").selectedIndex < 0) byId("label").value = "";
  filter();
}

function sortBy(heading) {
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  for (const other of headings) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  const cell = (row) => row.cells[heading.cellIndex].textContent;
  const numeric = rows.every((row) => !Number.isNaN(Number(cell(row))));
  const compare = numeric ? (a, b) => a - b : new Intl.Collator("en", { numeric: true }).compare;
  // Unknown values go last, whichever the direction.
  rows.sort((a, b) => (cell(a) === "") - (cell(b) === "") || sign * compare(cell(a), cell(b)));
  body.append(...rows);
  byId("cards").append(...rows.map(cardOf));
}

// A column is whole or absent, never cut in mid-number. The cards hold them all.
const scroller = document.querySelector(".scroll");
const leftOut = document.head.appendChild(Object.assign(document.createElement("style"), { media: "screen" }));
let fittedWidth = 0;

function fitColumns() {
  fittedWidth = innerWidth;
  leftOut.textContent = "";
  for (const names of scroller.dataset.spare.split(" ")) {
    if (scroller.scrollWidth <= scroller.clientWidth) return;
    leftOut.textContent += `tr > :is(.${names.replaceAll(",", ", .")}) { display: none; }`;
  }
}

fitColumns();
addEventListener("resize", () => innerWidth === fittedWidth || fitColumns());
for (const heading of headings) heading.addEventListener("click", () => sortBy(heading));
byId("filters").addEventListener("input", filter);
// A browser takes a minus sign or a colon for the end of a word.
document.addEventListener("dblclick", ({ target }) => {
  if (target.matches("td, .facts b, .name")) getSelection().selectAllChildren(target);
});
// A link to a candidate that the filters hide clears them.
document.addEventListener("click", (event) => {
  const link = event.target.closest("a");
  if (link && byId(link.getAttribute("href").slice(1)).hidden) setFilters([]);
});
setFilters(kept("sessionStorage", "filters"));
