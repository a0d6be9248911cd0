// What is being looked at. It lives in the address's fragment, so links, reloading and going back all work.

import { h } from "./dom.js";

/** @typedef {Record<"tab" | "client" | "entity" | "q" | "by" | "y", string>} Choice An empty part is none. */

const USUAL = ["tab=world", "by=component", "y=up"];

/** @returns {Choice} */
function read() {
  const parts = new URLSearchParams(location.hash.slice(1));
  /** @param {string} name @param {string[]} known */
  const among = (name, known) => known.find((value) => value === parts.get(name)) ?? known[0] ?? "";
  return {
    tab: among("tab", ["world", "traffic", "problems"]),
    client: parts.get("client") ?? "",
    entity: parts.get("entity") ?? "",
    q: parts.get("q") ?? "",
    by: among("by", ["component", "field", "call", "client"]),
    y: among("y", ["up", "down"]),
  };
}

export const choice = read();

/** What the panels share: the clients as last heard of, and whether updates are held. */
export const shared = { clients: /** @type {Map<number, import("./api.js").Client>} */ (new Map()), isFrozen: false };

/** @type {{ keys: (keyof Choice)[], act: () => void }[]} */
const watchers = [];

/** Acts now, and whenever one of those parts changes. @param {(keyof Choice)[]} keys @param {() => void} act */
export function watch(keys, act) {
  watchers.push({ keys, act });
  act();
}

function follow() {
  const old = { ...choice };
  Object.assign(choice, read());
  for (const { keys, act } of watchers) if (keys.some((key) => old[key] !== choice[key])) act();
}
addEventListener("hashchange", follow);

/** @param {Partial<Choice>} change @returns {string} */
export function address(change) {
  const parts = Object.entries({ ...choice, ...change }).filter(
    ([key, value]) => value && !USUAL.includes(`${key}=${value}`),
  );
  return `#${new URLSearchParams(parts)}`.replaceAll("%3A", ":");
}

/** @param {Partial<Choice>} change @param {"pushState" | "replaceState"} [how] */
export function choose(change, how = "pushState") {
  history[how](null, "", address(change));
  follow();
}

/** Whether a tab should keep asking. @param {string} tab @returns {boolean} */
export function isLive(tab) {
  return choice.tab === tab && !document.hidden && !shared.isFrozen;
}

/** @param {number} id @returns {string} */
export function clientName(id) {
  const name = shared.clients.get(id)?.name;
  return name ? `client ${id} · ${name}` : `client ${id}`;
}

/** A link that views as a client, if it is still here. @param {number} id @returns {HTMLElement} */
export function clientLink(id, text = clientName(id)) {
  return shared.clients.has(id) ? h("a", { href: address({ client: String(id) }) }, text) : h("span", {}, text);
}

/** @param {string} id @returns {HTMLElement} */
export function entityLink(id) {
  return h("a.id", { href: address({ tab: "world", entity: id }) }, id);
}
