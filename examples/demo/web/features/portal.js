// Go down to the cave: handover. The client follows its player to the other server by itself, and keeps its listeners
// and its prediction. The page only has to expect another map.

/** @import { Client, Feature } from "../types.js" */

import { element, setText, showRefusal, tickOff } from "../hud.js";
import { land, loadMap } from "../map.js";

/** @param {Client} client @returns {Feature} */
export function portal(client) {
  const veil = element("veil", HTMLElement);
  const arrive = () => {
    loadMap(client.world);
    setText("land", land.toLowerCase());
    if (land === "Cave") tickOff("portal");
    veil.classList.remove("drawn");
  };

  // Every entity has disappeared by now. The pawn and the bag will appear again, under the ids that they had.
  client.on("moving", () => veil.classList.add("drawn"));
  client.on("loaded", arrive);
  client.handle("Barred", ({ why }) => showRefusal({ reason: why, message: why }));
  arrive();
  return {};
}
