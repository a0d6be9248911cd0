// Following a player to another server, from Node over WebSocket.

import assert from "node:assert/strict";
import { createServer } from "node:net";
import { test } from "node:test";
import { cleanUp, until } from "#testing";
import { join, listen, relayTcp, sendOn, startServer, through } from "./support.js";

const typesOf = (events) => events.map(({ type }) => type);

test("a client follows with no new login, and its listeners, handlers and prediction go on", async (t) => {
  const [first, second] = [await startServer(t), await startServer(t, "password=swordfish", "rate=20")];
  await join(t, second.address, { login: { password: "swordfish" } });
  const client = await join(t, first.address);
  const [id, controller, count] = [client.id, client.controller, client.world.entities().length];
  const [events, gone, items] = [listen(client, "moving", "connected", "loaded"), listen(client, "disappeared"), []];
  client.watch("Bag", (event) => items.push(event.new));
  client.handle("Double", ({ number }) => 2 * number);
  client.startPrediction({ input: "Controls", sample: () => ({ direction: [1, 0] }), step() {} });
  const frames = setInterval(() => client.update(), 8);
  cleanUp(t, () => clearInterval(frames));
  const meanwhile = new Promise((resolve) =>
    client.on("moving", () => resolve([client.state, client.world.entities(), gone.length, client.loaded()])),
  );

  await sendOn(first, second);
  const [state, entities, departures, loaded] = await meanwhile;
  assert.deepEqual([state, entities, departures], ["moving", [], count]);
  await loaded;
  assert.deepEqual(events, [{ type: "moving", address: second.address }, { type: "connected" }, { type: "loaded" }]);
  assert.deepEqual([client.state, client.address, client.tickRate], ["connected", second.address, 20]);
  assert.ok(client.id !== id && client.controller !== controller && client.owns(client.pawn));
  await second.line(new RegExp(`client ${client.id} joined as ann`));

  client.call("Do", { what: "give" });
  client.call("Do", { what: "double" });
  await second.line(/^reply Int\(42\)/);
  await until(() => items.includes("apple") && client.world.replicated(client.pawn, "Body").position[0] > 1);
  assert.ok(client.isPredicted(client.pawn));
});

test("a `websocketUrl` is for the first server only, and a function for each, also to resume", async (t) => {
  const [first, second] = [await startServer(t), await startServer(t)];
  const fixed = await join(t, first.address, { websocketUrl: `ws://127.0.0.1:${first.port}/` });
  const arrived = listen(fixed, "connected");
  await sendOn(first, second);
  await until(() => arrived.length > 0);

  const [relay, asked] = [await relayTcp(t, second.port), []];
  const websocketUrl = (address) => (asked.push(address) > 1 ? `ws://127.0.0.1:${relay.port}/` : undefined);
  fixed.disconnect();
  const client = await join(t, first.address, { websocketUrl });
  const events = listen(client, "connected", "interrupted", "resumed");
  await sendOn(first, second);
  await until(() => events.length === 1);
  relay.cut();
  await until(() => events.length === 3);
  assert.deepEqual(
    [typesOf(events), asked],
    [
      ["connected", "interrupted", "resumed"],
      [first.address, second.address],
    ],
  );
});

test("a client that is sent on as it logs in joins at the next server", async (t) => {
  const second = await startServer(t);
  second.write("expect\n");
  await second.tick();
  const client = await join(t, (await startServer(t, `onward=${second.address}`)).address);
  await until(() => client.state === "connected" && client.pawn);
  assert.equal(client.address, second.address);
});

test("a client dials again when its first connection to the next server fails", async (t) => {
  const [first, second] = [await startServer(t), await startServer(t)];
  const server = createServer().once("connection", (socket) => socket.destroy());
  const [relay, client] = [await relayTcp(t, second.port, server), await join(t, first.address)];
  const events = listen(client, "moving", "connected", "disconnected");
  await sendOn(first, second, through(second.address, relay));
  await until(() => events.length === 2);
  assert.deepEqual(typesOf(events), ["moving", "connected"]);
});

test("a client that cannot follow is told why", async (t) => {
  const [first, second] = [await startServer(t), await startServer(t)];
  const server = createServer((socket) => socket.destroy());
  const dead = through(second.address, await relayTcp(t, second.port, server, "never"));
  const realNow = performance.now.bind(performance);
  let skipped = 0;
  performance.now = () => realNow() + skipped;
  cleanUp(t, () => delete performance.now);

  for (const [address, code, words] of [
    ["caves", "refused", /cannot follow to the next server: "caves" is not a join address/],
    [second.address, "refused", /the ticket is unknown/],
    [dead, "timedOut", /cannot follow to the next server/],
  ]) {
    const client = await join(t, first.address);
    const events = listen(client, "moving", "disconnected");
    first.write(`send ${address}\n`);
    await until(() => events.length > 0);
    if (address === dead) skipped = 61_000;
    await assert.rejects(client.loaded(), { code, message: words });
    assert.deepEqual([typesOf(events), client.state], [["moving", "disconnected"], "disconnected"]);
  }
});

test("an entity that goes to another server disappears as moved", async (t) => {
  const server = await startServer(t);
  const client = await join(t, server.address);
  const [[[entity]], gone] = [client.world.query("Clock"), listen(client, "disappeared")];
  const [[ball]] = client.world.query("Ball");
  server.write("export\n");
  await until(() => !client.world.contains(ball));
  assert.deepEqual(
    [new Set(gone.map(({ reason }) => reason)), client.world.contains(entity)],
    [new Set(["moved"]), true],
  );
});
