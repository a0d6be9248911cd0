// Draws a frame.
//
// It reads `client.shown` and not `client.world`: others are then interpolated, and corrections to the pawn smoothed.

/** @import { Client, EntityId, Point } from "../types.js" */
/** @import { Pen } from "./pen.js" */

import { element } from "../hud.js";
import { find, land, rows } from "../map.js";
import { camera, lookAt } from "./camera.js";
import { drawEffects } from "./effects.js";
import { drawDark, drawFog } from "./light.js";
import { Minimap } from "./minimap.js";
import { blank, label } from "./pen.js";
import * as sprites from "./sprites.js";
import { backdrop, paintTerrain } from "./terrain.js";

/** Beyond this many pixels for each tile, the terrain's canvas would be larger than some browsers allow. */
const FINEST = 64;
/** How long a door takes to slide, in seconds. */
const DOOR_TIME = 0.2;
/** Each land's portal has the colours of the other. */
const PORTALS = {
  Island: { words: "To the cave", light: "190 130 255", deep: "#1d1238" },
  Cave: { words: "To the island", light: "255 240 180", deep: "#4aa8d8" },
};

export class Scene {
  #client;
  #canvas = element("scene", HTMLCanvasElement);
  #showsGhost = element("ghost", HTMLInputElement);
  #minimap = new Minimap();
  #terrain = { rows, scale: 0, picture: document.createElement("canvas"), portals: find("P") };
  /** @type {Map<EntityId, number>} How far each door has slid. */
  #openings = new Map();
  #seconds = 0;

  /** @param {Client} client */
  constructor(client) {
    this.#client = client;
  }

  draw() {
    const client = this.#client;
    const own = client.shown.get(client.pawn, "Body");
    if (!own || rows.length === 0) return;
    lookAt(own.position);

    const pen = this.#drawTerrain();
    this.#drawPortals(pen);
    this.#slideDoors();
    // A driver is drawn where its cart is. Its own position comes from the server, and so lags behind a predicted cart.
    const drivers = new Map(client.shown.query("Cart", "Body").map(([, { driver }, body]) => [driver, body]));
    const things = client.shown.query("Body").map(([entity, body]) => ({ entity, ...(drivers.get(entity) ?? body) }));
    const depth = (/** @type {(typeof things)[0]} */ thing) =>
      thing.position[1] + (drivers.has(thing.entity) ? 0.01 : 0);

    if (this.#showsGhost.checked) this.#drawGhost(pen);
    for (const { entity, position, facing } of things.sort((a, b) => depth(a) - depth(b))) {
      pen.save();
      pen.translate(...position);
      this.#drawThing(pen, entity, position, facing);
      pen.restore();
    }
    drawDark(pen, client);
    for (const { entity, position } of things) {
      const player = client.shown.get(entity, "Player");
      if (player) label(pen, player.is_away ? `${player.name} (away)` : player.name, position[0], position[1] - 0.85);
    }
    drawEffects(pen, client);
    drawFog(pen);
    this.#minimap.draw(client);
  }

  /** @returns {Pen} One whose unit is a tile. */
  #drawTerrain() {
    const pen = blank(this.#canvas, innerWidth * devicePixelRatio, innerHeight * devicePixelRatio);
    const { width, height } = this.#canvas;
    const scale = camera.scale * devicePixelRatio;
    const fineness = Math.min(scale, FINEST);
    if (this.#terrain.scale !== fineness || this.#terrain.rows !== rows) {
      this.#terrain = { rows, scale: fineness, picture: paintTerrain(fineness), portals: find("P") };
    }

    pen.fillStyle = backdrop();
    pen.fillRect(0, 0, width, height);
    // Whole pixels keep the terrain sharp.
    pen.translate(Math.round(width / 2 - camera.x * scale), Math.round(height / 2 - camera.y * scale));
    const { picture } = this.#terrain;
    pen.drawImage(picture, 0, 0, (picture.width * scale) / fineness, (picture.height * scale) / fineness);
    pen.scale(scale, scale);
    return pen;
  }

  /** @param {Pen} pen */
  #drawPortals(pen) {
    for (const position of this.#terrain.portals) {
      pen.save();
      pen.translate(...position);
      sprites.portal(pen, PORTALS[land], this.#seconds);
      label(pen, PORTALS[land].words, 0, 1.6);
      pen.restore();
    }
  }

  #slideDoors() {
    const seconds = performance.now() / 1000;
    const stride = (seconds - this.#seconds) / DOOR_TIME;
    this.#seconds = seconds;
    for (const [entity, door] of this.#client.shown.query("Door")) {
      const opening = (this.#openings.get(entity) ?? Number(door.is_open)) + (door.is_open ? stride : -stride);
      this.#openings.set(entity, Math.min(Math.max(opening, 0), 1));
    }
  }

  /** The pawn as the server last sent it, beneath the prediction. @param {Pen} pen */
  #drawGhost(pen) {
    const body = this.#client.world.replicated(this.#client.pawn, "Body");
    if (!body) return;
    pen.save();
    pen.translate(...body.position);
    sprites.ghost(pen);
    pen.restore();
  }

  /** @param {Pen} pen @param {EntityId} entity @param {Point} position @param {number} facing */
  #drawThing(pen, entity, [x, y], facing) {
    const { shown, world } = this.#client;
    const [player, gem, marker] = [shown.get(entity, "Player"), shown.get(entity, "Gem"), shown.get(entity, "Marker")];
    // A marker is faint until the server has accepted it.
    if (player?.is_away || (marker && world.confirmedTick(entity) === null)) pen.globalAlpha = 0.5;
    if (player) sprites.player(pen, player.hue, facing);
    else if (gem) sprites.gem(pen, sprites.STONES[gem.stone], this.#seconds + x);
    else if (marker) sprites.marker(pen, marker.hue, this.#seconds + x);
    else if (shown.has(entity, "Cart")) sprites.cart(pen, facing);
    else if (shown.has(entity, "Door")) sprites.door(pen, this.#openings.get(entity) ?? 0);
    else if (shown.has(entity, "Ball")) sprites.ball(pen, 2 * (x + y));
    else if (world.prefab(entity) === "target") sprites.target(pen);
  }
}
