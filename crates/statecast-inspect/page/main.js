// The header, and the one request that goes on whatever is shown, by which the server knows that a page is open.

import "./map.js";
import "./list.js";
import "./detail.js";
import "./traffic.js";
import "./problems.js";
import { fetchJson, repeat } from "./api.js";
import { choice, choose, clientName, shared, watch } from "./choice.js";
import { find, h, press, update } from "./dom.js";
import { count } from "./format.js";
import { isPlayback, onCommand, showPlayback } from "./playback.js";

const status = find("#status", HTMLElement);
const viewAs = find("#view-as", HTMLSelectElement);
const freeze = find("#freeze", HTMLElement);
const problemCount = find("#problem-count", HTMLElement);

/** @param {string} state */
function showState(state, text = state) {
  status.dataset.state = state;
  status.textContent = text;
}

function showClients() {
  const options = [...shared.clients.keys()].map((id) => h("option", { value: String(id) }, clientName(id)));
  update(viewAs, [h("option", { value: "server" }, "the server"), ...options]);
  const value = choice.client || "server";
  if (viewAs.value !== value) viewAs.value = value;
}

/** @param {import("./api.js").Status} now */
function show(now) {
  showState(shared.isFrozen ? "frozen" : "live");
  showPlayback(now);
  if (shared.isFrozen) return;
  shared.clients = new Map(now.clients.map((client) => [client.id, client]));
  if (choice.client && !shared.clients.has(Number(choice.client))) choose({ client: "" }, "replaceState");
  showClients();
  /** @param {string} name @param {string} value */
  const vital = (name, value) => h("div", {}, h("dt", {}, name), h("dd", {}, value));
  update(find("#vitals", HTMLElement), [
    vital("entities", count(now.entities)),
    vital("clients", count(now.clients.length)),
    vital("tick", count(now.tick)),
    now.level !== null && vital("level", now.level),
  ]);
  problemCount.textContent = count(now.problems);
  problemCount.hidden = now.problems === 0;
}

const refresh = repeat({
  every: () => (isPlayback() ? 200 : 1000),
  when: () => true,
  ask: () => fetchJson("status"),
  show,
  fail: ({ status, message }) => showState("down", status === 403 ? "the server has a new address" : message),
});
onCommand(refresh);
refresh();

viewAs.addEventListener("change", () => choose({ client: viewAs.value === "server" ? "" : viewAs.value }));
watch(["client"], showClients);

freeze.addEventListener("click", () => {
  shared.isFrozen = !shared.isFrozen;
  press(freeze, shared.isFrozen);
  refresh();
});

for (const button of document.querySelectorAll("[data-tab]")) {
  const tab = button.getAttribute("data-tab") ?? "";
  button.addEventListener("click", () => choose({ tab }));
  watch(["tab"], () => {
    press(button, choice.tab === tab);
    find(`#tab-${tab}`, HTMLElement).hidden = choice.tab !== tab;
  });
}
