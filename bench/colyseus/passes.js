// The two passes of a workload without sockets. `docs/benchmarks.md` gives the method.

import { Room } from "./room.js";
import { outcome } from "./script.js";
import { Watcher } from "./watcher.js";

/** The process's CPU time, in microseconds. */
export function cpuTime() {
  const { user, system } = process.cpuUsage();
  return user + system;
}

/**
 * The figures of `Cost` in `bench/src/run/replay.rs`.
 * @param {number} micros
 * @param {number} residentBefore
 */
export function cost(micros, residentBefore) {
  const cpu = { secs: Math.floor(micros / 1e6), nanos: (micros % 1e6) * 1e3 };
  return { cpu, peak_bytes: Math.max(0, process.resourceUsage().maxRSS * 1024 - residentBefore) };
}

/**
 * Plays the script, and returns the bytes and the time of its timed part: the join, if nothing follows that.
 * @param {Room} room
 * @param {import("./room.js").Send} deliver
 */
function play(room, deliver) {
  const { frames, warmUp } = room.script;
  let [bytes, start] = [0, cpuTime()];
  /** @type {import("./room.js").Send} */
  const send = (client, sent) => {
    bytes += sent.length;
    deliver(client, sent);
  };
  room.connect(send);
  for (const [index, frame] of frames.entries()) {
    if (index === warmUp) [bytes, start] = [0, cpuTime()];
    room.tick(frame, send);
  }
  return { bytes, micros: cpuTime() - start };
}

/**
 * With one shared patch all clients are sent the same buffer, so one decoder stands for them.
 * @param {import("./script.js").Script} script
 * @param {boolean} hasViews
 */
export function record(script, hasViews) {
  const watchers = Array.from({ length: hasViews ? script.clients : 1 }, () => new Watcher());
  const { bytes } = play(new Room(script, hasViews), (client, sent) => watchers.at(client)?.receive(sent));
  const right = outcome(script);
  for (const [client, watcher] of watchers.entries()) watcher.check(client, right);
  return { bytes };
}

/**
 * @param {import("./script.js").Script} script
 * @param {boolean} hasViews
 */
export function replay(script, hasViews) {
  const before = process.memoryUsage.rss();
  const room = new Room(script, hasViews);
  // A join has no ticks to warm the compiler with.
  for (let round = 0; round < 3 && script.frames.length === 0; round++) room.connect(() => {});
  const { bytes, micros } = play(room, () => {});
  return { bytes, ...cost(micros, before) };
}
