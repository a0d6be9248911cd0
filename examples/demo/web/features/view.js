// Roam a map that is larger than your view: visibility by distance.
//
// The page does nothing for it. The small map shows every entity that this client has, and none is far away.

/** @import { Client, Feature, Point } from "../types.js" */

import { VIEW_RADIUS } from "../draw/camera.js";
import { setText, tickOff } from "../hud.js";
import { distance, find, land } from "../map.js";

/** @param {Client} client @returns {Feature} */
export function view(client) {
  /** @type {Point | undefined} */
  let square;
  return {
    frame(here) {
      setText("census", `You are sent ${client.world.entities().length} entities.`);
      if (land !== "Island") return;
      square ??= find("S")[0];
      if (square && distance(here, square) > VIEW_RADIUS) tickOff("view");
    },
  };
}
