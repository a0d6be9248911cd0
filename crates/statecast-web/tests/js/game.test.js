// What a game does with the package, from Node over WebSocket.

import assert from "node:assert/strict";
import { test } from "node:test";
import { cleanUp, root, start, until } from "#testing";
import { join, listen, startServer } from "./support.js";

async function play(t, options) {
  const server = await startServer(t);
  return { server, client: await join(t, server.address, options) };
}

function runFrames(t, client, afterUpdate = () => {}) {
  const timer = setInterval(() => afterUpdate(client.update()), 8);
  cleanUp(t, () => clearInterval(timer));
}

test("every type of field reads by the schema, and goes back to the server unchanged", async (t) => {
  const { client } = await play(t);
  const [[[child, sampler]], [[ball]]] = [client.world.query("Sampler"), client.world.query("Ball")];
  const { anything, hash, ...plain } = sampler;
  assert.deepEqual(plain, {
    flag: true,
    small: -7,
    large: 2n ** 64n - 1n,
    least: -(2n ** 63n),
    real: 0.1,
    text: "\ufeffé <b>🙂",
    bytes: new Uint8Array([0, 255]),
    target: ball,
    nobody: null,
    maybe: null,
    pair: { 0: 1, 1: "one" },
    team: "Blue",
    orders: [{ type: "Idle" }, { type: "Follow", value: { whom: ball } }],
    tags: new Set(["x"]),
    scores: new Map([[1n, ball]]),
  });
  assert.deepEqual(
    [Object.keys(anything), anything.admin, anything.who],
    [["__proto__", "who"], undefined, { $entity: ball }],
  );
  assert.deepEqual(await client.call("test.Echo", { sampler }), sampler);

  assert.deepEqual([client.world.parent(child), client.world.globalTransform(child).translation], [ball, [1, 2, 0]]);
  assert.deepEqual(client.schema.components.find(({ name }) => name === "Bag").fields[0].audience, "owner");
});

test("a mistake is refused with words that say what to do, and changes nothing", async (t) => {
  const { client, server } = await play(t);
  const [[ball]] = client.world.query("Ball");
  const count = client.world.entities().length;
  for (const [mistake, code, words] of [
    [() => client.world.set(ball, "Ball", { place: 1 }), "notAllowed", /or ask with `requestAuthority`$/],
    [() => client.world.spawn({ Marker: { place: 101 } }), "outOfRange", /Marker\.place/],
    [() => client.world.spawn({ Marker: { place: 1.5 } }), "wrongType", /Marker\.place: expected a whole number/],
    [() => client.world.spawn({ Body: { position: [0, NaN] } }), "notFinite", /Body\.position/],
    [() => client.world.spawn({ Makrer: {} }), "unknown", /no component "Makrer"/],
    [() => client.world.get(52, "Ball"), "wrongType", /an entity, as in "1:52"/],
    [() => client.call("Dance"), "unknown", /Dance/],
    [() => client.on("changed", () => {}), "unknown", /`watch` a component/],
  ]) {
    assert.throws(mistake, { name: "StatecastError", code, message: words });
  }
  assert.deepEqual([client.world.entities().length, client.world.get(ball, "Ball").place], [count, 0]);

  await assert.rejects(join(t, "https://game.example"), { code: "invalid", message: /not a join address/ });
  await assert.rejects(join(t, server.address, { timout: 1 }), { code: "unknown", message: /no `timout`/ });
  await assert.rejects(join(t, server.address, { websocketUrl: "ws://game.example/" }), /must start with wss:/);
});

test("C3, C4: changes arrive as events, and a field for the owner reaches nobody else", async (t) => {
  const { client: ann, server } = await play(t);
  const appeared = listen(ann, "appeared", "disappeared");
  const bob = await join(t, server.address);
  const [anns, bobs] = [ann, bob].map((client) => {
    const events = [];
    client.watch("Bag", (event) => events.push(event));
    return events;
  });
  ann.call("Do", { what: "give" });
  ann.call("Do", { what: "mark" });
  await until(() => anns.length > 0 && bob.world.query("Ball", "Marker").length > 0);
  assert.deepEqual(anns, [
    { type: "itemAdded", entity: ann.pawn, component: "Bag", field: "items", key: 1, new: "apple" },
  ]);
  assert.deepEqual([bobs, bob.world.get(ann.pawn, "Bag")], [[], { items: [] }]);

  const entity = bob.pawn;
  bob.disconnect("bedtime");
  await server.line(/left: .*bedtime/);
  await until(() => appeared.length === 2);
  assert.deepEqual(appeared, [
    { type: "appeared", entity },
    { type: "disappeared", entity, reason: "despawned" },
  ]);
});

test("C6: calls and replies go both ways, and one that is dropped says why", async (t) => {
  const { client, server } = await play(t);
  client.handle("Double", async ({ number }) => 2 * number);
  client.call("Do", { what: "double" });
  await server.line(/^reply Int\(42\)/);

  const [[[, sampler]], [[ball]]] = [client.world.query("Sampler"), client.world.query("Ball")];
  await assert.rejects(client.call("test.Echo", { sampler: { ...sampler, text: "rude" } }), {
    code: "refused",
    reason: "be polite",
  });
  await assert.rejects(client.callOn(ball, "test.Echo", { sampler }), { code: "notOwner" });
});

