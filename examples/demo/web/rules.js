// The twin of the server's step function: `step.rs`, with `walk.rs`, `drive` and `pull_trigger`.
//
// It uses nothing but the world and the input, and does its sums in the same order, so both sides get the same bits.

/** @import { Controls, EntityId, Point, Step, World } from "./types.js" */

import { isSolid } from "./map.js";

const SPEED = 5;
const HALF_WIDTH = 0.305;
const [TOP_SPEED, GRIP, BOUNCE] = [11, 0.1, -0.3];
const COOLDOWN_TICKS = 8;

/** @param {World} world @param {Step} now @param {Controls} controls @returns {{ hasFired: boolean }} */
export function step(world, now, controls) {
  const { pawn } = now;
  if (pawn === null) return { hasFired: false };
  if (world.has(pawn, "Cart")) {
    drive(world, now, pawn, controls);
    return { hasFired: false };
  }
  walk(world, now, pawn, controls);
  return { hasFired: pullTrigger(world, now, pawn, controls) };
}

/** @param {World} world @param {Step} now @param {EntityId} pawn @param {Controls} controls */
function walk(world, now, pawn, controls) {
  const body = world.get(pawn, "Body");
  if (!body) return;
  const [x, y] = heading(controls);
  slide(world, now, body.position, [x * SPEED, y * SPEED]);
  if (!now.isMissing) body.facing = controls.aim;
  world.set(pawn, "Body", body);
}

/** @param {World} world @param {Step} now @param {EntityId} pawn @param {Controls} controls */
function drive(world, now, pawn, controls) {
  const [body, old] = [world.get(pawn, "Body"), world.get(pawn, "Cart")?.velocity];
  if (!body || !old) return;
  const [x, y] = heading(controls).map((part, axis) => old[axis] + (part * TOP_SPEED - old[axis]) * GRIP);
  if (x * x + y * y > 1) body.facing = Math.atan2(y, x);
  const [stopsX, stopsY] = slide(world, now, body.position, [x, y]);
  world.set(pawn, "Body", body);
  world.set(pawn, "Cart", { velocity: [stopsX ? x * BOUNCE : x, stopsY ? y * BOUNCE : y] });
}

/** @param {World} world @param {Step} now @param {EntityId} pawn @param {Controls} controls @returns {boolean} */
function pullTrigger(world, now, pawn, controls) {
  const gun = world.get(pawn, "Gun");
  if (!gun) return false;
  const fires = controls.fire && !now.isMissing && gun.cooldown === 0;
  world.set(pawn, "Gun", { cooldown: fires ? COOLDOWN_TICKS : Math.max(gun.cooldown - 1, 0) });
  return fires;
}

/** @param {Controls} controls @returns {Point} */
function heading({ direction: [x, y] }) {
  const length = Math.max(Math.sqrt(x * x + y * y), 1);
  return [x / length, y / length];
}

/**
 * Moves `position` for one tick.
 * @param {World} world @param {Step} now @param {Point} position @param {Point} velocity
 * @returns {boolean[]} Which axes were blocked.
 */
function slide(world, now, position, velocity) {
  const doors = world.query("Door", "Body").flatMap(([, door, body]) => (door.is_open ? [] : [body.position]));
  /** @param {number} x @param {number} y */
  const stops = (x, y) => isSolid([x, y]) || doors.some((at) => Math.abs(x - at[0]) < 1 && Math.abs(y - at[1]) < 0.5);

  return [0, 1].map((axis) => {
    const next = position.with(axis, position[axis] + velocity[axis] * now.seconds);
    const [across, down] = next.map((part) => [part - HALF_WIDTH, part + HALF_WIDTH]);
    const isBlocked = across.some((x) => down.some((y) => stops(x, y)));
    if (!isBlocked) position[axis] = next[axis];
    return isBlocked;
  });
}
