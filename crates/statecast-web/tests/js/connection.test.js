// Joining, leaving and coming back, from Node over WebSocket.

import assert from "node:assert/strict";
import { test } from "node:test";
import { until } from "#testing";
import { join, listen, relayTcp, startServer, through } from "./support.js";

const clockOf = (client) => client.world.query("Clock")[0][1].tick;

test("a wrong password and a wrong room are refused in the server's words", async (t) => {
  const { address } = await startServer(t, "password=swordfish", "room=attic");
  const login = { password: "swordfish" };
  await assert.rejects(join(t, address, { login: { password: "trout" } }), {
    code: "refused",
    reason: "the password is wrong",
  });
  await assert.rejects(join(t, address.replace("attic", "cellar"), { login }), /no room with that code/);
  assert.equal((await join(t, address, { login })).transport, "websocket");
});

test("a server that is not there is named in the error, with what was tried", async (t) => {
  const server = await startServer(t);
  server.child.kill();
  await server.ended;
  await assert.rejects(join(t, server.address), {
    code: "transport",
    message: /WebTransport: .*WebSocket: ws:.*could not be reached/,
  });
});

test("a kick and a shutdown reach the client with their whole words", async (t) => {
  const server = await startServer(t);
  const [ann, bob] = [await join(t, server.address), await join(t, server.address)];
  const ends = [ann, bob].map((client) => listen(client, "disconnected"));
  ann.call("Do", { what: "kick" });
  await until(() => ends[0].length > 0);
  server.write("shutdown\n");
  await until(() => ends[1].length > 0);
  assert.deepEqual(
    ends.flat().map(({ error }) => [error.code, error.reason]),
    [
      ["kicked", "é".repeat(100)],
      ["shutdown", "closing time"],
    ],
  );
  assert.deepEqual([ann.state, ann.world.entities()], ["disconnected", []]);
});

test("C6, C8: a client whose socket is cut resumes by itself, and no call is lost or repeated", async (t) => {
  const server = await startServer(t);
  const relay = await relayTcp(t, server.port);
  const client = await join(t, through(server.address, relay));
  const [events, pawn] = [listen(client, "interrupted", "resumed", "disappeared"), client.pawn];
  for (let number = 0; number < 3; number++) {
    client.call("Do", { what: "give" });
    client.update();
    relay.cut();
    client.call("Do", { what: "give" });
    await until(() => events.length === 2 * (number + 1));
  }
  client.call("Do", { what: "mark" });
  await until(() => client.world.query("Ball", "Marker").length > 0);
  assert.deepEqual(events.map(({ type }) => type).join(), Array(3).fill("interrupted,resumed").join());
  assert.deepEqual([client.pawn, client.world.get(pawn, "Bag").items.length], [pawn, 1 + 6]);
});

test("a socket that has backed up gets fresh state, and not all that it missed", async (t) => {
  const server = await startServer(t);
  const relay = await relayTcp(t, server.port);
  const client = await join(t, through(server.address, relay));
  relay.stall();
  const stalledAt = await server.tick();
  await until(async () => (await server.tick()) > stalledAt + 150);

  const before = client.stats.datagramsReceived;
  const fresh = new Promise((resolve) =>
    client.watch("Clock", () => clockOf(client) > stalledAt + 150 && resolve(client.stats.datagramsReceived - before)),
  );
  relay.flow();
  const datagrams = await fresh;
  assert.ok(datagrams < 50, `${datagrams} datagrams came before the newest, of 150 that were due`);
});
