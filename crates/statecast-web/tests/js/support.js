// A test server, clients in Node, a page that has the package, and relays that stand in for the network between.

import { createSocket } from "node:dgram";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer as createHttpServer } from "node:http";
import { createServer as createHttpsServer } from "node:https";
import { connect as connectTcp, createServer } from "node:net";
import { cleanUp, openPage, start } from "#testing";
import { connect } from "../../package/src/index.js";

export const PACKAGE = new URL("../../package/", import.meta.url);

export async function startServer(t, ...args) {
  const server = start(t, "web_test_server", args);
  const [, address, port] = await server.line(/^address (127.0.0.1:(\d+)\S*)/);
  const tick = async () => {
    const from = server.lines.length;
    server.write("tick\n");
    return Number((await server.line(/^tick (\d+)/, from))[1]);
  };
  return { ...server, address, port: Number(port), tick };
}

/** Has one server hand its clients on to another, which they are told is at `address`. */
export async function sendOn(from, to, address = to.address) {
  to.write("expect\n");
  await to.tick();
  from.write(`send ${address}\n`);
}

/** A client in Node that has loaded the world. */
export async function join(t, address, options = {}) {
  const secret = Buffer.from(crypto.getRandomValues(new Uint8Array(32))).toString("base64url");
  const client = await connect(address, { timeout: 60_000, ...options, login: { secret, ...options.login } });
  cleanUp(t, () => client.disconnect());
  await client.loaded();
  return client;
}

/** Every event of these types from now on. */
export function listen(client, ...types) {
  const events = [];
  for (const type of types) client.on(type, (event) => events.push(event));
  return events;
}

async function listenOnLoopback(t, server) {
  const sockets = new Set();
  server.on("connection", (socket) => sockets.add(socket));
  await once(server.listen(0, "127.0.0.1"), "listening");
  const cut = () => {
    for (const socket of sockets) socket.destroy();
  };
  const close = () => cut(server.close());
  cleanUp(t, close);
  return { port: server.address().port, cut, close };
}

/** A self-signed certificate and its key, for Node's TLS servers. */
export async function certificate(t) {
  const program = start(t, "web_test_server", ["print=certificate"]);
  await program.ended;
  return { key: program.lines.join("\n"), cert: program.lines.join("\n") };
}

/**
 * A page whose `join(address, options)` makes `client`. `events` has what has become of its connection, and `skipped` is
 * added to its time.
 */
export async function openGame(t, browser, name) {
  // WebTransport needs a secure page, which under any name but loopback's means TLS.
  const site = name ? createHttpsServer(await certificate(t)) : createHttpServer();
  site.on("request", async ({ url }, response) => {
    const type = { js: "text/javascript", wasm: "application/wasm" }[url.split(".").at(-1)];
    const body = type ? await readFile(new URL(`.${url}`, PACKAGE)) : "<!doctype html><title>game</title>";
    response.setHeader("Content-Type", type ?? "text/html").end(body);
  });
  const { port } = await listenOnLoopback(t, site);
  const page = await openPage(t, browser, name ? `https://${name}:${port}/` : `http://127.0.0.1:${port}/`);
  await page.evaluate(async () => {
    const { connect } = await import("/src/index.js");
    const realNow = performance.now.bind(performance);
    performance.now = () => realNow() + skipped;
    globalThis.skipped = 0;
    globalThis.events = [];
    globalThis.join = async (address, options) => {
      globalThis.client = await connect(address, { timeout: 60_000, login: { remember: "tab" }, ...options });
      for (const type of ["interrupted", "resumed", "moving", "connected", "disconnected"]) {
        client.on(type, () => events.push(type));
      }
      await client.loaded();
      return client.transport;
    };
  });
  return Object.assign(page, {
    join: (address, options = {}) => page.evaluate((args) => join(...args), [address, options]),
    clock: () => page.evaluate(() => client.world.query("Clock")[0][1].tick),
  });
}

/** Passes TCP on to a port. Give it a TLS server, and it is a proxy that ends TLS. */
export async function relayTcp(t, port, server = createServer(), event = "connection") {
  const pipes = [];
  server.on(event, (near) => {
    const far = connectTcp(port, "127.0.0.1");
    for (const [from, to] of [
      [near, far],
      [far, near],
    ]) {
      from.on("error", () => {}).on("close", () => to.destroy());
      from.pipe(to.setNoDelay());
    }
    pipes.push([far, near]);
  });
  return {
    ...(await listenOnLoopback(t, server)),
    /** Stops reading from the server, so that what it writes backs up. */
    stall: () => pipes.map(([far, near]) => far.unpipe(near).pause()),
    flow: () => pipes.map(([far, near]) => far.pipe(near)),
  };
}

/** Passes UDP on to a port, while `isOpen`. */
export async function relayUdp(t, port) {
  const [near, flows, relay] = [createSocket("udp4"), new Map(), { isOpen: true }];
  near.on("message", (packet, from) => {
    if (!flows.has(from.port)) {
      const far = createSocket("udp4").on(
        "message",
        (reply) => relay.isOpen && near.send(reply, from.port, "127.0.0.1"),
      );
      flows.set(from.port, far.bind(0, "127.0.0.1"));
    }
    if (relay.isOpen) flows.get(from.port).send(packet, port, "127.0.0.1");
  });
  await once(near.bind(0, "127.0.0.1"), "listening");
  cleanUp(t, () => [near, ...flows.values()].map((socket) => socket.close()));
  return Object.assign(relay, { port: near.address().port });
}

/** The same server behind a relay's port. */
export const through = (address, relay) => address.replace(/:\d+/, `:${relay.port}`);
