// A real Colyseus decoder, and the check that ends every run.

import { Reflection } from "@colyseus/schema";
import { HEALTH, POSE } from "./script.js";

export class Watcher {
  /** @type {import("@colyseus/schema").Decoder<any> | undefined} */
  #decoder;

  /** @param {Uint8Array} bytes The first are the schema. */
  receive(bytes) {
    if (this.#decoder) this.#decoder.decode(bytes);
    else this.#decoder = Reflection.decode(bytes);
  }

  /**
   * Throws unless it holds exactly these entities, at these poses.
   * @param {number} client
   * @param {ReturnType<typeof import("./script.js").outcome>} outcome
   */
  check(client, { poses, sights }) {
    const held = [...(this.#decoder?.state.entities.entries() ?? [])];
    if (held.length !== sights[client].size) {
      throw new Error(`client ${client} holds ${held.length} entities, but may see ${sights[client].size}`);
    }
    for (const [key, { x, y, z, yaw, health }] of held) {
      const entity = Number(key);
      const [found, right] = [
        [x, y, z, yaw, health],
        [...poses.subarray(entity * POSE, (entity + 1) * POSE), HEALTH],
      ];
      if (!sights[client].has(entity) || found.some((value, field) => value !== right[field])) {
        throw new Error(`for entity ${entity} client ${client} holds ${found}, not ${right}, or may not see it`);
      }
    }
  }
}
