// Draws a frame.
//
// It reads `client.shown` and not `client.world`: others are then interpolated, and corrections to the pawn smoothed.

/** @import { Client, EntityId, Point } from "../types.js" */
/** @import { Pen } from "./pen.js" */

import { element } from "../hud.js";
import { camera, lookAt, VIEW_RADIUS } from "./camera.js";
import { drawEffects } from "./effects.js";
import { Minimap } from "./minimap.js";
import { blank, label } from "./pen.js";
import * as sprites from "./sprites.js";
import { paintTerrain, SEA } from "./terrain.js";

/** Beyond this many pixels for each tile, the terrain's canvas would be larger than some browsers allow. */
const FINEST = 64;
/** How long a door takes to slide, in seconds. */
const DOOR_TIME = 0.2;

export class Scene {
  #client;
  #canvas = element("scene", HTMLCanvasElement);
  #showsGhost = element("ghost", HTMLInputElement);
  #minimap = new Minimap();
  #terrain = { scale: 0, picture: document.createElement("canvas") };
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
    if (!own) return;
    lookAt(own.position);

    const pen = this.#drawTerrain();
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
    if (this.#terrain.scale !== fineness) this.#terrain = { scale: fineness, picture: paintTerrain(fineness) };

    pen.fillStyle = SEA;
    pen.fillRect(0, 0, width, height);
    // Whole pixels keep the terrain sharp.
    pen.translate(Math.round(width / 2 - camera.x * scale), Math.round(height / 2 - camera.y * scale));
    const { picture } = this.#terrain;
    pen.drawImage(picture, 0, 0, (picture.width * scale) / fineness, (picture.height * scale) / fineness);
    pen.scale(scale, scale);
    return pen;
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

/** Dims what is beyond the view, where the client has no entities. @param {Pen} pen */
function drawFog(pen) {
  const { x, y } = camera;
  for (const radius of [VIEW_RADIUS - 0.4, VIEW_RADIUS]) {
    pen.fillStyle = "#0b142050";
    pen.beginPath();
    pen.rect(x - 100, y - 100, 200, 200);
    pen.arc(x, y, radius, 0, 2 * Math.PI);
    pen.fill("evenodd");
  }
}
