// The whole island, with a dot for each entity that this client has.

/** @import { Client } from "../types.js" */

import { element } from "../hud.js";
import { rows } from "../map.js";
import { camera, VIEW_RADIUS } from "./camera.js";
import { blank, disc, ring } from "./pen.js";
import { paintTerrain } from "./terrain.js";

const WIDTH = 216;

export class Minimap {
  #canvas = element("minimap", HTMLCanvasElement);
  #scale = (WIDTH * devicePixelRatio) / rows[0].length;
  #terrain = paintTerrain(this.#scale);

  /** @param {Client} client */
  draw(client) {
    const pen = blank(this.#canvas, this.#terrain.width, this.#terrain.height);
    pen.drawImage(this.#terrain, 0, 0);
    pen.scale(this.#scale, this.#scale);

    pen.fillStyle = "#0b1420a0";
    pen.rect(0, 0, rows[0].length, rows.length);
    pen.arc(camera.x, camera.y, VIEW_RADIUS, 0, 2 * Math.PI);
    pen.fill("evenodd");
    ring(pen, "#ffffff90", camera.x, camera.y, VIEW_RADIUS, 0.3);

    for (const [entity, { position }] of client.shown.query("Body")) {
      const hue = client.shown.get(entity, "Player")?.hue;
      disc(pen, "#1b2330", ...position, hue === undefined ? 0.75 : 1.2);
      disc(pen, hue === undefined ? "#ffffff" : `hsl(${hue} 80% 62%)`, ...position, hue === undefined ? 0.45 : 0.9);
    }
  }
}
