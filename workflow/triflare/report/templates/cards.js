// Copies a follow-up, and stacks the panels of a picture once it nears a narrow screen.
byId("cards").addEventListener("click", async ({ target }) => {
  if (!target.matches(".copy")) return;
  const text = target.previousElementSibling;
  getSelection().selectAllChildren(text);
  await navigator.clipboard?.writeText(text.textContent).then(() => (target.textContent = "Copied"), () => {});
});

const [nColumns, nRows, headingHeight] = byId("vetting").dataset.panels.split(" ").map(Number);

async function stackPanels(figure) {
  const picture = new Image();
  picture.src = figure.querySelector("img").src;
  await picture.decode();
  const [width, height] = [picture.width / nColumns, (picture.height - headingHeight) / nRows];
  const canvas = Object.assign(document.createElement("canvas"), { width, height: height * nColumns * nRows });
  for (let column = 0; column < nColumns; column++) {
    const tall = height * nRows;
    canvas.getContext("2d").drawImage(picture, column * width, headingHeight, width, tall, 0, column * tall, width, tall);
  }
  figure.querySelector(".stacked").replaceChildren(canvas);
}

// Only a narrow screen shows `.stacked`, and so only there does one ever come near.
const nearing = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) {
      if (isIntersecting) stackPanels(target.parentElement);
      else target.replaceChildren();
    }
  },
  { rootMargin: "100% 0px" },
);
for (const figure of document.querySelectorAll("figure")) {
  const stacked = Object.assign(document.createElement("div"), { className: "stacked" });
  figure.prepend(stacked);
  nearing.observe(stacked);
}
