// Time, bytes and clients, for everyone or for the client that is viewed as.

import { fetchJson, repeat } from "./api.js";
import { Chart } from "./chart.js";
import { choice, choose, clientLink, clientName, entityLink, isLive, shared, watch } from "./choice.js";
import { find, h, press, swatch, update } from "./dom.js";
import { byteRate, count, GREY, millis, palette, percent, rounded } from "./format.js";

/**
 * @typedef {import("./api.js").History} History
 * @typedef {{ name: string, note: string, colour: string, values: number[], calls?: number[] }} Part
 */

/** The rest are summed in the chart, and left out of the table. */
const [MOST_BANDS, MOST_ROWS] = [10, 200];
const [BLUE, ORANGE, GREEN] = ["#5ab0ff", "#ffb454", "#5fd49a"];

/** @type {Record<string, string>} */
const OVERHEADS = {
  headers: "of packets and blocks",
  ids: "which entities follow",
  masks: "which fields follow",
  spawns: "entities coming into view",
  messages: "calls, schema and receipts",
};

const figure = (/** @type {string} */ id) => find(`#${id}`, HTMLElement);
const tickTime = new Chart(figure("tick-time"), { title: "Tick time", format: millis, least: 0.1 });
const bandwidth = new Chart(figure("bandwidth"), { title: "Bandwidth", format: byteRate, least: 100 });
const roundTrip = new Chart(figure("round-trip"), { title: "Round trip", format: millis, least: 10 });
const loss = new Chart(figure("loss"), { title: "Loss", format: percent, least: 0.01 });
const stack = new Chart(figure("stack"), { format: byteRate, least: 10, onPoint: showParts });

/** @type {Part[]} */
let parts = [];

const total = (/** @type {number[]} */ values) => values.reduce((sum, value) => sum + value, 0);

/** @param {number[][]} lines @param {number} seconds @returns {number[]} */
function add(lines, seconds) {
  return Array.from({ length: seconds }, (_, index) => total(lines.map((values) => values[index] ?? 0)));
}

/** @param {History} history @returns {Omit<Part, "colour">[]} */
function split({ lines, clients, tickRate }) {
  const of = (/** @type {string} */ sort) => lines.filter((line) => line.sort === sort);
  if (choice.by === "client") {
    return Object.entries(clients).map(([id, { sent }]) => ({ name: clientName(Number(id)), note: "", values: sent }));
  }
  if (choice.by === "call") {
    return Object.entries({ Sent: "sent", Received: "received" }).flatMap(([way, note]) =>
      of(`bytesOfCalls${way}`).map(({ name, values }) => {
        return { name, note, values, calls: of(`calls${way}`).find((line) => line.name === name)?.values ?? [] };
      }),
    );
  }
  /** @type {Map<string, number[]>} */
  const sums = new Map();
  for (const { component, name, values } of of("field")) {
    const key = choice.by === "field" ? `${component}.${name}` : component;
    sums.set(key, add([values, sums.get(key) ?? []], tickRate.length));
  }
  return [
    ...[...sums].map(([name, values]) => ({ name, note: "", values })),
    ...of("overhead").map(({ name, values }) => ({ name, note: OVERHEADS[name] ?? "", values })),
  ];
}

function showParts() {
  const [all, isByCall] = [total(parts.map((part) => total(part.values))), choice.by === "call"];
  const titles = [stack.ago ? `${stack.ago} s ago` : "Now", "Mean", isByCall ? "Calls a second" : "Share"];
  const heads = titles.map((title) => h("th.number", {}, title));
  update(find("#parts thead", HTMLElement), [h("tr", {}, h("th"), ...heads)]);
  const rows = parts.slice(0, MOST_ROWS).map(({ name, note, colour, values, calls }) => {
    const last = calls ? rounded(total(calls) / values.length) : percent(total(values) / (all || 1));
    const numbers = [byteRate(stack.pick(values)), byteRate(total(values) / values.length), last];
    const title = h("td", {}, swatch(colour), h("span", {}, name), h("span.quiet", {}, ` ${note}`));
    return h("tr", {}, title, ...numbers.map((text) => h("td.number", {}, text)));
  });
  update(find("#parts tbody", HTMLElement), rows);
}

