// The search box and the entities that it finds.

import { fetchJson, repeat } from "./api.js";
import { address, choice, choose, clientName, isLive, watch } from "./choice.js";
import { find, h, swatch, update } from "./dom.js";
import { count, kindColour } from "./format.js";

const search = find("#search", HTMLInputElement);
const list = find("#entities", HTMLElement);
const error = find("#search-error", HTMLElement);
const previous = find("#previous", HTMLButtonElement);
const next = find("#next", HTMLButtonElement);

/** @type {import("./api.js").Page} */
let page = { total: 0, offset: 0, size: 0, rows: [] };
let offset = 0;

/** @param {import("./api.js").Row} row @returns {HTMLElement} */
function item({ id, kind, label, owner, authority, seen }) {
  const attributes = { href: address({ entity: id }), "data-entity": id, "aria-current": String(id === choice.entity) };
  const link = h(
    seen === false ? "a.hidden-from-client" : "a",
    attributes,
    swatch(kindColour(kind)),
    h("span.id", {}, id),
    h("span.name", {}, h("span", {}, label ?? kind), label !== null && h("span.quiet", {}, ` ${kind}`)),
    authority !== null &&
      h("span.tag.warn", { title: `Authority: ${clientName(authority)}` }, `authority ${authority}`),
    owner !== null && h("span.tag", { title: `Owned by ${clientName(owner)}` }, `owner ${owner}`),
  );
  return h("li", {}, link);
}

function draw() {
  const end = Math.min(page.offset + page.size, page.total);
  update(list, page.rows.map(item));
  find("#found", HTMLElement).textContent =
    page.total === 0 ? "none" : `${count(page.offset + 1)}–${count(end)} of ${count(page.total)}`;
  previous.disabled = page.offset === 0;
  next.disabled = end === page.total;
}

const refresh = repeat({
  every: () => 1000,
  when: () => isLive("world"),
  ask: () => fetchJson("entities", { q: choice.q, client: choice.client, offset }),
  show: (/** @type {import("./api.js").Page} */ answer) => {
    page = answer;
    offset = page.offset;
    error.hidden = true;
    draw();
  },
  fail: ({ status, message }) => {
    error.textContent = message;
    error.hidden = status !== 400;
  },
});

/** @param {number} to */
function turnTo(to) {
  offset = Math.max(to, 0);
  list.scrollTop = 0;
  refresh();
}

previous.addEventListener("click", () => turnTo(offset - page.size));
next.addEventListener("click", () => turnTo(offset + page.size));
search.addEventListener("input", () => choose({ q: search.value }, "replaceState"));
watch(["q"], () => {
  if (search.value !== choice.q) search.value = choice.q;
  turnTo(0);
});
watch(["client", "tab"], () => choice.tab === "world" && refresh());
watch(["entity", "client", "q"], draw);

addEventListener("keydown", (event) => {
  if (event.target === search || choice.tab !== "world") return;
  if (event.key === "Escape" && choice.entity) choose({ entity: "" });
  if (event.key === "/") {
    event.preventDefault();
    search.focus();
  }
});
