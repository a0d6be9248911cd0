// The whole land, with a dot for each entity that this client has.

/** @import { Client, Point } from "../types.js" */

import { element } from "../hud.js";
import { find, rows } from "../map.js";
import { camera, VIEW_RADIUS } from "./camera.js";
import { blank, disc, ring } from "./pen.js";
import { paintTerrain } from "./terrain.js";

const WIDTH = 216;

export class Minimap {
  #canvas = element("minimap", HTMLCanvasElement);
  /** @type {{ rows: string[], picture: HTMLCanvasElement, portals: Point[] } | undefined} */
  #terrain;

  /** @param {Client} client */
  draw(client) {
    const scale = (WIDTH * devicePixelRatio) / rows[0].length;
    if (this.#terrain?.rows !== rows) this.#terrain = { rows, picture: paintTerrain(scale), portals: find("P") };
    const { picture, portals } = this.#terrain;
    const pen = blank(this.#canvas, picture.width, picture.height);
    pen.drawImage(picture, 0, 0);
    pen.scale(scale, scale);

    pen.fillStyle = "#0b1420a0";
    pen.rect(0, 0, rows[0].length, rows.length);
    pen.arc(camera.x, camera.y, VIEW_RADIUS, 0, 2 * Math.PI);
    pen.fill("evenodd");
    ring(pen, "#ffffff90", camera.x, camera.y, VIEW_RADIUS, 0.3);
    for (const portal of portals) ring(pen, "#d9b8ff", ...portal, 1, 0.6);

    for (const [entity, { position }] of client.shown.query("Body")) {
      const hue = client.shown.get(entity, "Player")?.hue;
      disc(pen, "#1b2330", ...position, hue === undefined ? 0.75 : 1.2);
      disc(pen, hue === undefined ? "#ffffff" : `hsl(${hue} 80% 62%)`, ...position, hue === undefined ? 0.45 : 0.9);
    }
  }
}
