// The keyboard and the pointer.

/** @import { Point } from "./types.js" */

import { toWorld } from "./draw/camera.js";
import { element } from "./hud.js";

const scene = element("scene", HTMLCanvasElement);

/** @type {Set<string>} */
const held = new Set();
/** @type {Point} */
let pointer = [innerWidth / 2 + 80, innerHeight / 2];
let isPressed = false;
/** A click that is shorter than a tick must still fire. */
let wasPressed = false;

/** @param {KeyboardEvent} event @returns {boolean} */
function isForGame({ target, ctrlKey, metaKey, altKey }) {
  return !(target instanceof HTMLInputElement && target.type === "text") && !ctrlKey && !metaKey && !altKey;
}

addEventListener("keydown", (event) => isForGame(event) && held.add(event.code));
addEventListener("keyup", (event) => held.delete(event.code));
addEventListener("blur", () => held.clear());
addEventListener("pointermove", (event) => {
  pointer = [event.clientX, event.clientY];
});
scene.addEventListener("pointerdown", (event) => {
  pointer = [event.clientX, event.clientY];
  if (event.button === 0) [isPressed, wasPressed] = [true, true];
});
addEventListener("pointerup", () => {
  isPressed = false;
});

/** @param {string} code A key by its place on the keyboard. @param {() => void} action */
export function onKey(code, action) {
  addEventListener("keydown", (event) => {
    if (event.code !== code || event.repeat || !isForGame(event)) return;
    event.preventDefault();
    action();
  });
}

/** @returns {Point} */
export function direction() {
  const any = (/** @type {string[]} */ ...codes) => Number(codes.some((code) => held.has(code)));
  return [any("KeyD", "ArrowRight") - any("KeyA", "ArrowLeft"), any("KeyS", "ArrowDown") - any("KeyW", "ArrowUp")];
}

/** The place on the island that the pointer is over. @returns {Point} */
export function pointed() {
  return toWorld(pointer);
}

/** Whether the button has been down since this was last asked. @returns {boolean} */
export function takeFire() {
  const fires = wasPressed || isPressed;
  wasPressed = false;
  return fires;
}
