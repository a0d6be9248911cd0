// The two ends of a live workload, over `ws` with TLS. `bench/src/live/mod.rs` gives what they say to their parent.

import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import { setTimeout as sleep } from "node:timers/promises";
import { WebSocket, WebSocketServer } from "ws";
import { cost, cpuTime } from "./passes.js";
import { Room } from "./room.js";
import { outcome } from "./script.js";
import { Watcher } from "./watcher.js";

const TICK_MS = 1000 / 30;

/**
 * @param {import("./script.js").Script} script
 * @param {boolean} hasViews
 * @param {string} pemFile A certificate for localhost, and its key.
 */
export async function serve(script, hasViews, pemFile) {
  const before = process.memoryUsage.rss();
  const [room, pem] = [new Room(script, hasViews), readFileSync(pemFile)];
  const server = createServer({ cert: pem, key: pem }).listen(0, "127.0.0.1");
  const listener = new WebSocketServer({ server, perMessageDeflate: false });
  await once(server, "listening");
  console.log(/** @type {import("node:net").AddressInfo} */ (server.address()).port);
  /** @type {WebSocket[]} */
  const sockets = [];
  listener.on("connection", (socket, request) => {
    sockets[Number(request.url?.slice(1))] = socket;
  });
  while (listener.clients.size < script.clients) await sleep(TICK_MS);

  let [bytes, start] = [0, 0];
  /** @type {import("./room.js").Send} */
  const send = (client, sent) => {
    bytes += sent.length;
    sockets[client].send(sent);
  };
  // The encoder writes the next patch over the last, so that must have left.
  const drained = async () => {
    while (sockets.some((socket) => socket.bufferedAmount > 0)) await sleep(1);
  };
  room.connect((client, sent) => send(client, Uint8Array.from(sent)));
  let due = performance.now();
  for (const [index, frame] of script.frames.entries()) {
    due = Math.max(due + TICK_MS, performance.now());
    await sleep(due - performance.now());
    await drained();
    if (index === script.warmUp) [bytes, start] = [0, cpuTime()];
    room.tick(frame, send);
  }
  await drained();
  const spent = cost(cpuTime() - start, before);
  console.log("rested");
  for (const socket of sockets) socket.close();
  server.close();
  return { bytes, received: 0, ...spent };
}

/**
 * @param {import("./script.js").Script} script
 * @param {string} pemFile
 * @param {string} port
 */
export async function watch(script, pemFile, port) {
  const [ca, right] = [readFileSync(pemFile), outcome(script)];
  const client = async (/** @type {number} */ number) => {
    const [socket, watcher] = [new WebSocket(`wss://127.0.0.1:${port}/${number}`, { ca }), new Watcher()];
    socket.on("message", (bytes) => watcher.receive(/** @type {Buffer} */ (bytes)));
    await once(socket, "close");
    watcher.check(number, right);
  };
  await Promise.all(Array.from(Array(script.clients).keys(), client));
  return { sent: 0 };
}
