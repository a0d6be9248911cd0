// The controls of a server that plays a recording.

import { fetchBytes } from "./api.js";
import { find, h, update } from "./dom.js";
import { count } from "./format.js";

const SPEEDS = [0.1, 0.25, 0.5, 1, 2, 4, 8, 16];

const bar = find("#playback", HTMLElement);
const play = find("#play", HTMLElement);
const seek = find("#seek", HTMLInputElement);
const speed = find("#speed", HTMLSelectElement);
const place = find("#place", HTMLElement);

let isPaused = false;
let isDragging = false;
let afterCommand = () => {};
/** Commands go one at a time, so that they keep their order. @type {Record<string, string>[]} */
const waiting = [];

/** @returns {boolean} */
export function isPlayback() {
  return !bar.hidden;
}

/** @param {() => void} act */
export function onCommand(act) {
  afterCommand = act;
}

/** @param {import("./api.js").Status} status */
export function showPlayback({ playback, tickRate }) {
  bar.hidden = playback === null;
  if (playback === null) return;
  const { first, last, tick } = playback;
  const time = (/** @type {number} */ at) => {
    const seconds = Math.floor((at - first) / tickRate);
    return `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
  };
  place.textContent = `${time(tick)} / ${time(last)} · tick ${count(tick)}`;
  if (waiting.length > 0) return;
  isPaused = playback.isPaused;
  play.textContent = isPaused ? "Play" : "Pause";
  if (!isDragging) Object.assign(seek, { min: first, max: last, value: tick });
  const speeds = [...new Set([...SPEEDS, playback.speed])].sort((a, b) => a - b);
  const options = speeds.map((times) => h("option", { value: String(times) }, `${times}×`));
  update(speed, options);
  if (speed.value !== String(playback.speed)) speed.value = String(playback.speed);
}

/** @param {Record<string, string>} command */
async function send(command) {
  if (waiting.length > 1 && waiting.at(-1)?.do === command.do) waiting.pop();
  if (waiting.push(command) > 1) return;
  for (let next = waiting[0]; next; next = waiting[0]) {
    await fetchBytes("playback", next, "POST").catch((/** @type {Error} */ error) => {
      place.textContent = error.message;
    });
    waiting.shift();
  }
  afterCommand();
}

play.addEventListener("click", () => send({ do: isPaused ? "play" : "pause" }));
speed.addEventListener("change", () => send({ do: "speed", to: speed.value }));
seek.addEventListener("input", () => send({ do: "seek", to: seek.value }));
for (const type of ["pointerdown", "pointerup", "pointercancel"]) {
  seek.addEventListener(type, () => {
    isDragging = type === "pointerdown";
  });
}
