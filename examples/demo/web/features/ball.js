// Carry a ball: authority. While this client has it, it writes the ball's position and the server passes that on.

/** @import { Client, Feature } from "../types.js" */

import { tickOff } from "../hud.js";
import { ahead, distance, isSolid } from "../map.js";

const REACH = 1.8;
const ARM = 0.7;

/** @param {Client} client @returns {Feature} */
export function ball(client) {
  const balls = () => client.world.query("Ball", "Body");
  client.on("authorityGained", ({ entity }) => client.world.has(entity, "Ball") && tickOff("ball"));

  return {
    offer(here) {
      for (const [ball, , { position }] of balls()) {
        if (client.hasAuthority(ball)) return { words: "Drop the ball", take: () => client.releaseAuthority(ball) };
        if (distance(position, here) < REACH)
          return { words: "Take the ball", take: () => client.requestAuthority(ball) };
      }
      return undefined;
    },

    frame(here) {
      // The server can take the authority away at any time, so ask on each frame. A write without it would throw.
      for (const [ball] of balls().filter(([ball]) => client.hasAuthority(ball))) {
        const pawn = client.shown.get(client.pawn, "Body");
        const inFront = pawn ? ahead(pawn.position, pawn.facing, ARM) : here;
        client.world.set(ball, "Body", { position: isSolid(inFront) ? here : inFront });
      }
    },
  };
}
