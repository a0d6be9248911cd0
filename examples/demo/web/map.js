// The tiles of the land where the player is. Each server sends them once, as a component; `../src/map.rs` says what each letter is.

/** @import { Point, Schema, World } from "./types.js" */

/** @type {string[]} */
export let rows = [];
/** @type {Schema["components"]["Signpost"]["land"]} */
export let land = "Island";

/** @param {World} world */
export function loadMap(world) {
  for (const [, map] of world.query("Map")) rows = map.rows;
  for (const [, signpost] of world.query("Signpost")) land = signpost.land;
}

/** Beyond the map there is water. @param {Point} point @returns {string} */
export function tile([x, y]) {
  return rows[Math.floor(y)]?.[Math.floor(x)] ?? "~";
}

/** @param {Point} point @returns {boolean} */
export function isSolid(point) {
  return "~O#TXRK".includes(tile(point));
}

/** The middle of each tile that is one of these. @param {string} tiles @returns {Point[]} */
export function find(tiles) {
  return rows.flatMap((row, y) =>
    [...row].flatMap((letter, x) => (tiles.includes(letter) ? [/** @type {Point} */ ([x + 0.5, y + 0.5])] : [])),
  );
}

/** @param {Point} a @param {Point} b @returns {number} */
export function distance(a, b) {
  return Math.hypot(a[0] - b[0], a[1] - b[1]);
}

/** @param {Point} from @param {number} angle @param {number} length @returns {Point} */
export function ahead([x, y], angle, length) {
  return [x + Math.cos(angle) * length, y + Math.sin(angle) * length];
}
