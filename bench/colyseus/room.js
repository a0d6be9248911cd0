// Colyseus's serializer at its best: one flat schema of the smallest integers that fit, and a buffer that never grows.

import { Encoder, Reflection, StateView, schema, t } from "@colyseus/schema";
import { HEALTH, POSE } from "./script.js";

/** @typedef {(client: number, bytes: Uint8Array) => void} Send */

export class Room {
  /**
   * @param {import("./script.js").Script} script
   * @param {boolean} hasViews A view for each client, in place of one patch for all.
   */
  constructor(script, hasViews) {
    const across = script.reach < 2 ** 15 ? t.int16 : t.int32;
    const Entity = schema({ x: across(), y: across(), z: t.int16(), yaw: t.uint16(), health: t.uint8() }, "Entity");
    this.script = script;
    this.entities = Array.from({ length: script.entities }, (_, entity) => {
      const [x, y, z, yaw] = script.poses.subarray(entity * POSE);
      return new Entity({ x, y, z, yaw, health: HEALTH });
    });
    Encoder.BUFFER_SIZE = 4096 + 48 * script.entities;
    this.encoder = new Encoder(hasViews ? this.#keyed(Entity) : this.#listed(Entity));
    this.encoder.discardChanges();
    this.hasViews = hasViews;
    /** @type {StateView[]} */
    this.views = [];
  }

  /** @param {any} Entity */
  #listed(Entity) {
    const state = new (schema({ entities: t.array(Entity) }, "State"))();
    for (const entity of this.entities) state.entities.push(entity);
    return state;
  }

  /**
   * A client that sees some entities needs their keys.
   * @param {any} Entity
   */
  #keyed(Entity) {
    const state = new (schema({ entities: t.map(Entity).view() }, "State"))();
    for (const [key, entity] of this.entities.entries()) state.entities.set(String(key), entity);
    return state;
  }

  /**
   * Every client joins. Each is sent the schema, and then the state.
   * @param {Send} send
   */
  connect(send) {
    const { encoder, script } = this;
    const handshake = Reflection.encode(encoder);
    const shared = { offset: 0 };
    const whole = encoder.encodeAll(shared);
    for (let client = 0; client < script.clients; client++) {
      send(client, handshake);
      send(client, whole);
    }
    if (!this.hasViews) return;
    this.views = Array.from({ length: script.clients }, () => new StateView());
    for (const view of script.hasRadius ? [] : this.views) {
      for (const entity of this.entities) view.add(entity);
    }
    this.tick(script.first, send);
  }

  /**
   * @param {import("./script.js").Frame} frame
   * @param {Send} send
   */
  tick({ poses, crossings }, send) {
    const { encoder, entities, views, script } = this;
    for (let mover = 0, at = 0; at < poses.length; mover++, at += POSE) {
      const entity = entities[script.movers[mover]];
      entity.x = poses[at];
      entity.y = poses[at + 1];
      entity.z = poses[at + 2];
      entity.yaw = poses[at + 3];
    }
    for (let at = 0; at < crossings.length; at += 3) {
      if (crossings[at + 2]) views[crossings[at]].add(entities[crossings[at + 1]]);
      else views[crossings[at]].remove(entities[crossings[at + 1]]);
    }
    if (!encoder.hasChanges && !views.some((view) => view.changes.size > 0)) return;
    const cursor = { offset: 0 };
    const patch = encoder.encode(cursor);
    const shared = cursor.offset;
    for (let client = 0; client < script.clients; client++) {
      cursor.offset = shared;
      send(client, this.hasViews ? encoder.encodeView(views[client], shared, cursor) : patch);
    }
    encoder.discardChanges();
  }
}
