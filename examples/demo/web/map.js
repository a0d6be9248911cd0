// The island's tiles. The server sends them once, as a component; `../src/map.rs` says what each letter is.

/** @import { Point, World } from "./types.js" */

/** @type {string[]} */
export let rows = [];

/** @param {World} world */
export function loadMap(world) {
  for (const [, map] of world.query("Map")) rows = map.rows;
}

/** Beyond the map there is water. @param {Point} point @returns {string} */
export function tile([x, y]) {
  return rows[Math.floor(y)]?.[Math.floor(x)] ?? "~";
}

/** @param {Point} point @returns {boolean} */
export function isSolid(point) {
  return "~O#TX".includes(tile(point));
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