test("C7: a client's entity is accepted or refused, and so are its writes under authority", async (t) => {
  const { client: ann, server } = await play(t);
  const bob = await join(t, server.address);
  const [fine, unlucky] = [ann.world.spawn({}, "flag"), ann.world.spawn({ Marker: { place: 13 } })];
  await ann.replicate(fine);
  await assert.rejects(ann.replicate(unlucky), { code: "declined", reason: "not 13" });
  await until(() => bob.world.contains(fine));
  assert.deepEqual([ann.world.query("Marker"), bob.world.prefab(fine)], [[[fine, { place: 9 }]], "flag"]);

  const [[[ball]], refused, kicks] = [ann.world.query("Ball"), listen(ann, "refused"), listen(bob, "triggered")];
  await ann.requestAuthority(ball);
  ann.world.set(ball, "Ball", { place: 5 });
  ann.world.force(ball, "Ball.kicked");
  await until(() => bob.world.get(ball, "Ball").place === 5 && kicks.length === 1);
  ann.world.set(ball, "Ball", { place: 13 });
  await until(() => refused.length === 1);
  assert.deepEqual([ann.world.get(ball, "Ball").place, bob.world.authority(ball)], [5, ann.controller]);
  ann.releaseAuthority(ball);
  await until(() => bob.world.authority(ball) === null);
});

test("a predicted pawn moves ahead of the server, is corrected, and its shot pairs up", async (t) => {
  const { client } = await play(t, { conditions: { delay: 75 } });
  const [controls, rollbacks, paired] = [{ direction: [0, 0], fire: false }, [], listen(client, "spawnPaired")];
  client.startPrediction({
    input: "Controls",
    sample: () => controls,
    rollback: (rollback) => rollbacks.push(rollback),
    step(world, step, { direction, fire }) {
      if (!step.pawn) return;
      const { position } = world.get(step.pawn, "Body");
      world.set(step.pawn, "Body", {
        position: position.map((part, axis) => part + direction[axis] * 6 * step.seconds),
      });
      if (fire && !step.isMissing) step.spawn(1, { Shot: {} });
    },
  });
  runFrames(t, client);
  const [predicted, sent] = ["get", "replicated"].map((read) => () => client.world[read](client.pawn, "Body").position);

  controls.direction = [1, 0];
  await until(() => sent()[0] > 1 && predicted()[0] > sent()[0] + 0.5);
  controls.direction = [0, 0];
  client.call("Do", { what: "shove" });
  await until(() => sent()[1] === 50 && String(predicted()) === String(sent()));
  assert.ok(
    rollbacks.some(({ cause, component, field }) => `${cause} ${component}.${field}` === "mismatch Body.position"),
  );

  controls.fire = true;
  await until(() => paired.length > 0);
  assert.ok(client.world.has(paired[0].entity, "Shot") && !client.world.contains(paired[0].predicted));
});

test("what is shown lies between the server's ticks, and never goes back", async (t) => {
  const { client } = await play(t, { conditions: { jitter: 20, loss: 0.05 } });
  const [[[clock]], shown] = [client.world.query("Clock"), []];
  runFrames(t, client, () => {
    if (client.shown.contains(clock) && !client.shown.isStarved(clock)) {
      shown.push({ x: client.shown.get(clock, "Body").position[0], moment: client.shown.moment });
    }
  });
  // The clock's x is the tick, so it is right when it equals the moment.
  await until(() => shown.filter(({ x, moment }) => Math.abs(x - moment) < 0.011 && x % 1 > 0.1).length > 60);
  assert.ok(shown.every(({ moment }, index) => index === 0 || moment >= shown[index - 1].moment));
});

test("a new level waits until the client is ready, and a large one arrives whole", async (t) => {
  const { client } = await play(t);
  const changes = listen(client, "levelChanged");
  client.call("Do", { what: "level" });
  await until(() => changes.length > 0);
  assert.equal(client.level, "cellar");
  client.ready();
  await client.loaded();
  client.call("Do", { what: "crowd" });
  await until(() => client.world.query("Marker").length === 5000);
  assert.deepEqual(client.world.query("Ball"), []);
});

test("JavaScript reads a Lua server's netvars, and makes its mod RPCs", async (t) => {
  const server = start(t, "statecast", ["serve", `${root}/examples/mods/campfire`]);
  const client = await join(t, (await server.line(/^join at (\S+)/))[1]);
  const told = [];
  client.handle("campfire.client.Tell", ({ args }) => void told.push(...args));
  const logs = () => client.world.query("net_smallbyte:woodpile.logs")[0]?.[1].value;
  await until(() => logs() === 2);
  const [[fire, { value: fuel }]] = client.world.query("net_byte:fueled.fuel");
  assert.deepEqual([client.world.prefab(fire), fuel > 0], ["campfire", true]);
  for (const _ of [1, 2, 3]) client.call("campfire.Feed", { args: [{ $entity: fire }] });
  await until(() => told.length > 0 && logs() === 0);
  assert.deepEqual(told, ["You have no wood left"]);
});
