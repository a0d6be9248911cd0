// What both lands are painted with.

/** @import { Point } from "../types.js" */
/** @import { Pen } from "./pen.js" */

import { find, tile } from "../map.js";
import { line } from "./pen.js";

/** A number from 0 to 1 that looks random, and is always the same for a place. @param {number} x @param {number} y */
export function noise(x, y) {
  return Math.abs(Math.sin(x * 127.1 + y * 311.7) * 43758.5453) % 1;
}

/** Covers some tiles with a rounded shape, by joining each to its neighbours. @param {Pen} pen @param {string} tiles @param {string} colour @param {number} width */
export function blob(pen, tiles, colour, width) {
  for (const [x, y] of find(tiles)) {
    /** @type {Point[]} */
    const around = [
      [x + 1, y],
      [x + 1, y + 1],
      [x, y + 1],
      [x - 1, y + 1],
    ];
    const corners = around.filter((next) => tiles.includes(tile(next))).flat();
    line(pen, colour, width, [x, y, ...corners, x + 0.001, y]);
  }
}
