// Filters the table of answers, and shows it a page at a time. `answers.rs` explains where its lines are kept.

/// <reference lib="dom" />
/// <reference lib="dom.iterable" />
/* global document, setTimeout, clearTimeout */

/** @param {string} id */
const element = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
const table = /** @type {HTMLTableElement} */ (element("answers"));
const filter = /** @type {HTMLSelectElement} */ (element("filter"));
const search = /** @type {HTMLInputElement} */ (element("search"));
const labels = /** @type {HTMLTemplateElement} */ (element("labels")).content.children;
const body = table.tBodies[0];
const pageSize = Number(table.dataset.pageSize);

/** The markup of each line, without its end tag. Every `<` in it begins a tag, because those of the data are escaped. */
const lines = (body.innerHTML.trim() + element("more").textContent).split("</tr>").slice(0, -1);
let shown = lines;
let first = 0;

/**
 * The text of a line, in lower case.
 * @param {string} line
 */
function textOf(line) {
  const characters = { lt: "<", gt: ">", quot: '"', nbsp: "\u00a0", amp: "&" };
  const text = line.replace(/<[^>]*>/g, " ").replace(/&(\w+);/g, (_, name) => characters[name]);
  return text.toLowerCase();
}

function applyFilters() {
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  shown = lines.filter((line) => {
    // A line's first tag has its classes, and nothing else.
    if (!line.slice(0, line.indexOf(">")).includes(filter.value)) return false;
    const text = words.length > 0 ? textOf(line) : "";
    return words.every((word) => text.includes(word));
  });
  showPage(0);
}

/** @param {number} start */
function showPage(start) {
  first = start;
  const end = Math.min(first + pageSize, shown.length);
  body.innerHTML = shown.slice(first, end).join("</tr>");
  for (const row of body.rows) {
    [...labels].forEach((label, index) => row.cells[index + 2].prepend(label.cloneNode(true)));
  }
  element("position").textContent = shown.length > 0 ? `${first + 1}–${end} of ${shown.length}` : "No row matches";
  element("previous").toggleAttribute("disabled", first === 0);
  element("next").toggleAttribute("disabled", end === shown.length);
  // The controls stay in view, so they may be used from far down the table.
  if (element("answers-heading").getBoundingClientRect().top < 0) element("answers-heading").scrollIntoView();
}

/** @type {ReturnType<typeof setTimeout> | undefined} */
let typing;
search.addEventListener("input", () => {
  clearTimeout(typing);
  typing = setTimeout(applyFilters, 200);
});
filter.addEventListener("change", applyFilters);
element("previous").addEventListener("click", () => showPage(first - pageSize));
element("next").addEventListener("click", () => showPage(first + pageSize));
element("controls").hidden = false;
applyFilters();
