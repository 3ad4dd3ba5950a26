// Verdicts and notes, each a pair. An edit stands until verdicts.csv itself changes for that name.
const inFile = new Map(JSON.parse(byId("saved-verdicts").textContent));
const cards = rows.map(cardOf);
const verdicts = new Map(inFile);
const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);
const verdictOf = (card) => verdicts.get(card.dataset.name) ?? ["", ""];
let isKept = true;

function restore() {
  for (const [name, { base, value }] of Object.entries(kept("localStorage", "edits") ?? {})) {
    verdicts.set(name, same(base, inFile.get(name)) ? value : (inFile.get(name) ?? ["", ""]));
  }
  cards.forEach(show);
  showProgress();
}

function edit(card, value) {
  const name = card.dataset.name;
  verdicts.set(name, value);
  const edits = { ...kept("localStorage", "edits"), [name]: { base: inFile.get(name), value } };
  isKept = keep("localStorage", "edits", edits);
  show(card);
  showProgress();
}

function show(card) {
  const [verdict, note] = verdictOf(card);
  const buttons = [...card.querySelectorAll("button[value]")];
  for (const button of buttons) button.ariaPressed = String(button.value === verdict);
  card.querySelector("output").value = buttons.some((each) => each.value === verdict) ? "" : verdict;
  cellOf(rowOf(card), "verdict").textContent = verdict;
  const box = card.querySelector("textarea");
  if (box.value !== note) box.value = note;
}

function showProgress() {
  const judged = cards.filter((card) => verdictOf(card)[0]).length;
  const warning = isKept ? "" : "; this browser keeps none, so save them";
  byId("progress").value = `${judged} of ${cards.length} judged${warning}`;
}

// Names that are not on this page are saved too: they may belong to another batch.
function save() {
  const quoted = (text) => `"${text.replace(/^[=+\-@\t\r]/, "'$&").replaceAll('"', '""')}"`;
  const lines = [...verdicts]
    .filter(([, value]) => value.some(Boolean))
    .map(([name, value]) => `${[name, ...value].map(quoted).join(",")}\n`);
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob(["name,verdict,note\n", ...lines], { type: "text/csv" }));
  link.download = "verdicts.csv";
  link.click();
}

// The card that has the focus, if it is on the screen, and otherwise the first that is.
function currentCard() {
  const top = byId("toolbar").getBoundingClientRect().bottom;
  const isInView = (card) => {
    const box = card.getBoundingClientRect();
    return !card.hidden && box.bottom > top && box.top < innerHeight;
  };
  const focused = document.activeElement.closest(".card");
  return focused && isInView(focused) ? focused : rows.map(cardOf).find(isInView);
}

function goTo(card) {
  card?.focus({ preventScroll: true });
  card?.scrollIntoView();
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const card = currentCard();
  const hasFocus = card?.contains(document.activeElement);
  const shown = rows.map(cardOf).filter((each) => !each.hidden);
  const choice = card?.querySelectorAll("button[value]")[event.key - 1]?.value;
  if (event.target.matches("input, select, textarea")) {
    const ends = event.key === "Escape" || (event.key === "Enter" && !event.shiftKey);
    if (!(ends && event.target.matches("textarea"))) return;
    event.target.closest(".card").focus({ preventScroll: true });
  } else if (event.key === "s") {
    save();
  } else if (!/^[jkn0-4]$/.test(event.key)) {
    return;
  } else if (!hasFocus) {
    goTo(card ?? shown[0]); // so that nothing is judged unseen
  } else if (event.key === "j" || event.key === "k") {
    goTo(shown[shown.indexOf(card) + (event.key === "j" ? 1 : -1)]);
  } else if (event.key === "n") {
    card.querySelector("textarea").focus();
  } else {
    edit(card, [choice ?? "", verdictOf(card)[1]]);
  }
  event.preventDefault();
}

byId("cards").addEventListener("click", ({ target }) => {
  if (!target.matches("button[value]")) return;
  const card = target.closest(".card");
  const [verdict, note] = verdictOf(card);
  edit(card, [verdict === target.value ? "" : target.value, note]);
});
byId("cards").addEventListener("input", ({ target }) => {
  const card = target.closest(".card");
  edit(card, [verdictOf(card)[0], target.value]);
});
byId("save").addEventListener("click", save);
document.addEventListener("keydown", onKey);
addEventListener("storage", restore); // an edit in another tab
restore();
filter();
