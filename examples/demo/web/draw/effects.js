// What shows for a moment and is no entity: shots, hits and speech.

/** @import { Client, EntityId, Point } from "../types.js" */
/** @import { Pen } from "./pen.js" */

import { label, line, ring } from "./pen.js";

/** A hidden tab hears of effects and draws none. */
const MOST = 64;
const LONGEST_SPEECH = 44;

/** @typedef {(pen: Pen, age: number, client: Client) => void} Paint Its age goes from 0 to 1. */
/** @type {{ key: string | undefined, start: number, length: number, paint: Paint }[]} */
let effects = [];

/** @param {number} length In milliseconds. @param {Paint} paint @param {string} [key] It replaces any with that key. */
function add(length, paint, key) {
  effects = effects.filter((effect) => !key || effect.key !== key).slice(-MOST);
  effects.push({ key, start: performance.now(), length, paint });
}

/** @param {Point} from @param {Point} to */
export function addTracer(from, to) {
  add(220, (pen, age) => line(pen, `rgb(255 243 176 / ${1 - age})`, 0.12 - 0.08 * age, [...from, ...to]));
}

/** @param {Point} at */
export function addBurst([x, y]) {
  add(600, (pen, age) => {
    ring(pen, `rgb(255 209 102 / ${1 - age})`, x, y, 0.5 + 0.7 * age, 0.14);
    label(pen, "+1", x, y - 0.6 - 0.7 * age, "#2a2000", "#ffd166");
  });
}

/** @param {EntityId} speaker @param {string} text */
export function addSpeech(speaker, text) {
  const letters = [...text];
  const words = letters.length > LONGEST_SPEECH ? `${letters.slice(0, LONGEST_SPEECH).join("")}…` : text;
  /** @type {Paint} */
  const paint = (pen, _, client) => {
    const ridden = client.shown.query("Cart").find(([, cart]) => cart.driver === speaker)?.[0];
    const at = client.shown.get(ridden ?? speaker, "Body")?.position;
    if (at) label(pen, words, at[0], at[1] - 1.45, "#1b2330", "#ffffff");
  };
  add(5000, paint, speaker);
}

/** @param {Pen} pen @param {Client} client */
export function drawEffects(pen, client) {
  const now = performance.now();
  effects = effects.filter(({ start, length }) => now - start < length);
  for (const { start, length, paint } of effects) paint(pen, (now - start) / length, client);
}
