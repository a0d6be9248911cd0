// Tell the time underground: a published entity. The page cannot tell the cave's mirror from the island's own clock.

/** @import { Client, Feature } from "../types.js" */

import { daylight } from "../draw/light.js";
import { element, setText } from "../hud.js";

/** @param {Client} client @returns {Feature} */
export function day(client) {
  return {
    frame() {
      for (const [, { minute }] of client.world.query("Day")) {
        const parts = [Math.floor(minute / 60), minute % 60];
        setText("clock", parts.map((part) => String(part).padStart(2, "0")).join(":"));
        element("clock", HTMLElement).classList.toggle("night", daylight(client) < 0.5);
      }
    },
  };
}
