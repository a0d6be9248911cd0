// Dropped calls, refused requests and lost clients, with their reasons.

import { fetchJson, repeat } from "./api.js";
import { address, choice, clientLink, isLive, shared, watch } from "./choice.js";
import { find, h, update } from "./dom.js";
import { count } from "./format.js";

/** @typedef {import("./api.js").Problem} Problem */

/** @type {Record<Problem["kind"], [string, string]>} */
const KINDS = {
  call: ["span.tag.bad", "call dropped"],
  request: ["span.tag.warn", "request refused"],
  desync: ["span.tag.bad", "desync"],
  interruption: ["span.tag.warn", "cut off"],
  departure: ["span.tag", "left"],
};

/** @param {Problem} problem @returns {HTMLElement} */
function row({ kind, client, entity, what, reason, tick, times }) {
  const [tag, name] = KINDS[kind];
  // The entity opens as that client has it, which is usually the rest of the story.
  const viewer = client !== null && shared.clients.has(client) ? String(client) : "";
  const link = entity && h("a.id", { href: address({ tab: "world", entity, client: viewer }) }, entity);
  const cells = [h(tag, {}, name), what, client !== null && clientLink(client), link, reason];
  const numbers = [tick, times].map((number) => h("td.number", {}, count(number)));
  return h("tr", {}, ...numbers, ...cells.map((cell) => h("td", {}, cell)));
}

/** @param {Problem[]} all */
function show(all) {
  const problems = all.filter(({ client }) => !choice.client || String(client) === choice.client);
  update(find("#problems tbody", HTMLElement), problems.map(row));
  const none = find("#no-problems", HTMLElement);
  none.hidden = problems.length > 0;
  none.textContent =
    all.length > 0
      ? `Client ${choice.client} has had no problem. View as the server to see the others'.`
      : "No call has been dropped, no request refused and no client lost.";
}

const refresh = repeat({ every: () => 1000, when: () => isLive("problems"), ask: () => fetchJson("problems"), show });
watch(["tab", "client"], () => choice.tab === "problems" && refresh());
