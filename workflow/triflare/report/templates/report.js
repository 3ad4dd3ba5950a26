// Sorts and filters the table. The pictures follow their rows.
const byId = (id) => document.getElementById(id);
const pictureOf = (row) => byId(`picture-${row.dataset.id}`);
const body = document.querySelector("tbody");
const rows = [...body.rows];
const headings = [...document.querySelectorAll("th")];

function filter() {
  const label = byId("label").value;
  const lowest = byId("significance").valueAsNumber;
  const text = byId("text").value.trim().toLowerCase();
  for (const row of rows) {
    row.hidden =
      (label !== "" && row.dataset.label !== label) ||
      Number(row.dataset.significance) < lowest ||
      ![...row.cells].some((cell) => cell.textContent.toLowerCase().includes(text));
    pictureOf(row)?.toggleAttribute("hidden", row.hidden);
  }
  byId("shown").value = `${rows.filter((row) => !row.hidden).length} of ${rows.length} shown`;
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
  for (const row of rows) {
    body.append(row);
    if (pictureOf(row)) byId("pictures").append(pictureOf(row));
  }
}

for (const heading of headings) heading.addEventListener("click", () => sortBy(heading));
byId("filters").addEventListener("input", filter);
filter();
