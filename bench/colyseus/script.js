// Reads the motion that `bench/src/scene/script.rs` writes, which gives the layout.

import { readFileSync } from "node:fs";

/** x, y, z and yaw. */
export const POSE = 4;
export const HEALTH = 100;

/**
 * @typedef {object} Frame
 * @property {Int32Array} poses Each mover's.
 * @property {Int32Array} crossings A client, an entity, and 1 if it has come into that client's radius or 0 if it has left.
 */

/** @typedef {ReturnType<typeof readScript>} Script */

/** @param {string} path */
export function readScript(path) {
  const file = readFileSync(path);
  const words = new Int32Array(file.buffer, file.byteOffset, file.length / 4);
  let at = 0;
  /** @param {number} count */
  const take = (count) => {
    at += count;
    return words.subarray(at - count, at);
  };
  const [clients, entities, moving, reach, hasRadius, warmUp] = take(6);
  const [movers, poses] = [take(moving), take(entities * POSE)];
  /** @type {Frame[]} */
  const frames = [];
  while (at < words.length) frames.push({ poses: take(moving * POSE), crossings: take(take(1)[0] * 3) });
  // Nothing moves in the first frame, on which the clients connect.
  return {
    clients,
    entities,
    reach,
    hasRadius: hasRadius === 1,
    warmUp,
    movers,
    poses,
    first: frames[0],
    frames: frames.slice(1),
  };
}

/**
 * Every entity's last pose, and the entities that each client must then hold.
 * @param {Script} script
 */
export function outcome(script) {
  const poses = script.poses.slice();
  const last = script.frames.at(-1) ?? script.first;
  script.movers.forEach((entity, mover) => {
    poses.set(last.poses.subarray(mover * POSE, (mover + 1) * POSE), entity * POSE);
  });
  const everything = new Set(Array(script.hasRadius ? 0 : script.entities).keys());
  const sights = Array.from({ length: script.clients }, () => (script.hasRadius ? new Set() : everything));
  for (const { crossings } of [script.first, ...script.frames]) {
    for (let at = 0; at < crossings.length; at += 3) {
      sights[crossings[at]][crossings[at + 2] ? "add" : "delete"](crossings[at + 1]);
    }
  }
  return { poses, sights };
}
