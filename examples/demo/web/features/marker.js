// Place a marker that the server may refuse: a request. Try the water, or the edge of the picture.

/** @import { Client, Feature } from "../types.js" */

import { onKey, pointed } from "../controls.js";
import { tickOff } from "../hud.js";

/** @param {Client} client @returns {Feature} */
export function marker(client) {
  onKey("KeyF", async () => {
    if (client.state !== "connected") return;
    const hue = client.world.query("Player").find(([avatar]) => client.owns(avatar))?.[1].hue;
    // It is drawn from this frame on, under the id that it will keep.
    const flag = client.world.spawn({ Body: { position: pointed() }, Marker: { hue } }, "marker");
    try {
      await client.replicate(flag);
      tickOff("marker");
    } catch {
      // It has disappeared, and `player.js` shows the server's reason.
    }
  });
  return {};
}
