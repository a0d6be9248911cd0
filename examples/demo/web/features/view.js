// Roam a map that is larger than your view: visibility by distance.
//
// The page does nothing for it. The small map shows every entity that this client has, and none is far away.

/** @import { Client, Feature } from "../types.js" */

import { VIEW_RADIUS } from "../draw/camera.js";
import { setText, tickOff } from "../hud.js";
import { distance, find } from "../map.js";

/** @param {Client} client @returns {Feature} */
export function view(client) {
  const [square] = find("S");
  return {
    frame(here) {
      setText("census", `You are sent ${client.world.entities().length} entities.`);
      if (distance(here, square) > VIEW_RADIUS) tickOff("view");
    },
  };
}
