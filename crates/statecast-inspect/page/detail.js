// The chosen entity: who owns it, who sees it and why, and its fields.

import { fetchJson, repeat } from "./api.js";
import { choice, clientLink, entityLink, isLive, shared, watch } from "./choice.js";
import { find, h, swatch, update } from "./dom.js";
import { bytes, count, kindColour } from "./format.js";

/** @typedef {import("./dom.js").Child} Child */

const MOST_CLIENTS = 40;
const pane = find("#detail", HTMLElement);

/** @param {import("./api.js").Mention} entity @returns {HTMLElement} */
function mention({ id, kind, label }) {
  return h(
    "span",
    {},
    entityLink(id),
    " ",
    h("span", {}, label ?? kind),
    label !== null && h("span.quiet", {}, ` ${kind}`),
  );
}

/** @param {Child[]} items @param {number} total @returns {Child[]} */
function some(items, total) {
  const more = total > items.length ? [`and ${count(total - items.length)} more`] : [];
  return [...items, ...more].flatMap((item, index) => (index > 0 ? [", ", item] : [item]));
}

/** @param {string} name @param {...Child} value @returns {HTMLElement[]} */
function fact(name, ...value) {
  return [h("dt", {}, name), h("dd", {}, ...value)];
}

/** @param {import("./api.js").Detail} entity @returns {HTMLElement} */
function facts({ owner, owners, authority, parent, children, childCount, seenBy, position }) {
  const viewers = seenBy.slice(0, MOST_CLIENTS).map((id) => clientLink(id, seenBy.length > 2 ? String(id) : undefined));
  const share = h("span.quiet", {}, ` (${count(seenBy.length)} of ${count(shared.clients.size)})`);
  return h(
    "dl.facts",
    {},
    ...fact("Owned by", owner === null ? "the server" : clientLink(owner)),
    ...(owners.length > 0 ? fact("Owner chain", ...owners.map((link) => h("div", {}, "↳ ", mention(link)))) : []),
    ...fact("Authority", authority === null ? "the server" : clientLink(authority)),
    ...(parent ? fact("Parent", mention(parent)) : []),
    ...(childCount > 0 ? fact("Children", ...some(children.map(mention), childCount)) : []),
    ...fact("Seen by", ...(seenBy.length > 0 ? some(viewers, seenBy.length) : ["no client"]), share),
    ...(position ? fact("Position", position.map((part) => Number(part.toFixed(3))).join(", ")) : []),
  );
}

/** @param {import("./api.js").Field} field @returns {HTMLElement[]} */
function field({ name, type, size, value, access }) {
  const parts = value?.text
    .split(/(\d+:\d+)/)
    .map((part) => (value.references.includes(part) ? entityLink(part) : part));
  return [
    h("dt", { title: type }, name),
    h(
      "dd",
      {},
      h("span", {}, ...(parts ?? [h("span.quiet", {}, `${bytes(size)}, too large to show`)])),
      " ",
      access === "hidden" && h("span.tag.bad", { title: "This client reads the default" }, "not sent"),
      access === "first" && h("span.tag.warn", { title: "This client keeps the value that it first got" }, "sent once"),
    ),
  ];
}

/** @param {import("./api.js").Detail} entity */
function show(entity) {
  const { id, kind, label, explain, seenBy } = entity;
  const [verdict = "", ...rest] = explain?.split("\n- ") ?? [];
  update(pane, [
    h(
      "h2",
      {},
      swatch(kindColour(kind)),
      h("span", {}, label ?? kind),
      h("span.quiet", {}, ` ${label ? kind : ""} ${id}`),
    ),
    explain !== null &&
      h(
        seenBy.includes(Number(choice.client)) ? "div.seen" : "div",
        { id: "explain" },
        verdict,
        rest.length > 0 && h("div.quiet", {}, ...rest.map((line) => h("div", {}, `· ${line}`))),
      ),
    facts(entity),
    ...entity.components.flatMap(({ name, fields }) => [
      h("h3", {}, name),
      fields.length > 0 && h("dl.facts.fields", {}, ...fields.flatMap(field)),
    ]),
  ]);
}

const refresh = repeat({
  every: () => 250,
  when: () => isLive("world") && choice.entity !== "",
  ask: () => fetchJson("entity", { id: choice.entity, client: choice.client }),
  show,
  fail: ({ status, message }) => {
    if (status === 400 || status === 404) update(pane, [h("p.error", {}, message)]);
  },
});

watch(["entity", "client", "tab", "q"], () => {
  pane.hidden = choice.entity === "";
  find("#help", HTMLElement).hidden = !pane.hidden;
  if (!pane.hidden) refresh();
});
