// Night on the island, the dark of the cave, and the edge of the view.

/** @import { Client } from "../types.js" */
/** @import { Pen } from "./pen.js" */

import { land } from "../map.js";
import { camera, VIEW_RADIUS } from "./camera.js";

/** From 0 at night to 1 by day. @param {Client} client @returns {number} */
export function daylight(client) {
  const minute = client.world.query("Day")[0]?.[1].minute ?? 720;
  return Math.min(Math.max(0.8 - 2 * Math.cos((2 * Math.PI * minute) / 1440), 0), 1);
}

/** Darkens all but what is near the player. @param {Pen} pen @param {Client} client */
export function drawDark(pen, client) {
  const darkness = land === "Cave" ? 0.7 : 0.6 * (1 - daylight(client));
  if (darkness === 0) return;
  const { x, y } = camera;
  const lantern = pen.createRadialGradient(x, y, 2, x, y, VIEW_RADIUS);
  lantern.addColorStop(0, "rgb(10 8 32 / 0)");
  lantern.addColorStop(1, `rgb(10 8 32 / ${darkness})`);
  pen.fillStyle = lantern;
  pen.fillRect(x - 100, y - 100, 200, 200);
}

/** Dims what is beyond the view, where the client has no entities. @param {Pen} pen */
export function drawFog(pen) {
  const { x, y } = camera;
  for (const radius of [VIEW_RADIUS - 0.4, VIEW_RADIUS]) {
    pen.fillStyle = "#0b142050";
    pen.beginPath();
    pen.rect(x - 100, y - 100, 200, 200);
    pen.arc(x, y, radius, 0, 2 * Math.PI);
    pen.fill("evenodd");
  }
}