/** @param {History} history */
function showClients({ clients }) {
  const here = [...shared.clients.values()].filter(({ id }) => !choice.client || String(id) === choice.client);
  const rows = here.map((client) => {
    const numbers = [
      millis(client.roundTrip),
      percent(client.loss),
      byteRate(clients[client.id]?.sent.at(-1) ?? 0),
      byteRate(clients[client.id]?.received.at(-1) ?? 0),
      client.inputs > 0 ? percent(client.lateInputs / client.inputs) : "",
      count(client.callsDropped),
    ];
    const state = h(client.state === "playing" ? "span" : "span.tag.warn", {}, client.state);
    const words = [clientLink(client.id), client.user, state, client.pawn && entityLink(client.pawn)];
    return h("tr", {}, ...words.map((cell) => h("td", {}, cell)), ...numbers.map((text) => h("td.number", {}, text)));
  });
  update(find("#clients tbody", HTMLElement), rows);
}

/** @param {import("./api.js").Spread} spread @returns {import("./chart.js").Line[]} */
function meanAndWorst({ mean, worst }) {
  return [
    { name: "mean", colour: BLUE, values: mean },
    { name: "worst", colour: ORANGE, values: worst },
  ];
}

/** @param {History} history */
function show(history) {
  const [seconds, clients] = [history.tickRate.length, Object.values(history.clients)];
  const [sent, received] = [clients.map((client) => client.sent), clients.map((client) => client.received)];
  tickTime.show([...meanAndWorst(history.tickTime), { name: "inspector", colour: GREY, values: history.ownTime.mean }]);
  const rate = history.tickRate.at(-1);
  update(find("#tick-time h2", HTMLElement), [
    "Tick time",
    rate ? h("span.quiet", {}, ` at ${rounded(rate)} Hz`) : null,
  ]);
  bandwidth.show([
    { name: "sent", colour: BLUE, values: add(sent, seconds) },
    { name: "received", colour: GREEN, values: add(received, seconds) },
  ]);
  roundTrip.show(meanAndWorst(history.roundTrip).slice(0, choice.client ? 1 : 2));
  loss.show(meanAndWorst(history.loss).slice(0, choice.client ? 1 : 2));

  // Colours go by name, so that they stay put when two parts change places.
  const ranked = split(history).sort((a, b) => total(b.values) - total(a.values));
  const [colourOf, keys] = [palette(), ranked.slice(0, MOST_BANDS).map(({ name, note }) => name + note)];
  keys.toSorted().forEach(colourOf);
  parts = ranked.map((part, rank) => ({ ...part, colour: rank < MOST_BANDS ? colourOf(part.name + part.note) : GREY }));
  const rest = parts.slice(MOST_BANDS).map((part) => part.values);
  const others = rest.length > 0 ? [{ name: "others", colour: GREY, values: add(rest, seconds) }] : [];
  stack.show([...parts.slice(0, MOST_BANDS), ...others]);
  figure("breakdown-title").textContent = `Bytes of ${choice.client ? `client ${choice.client}` : "all clients"} by`;
  showParts();
  showClients(history);
}

const refresh = repeat({
  every: () => 1000,
  when: () => isLive("traffic"),
  ask: () => fetchJson("history", { client: choice.client }),
  show,
});
watch(["tab", "client", "by"], () => choice.tab === "traffic" && refresh());

for (const button of document.querySelectorAll("[data-by]")) {
  const by = button.getAttribute("data-by") ?? "";
  button.addEventListener("click", () => choose({ by }, "replaceState"));
  watch(["by"], () => press(button, choice.by === by));
}
