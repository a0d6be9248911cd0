// Open a door: a call through the controller.

/** @import { Client, Feature } from "../types.js" */

import { tickOff } from "../hud.js";
import { distance } from "../map.js";

/** Less than the server allows, since the page's pawn is a little ahead of the server's. */
const REACH = 2;

/** @param {Client} client @returns {Feature} */
export function door(client) {
  /** @type {string | undefined} */
  let asked;
  client.watch("Door", (event) => {
    if (event.type === "changed" && event.field === "is_open" && event.new && event.entity === asked) tickOff("door");
  });

  return {
    offer(here) {
      const doors = client.world.query("Door", "Body");
      const [door] = doors.find(([, { is_open }, body]) => !is_open && distance(body.position, here) < REACH) ?? [];
      if (!door) return undefined;
      const take = () => {
        // `client.callOn(door, ...)` would be dropped, since this client does not own the door.
        client.call("Open", { door });
        asked = door;
      };
      return { words: "Open the door", take };
    },
  };
}
