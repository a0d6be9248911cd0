// Between the island's tiles and the window's pixels.

/** @import { Point } from "../types.js" */

/** How far the server lets a player see, in tiles. */
export const VIEW_RADIUS = 13;

/** `scale` is pixels for each tile. */
export const camera = { x: 0, y: 0, scale: 40 };

/** @param {Point} point */
export function lookAt([x, y]) {
  Object.assign(camera, { x, y, scale: Math.round(Math.max(innerWidth / 36, innerHeight / 22, 20)) });
}

/** @param {Point} pixel @returns {Point} */
export function toWorld([x, y]) {
  return [camera.x + (x - innerWidth / 2) / camera.scale, camera.y + (y - innerHeight / 2) / camera.scale];
}
