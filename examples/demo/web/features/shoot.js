// Shoot: lag compensation. Aim at what you see, at any delay: the server judges the shot against this very picture.

/** @import { Client, EntityId, Feature, Point } from "../types.js" */

import { addBurst, addTracer } from "../draw/effects.js";
import { tickOff } from "../hud.js";
import { ahead, distance, tile } from "../map.js";

const [RANGE, STRIDE, TARGET_RADIUS] = [12, 0.1, 0.5];

/** @param {Client} client @returns {Feature} */
export function shoot(client) {
  client.handle("Shot", ({ end, target }, { entity: shooter }) => {
    const [from, hit] = [shooter, target].map((entity) => client.shown.get(entity, "Body")?.position);
    // The player's own shot was drawn when it was predicted. Only the server can say that it hit.
    if (from && !client.owns(shooter)) addTracer(from, end);
    if (hit) addBurst(hit);
    if (target && client.owns(shooter)) tickOff("shoot");
  });
  return {};
}

/**
 * Has the server rewind the target to exactly where it is drawn, even if a packet was lost.
 * @param {Client} client @param {Point} from @param {number} aim
 */
export function aimAtTarget(client, from, aim) {
  const { target } = trace(client, from, aim);
  if (target) client.aimAt(target);
}

/** @param {Client} client @param {number} aim */
export function showOwnShot(client, aim) {
  const from = client.world.get(client.pawn, "Body")?.position;
  if (from) addTracer(from, trace(client, from, aim).end);
}

/** @param {Client} client @param {Point} from @param {number} aim @returns {{ end: Point, target?: EntityId }} */
function trace(client, from, aim) {
  const targets = client.shown.query("Body").filter(([entity]) => client.world.prefab(entity) === "target");
  let end = from;
  while (distance(from, end) < RANGE && !"#TRK".includes(tile(end))) {
    end = ahead(end, aim, STRIDE);
    const hit = targets.find(([, { position }]) => distance(position, end) < TARGET_RADIUS);
    if (hit) return { end, target: hit[0] };
  }
  return { end };
}
