// Inputs and prediction: the page runs each tick itself, so a key shows on the same frame at any delay.

/** @import { Client, Feature } from "../types.js" */

import { direction, pointed, takeFire } from "../controls.js";
import { tickOff } from "../hud.js";
import { step } from "../rules.js";
import { aimAtTarget, showOwnShot } from "./shoot.js";

/** Tells a shot apart from any other effect of the same tick. */
const SHOT = 1;

/** @param {Client} client @returns {Feature} */
export function predict(client) {
  client.startPrediction({
    input: "Controls",
    // Boarding a cart changes the pawn, and the prediction goes with it.
    scope: "pawn",
    // The step never writes a name or a score, so a new one is no reason to roll back.
    follow: ["Player"],

    sample() {
      const [x, y] = client.world.get(client.pawn, "Body")?.position ?? [0, 0];
      const [toX, toY] = pointed();
      const controls = { direction: direction(), aim: Math.atan2(toY - y, toX - x), fire: takeFire() };
      if (controls.direction.some(Boolean)) tickOff("walk");
      if (controls.fire) aimAtTarget(client, [x, y], controls.aim);
      return controls;
    },

    step(world, now, controls) {
      const { hasFired } = step(world, now, controls);
      // A rollback runs this tick again, and `once` keeps the shot from being drawn twice.
      if (hasFired && now.once(SHOT)) showOwnShot(client, controls.aim);
    },
  });
  return {};
}
