// What only a real browser shows: WebTransport, origins, certificates and hidden tabs.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { createServer as createTlsServer } from "node:tls";
import { launch, until } from "#testing";
import { certificate, openGame, relayTcp, relayUdp, sendOn, startServer, through } from "./support.js";

/** A name that is not loopback's to the server, though the browser finds it there. */
const ELSEWHERE = "game.test";

const browser = await launch([`--host-resolver-rules=MAP ${ELSEWHERE} 127.0.0.1`, "--ignore-certificate-errors"]);
after(() => browser.close());

const hashesOf = (address) => address.split("#")[1].split(",");

test("over WebTransport a page loads a large world, makes calls, and hears why it is kicked", async (t) => {
  const [server, page] = [await startServer(t), await openGame(t, browser)];
  assert.equal(
    await page.join(server.address.replace("127.0.0.1", "localhost"), { transport: "webtransport" }),
    "webtransport",
  );
  await page.evaluate(() => client.call("Do", { what: "crowd" }));
  await page.waitForFunction(() => client.world.query("Marker").length === 5000);
  const ending = await page.evaluate(() => {
    client.call("Do", { what: "kick" });
    return new Promise((resolve) => client.on("disconnected", ({ error }) => resolve([error.code, error.reason])));
  });
  assert.deepEqual(ending, ["kicked", "é".repeat(100)]);

  await page.join(server.address, { transport: "webtransport" });
  await page.evaluate(() => client.disconnect("bedtime"));
  await server.line(/left: .*bedtime/);
});

test("a page whose UDP does not get through falls back to WebSocket by itself", async (t) => {
  const [server, page] = [await startServer(t), await openGame(t, browser)];
  const relay = Object.assign(await relayUdp(t, server.port), { isOpen: false });
  const websocketUrl = `ws://127.0.0.1:${server.port}/`;
  assert.equal(await page.join(through(server.address, relay), { websocketUrl }), "websocket");
});

test("a page plays over WebSocket behind a proxy that ends TLS", async (t) => {
  const [server, page] = [await startServer(t), await openGame(t, browser)];
  const proxy = await relayTcp(t, server.port, createTlsServer(await certificate(t)), "secureConnection");
  await page.join(server.address, { transport: "websocket", websocketUrl: `wss://127.0.0.1:${proxy.port}/game` });
  const first = await page.clock();
  await until(async () => (await page.clock()) > first + 10);
});

test("a page of another origin is refused by name on both transports, unless the server allows it", async (t) => {
  const page = await openGame(t, browser, ELSEWHERE);
  const [strict, open] = [await startServer(t), await startServer(t, `origin=${new URL(page.url()).origin}`)];
  for (const transport of ["webtransport", "websocket"]) {
    await assert.rejects(
      page.join(strict.address, { transport }),
      /does not allow the page's origin: https:..game.test/,
    );
    assert.equal(await page.join(open.address, { transport }), transport);
  }
});

test("an address outlives a renewal of the certificate, and a page resumes after it with the new hashes", async (t) => {
  const [server, page] = [await startServer(t, "renewing=yes"), await openGame(t, browser)];
  const relay = await relayUdp(t, server.port);
  const address = through(server.address, relay);
  // Last period's certificate has usually expired by the browser's clock, so the page starts on WebSocket.
  relay.isOpen = false;
  const tcp = await relayTcp(t, server.port);
  await page.join(address, { websocketUrl: `ws://127.0.0.1:${tcp.port}/`, fallbackAfter: 100 });
  const pawn = await page.evaluate(() => client.pawn);

  server.write("renew\n");
  await server.tick();
  relay.isOpen = true;
  tcp.close();
  await page.waitForFunction(() => client.transport === "webtransport" && client.state === "connected");
  assert.deepEqual(await page.evaluate(() => [client.pawn, events]), [pawn, ["interrupted", "resumed"]]);

  await page.waitForFunction((old) => client.address !== old, address);
  const [old, renewed] = [address, await page.evaluate(() => client.address)].map(hashesOf);
  assert.deepEqual([renewed.length, renewed[0], renewed[1], old.includes(renewed[2])], [3, old[0], old[2], false]);
});

test("C8: a page whose WebTransport goes silent resumes by itself", async (t) => {
  const [server, page] = [await startServer(t), await openGame(t, browser)];
  const relay = await relayUdp(t, server.port);
  await page.join(through(server.address, relay), { transport: "webtransport" });
  relay.isOpen = false;
  await page.evaluate(() => client.call("Do", { what: "give" }));
  // A timeout short enough to wait for would also strike whenever the machine is busy.
  await page.waitForFunction(() => {
    if (client.state === "resuming") return true;
    skipped += 10_000;
  });
  relay.isOpen = true;
  await page.waitForFunction(() => client.world.get(client.pawn, "Bag").items.length === 2);
  assert.deepEqual(await page.evaluate(() => events), ["interrupted", "resumed"]);
});

for (const transport of ["webtransport", "websocket"]) {
  test(`a tab that was frozen in the background catches up over ${transport}, also after the server's timeout`, async (t) => {
    const [server, page] = [await startServer(t), await openGame(t, browser)];
    await page.join(server.address, { transport });
    const pawn = await page.evaluate(() => client.pawn);

    // With its scripts stopped it has no frames, no timers and no datagrams, as when the browser freezes it.
    const tools = await page.context().newCDPSession(page);
    await tools.send("Debugger.enable");
    await Promise.all([new Promise((paused) => tools.once("Debugger.paused", paused)), tools.send("Debugger.pause")]);
    const frozenAt = await server.tick();
    await until(async () => (await server.tick()) > frozenAt + 90);
    server.write("hurry\n");
    await server.line(/interrupted/);
    await tools.send("Debugger.disable");

    const now = await server.tick();
    await until(async () => (await page.clock()) > now);
    await page.waitForFunction((now) => client.shown.moment > now, now);
    const state = await page.evaluate(() => [client.pawn, client.state, events]);
    assert.deepEqual(state, [pawn, "connected", ["interrupted", "resumed"]]);
  });

  test(`a page follows its player to another server over ${transport}, and predicts there`, async (t) => {
    const [first, page] = [await startServer(t), await openGame(t, browser)];
    const second = await startServer(t, "password=swordfish", "room=attic", "rate=20");
    await page.join(first.address, { transport });
    await page.evaluate(() => {
      client.startPrediction({ input: "Controls", sample: () => ({ direction: [1, 0] }), step() {} });
      setInterval(() => client.update(), 16);
    });
    await sendOn(first, second);
    await second.line(/joined as ann/);
    await page.waitForFunction(() => client.tickRate === 20 && client.isPredicted(client.pawn));
    await page.waitForFunction(() => client.world.replicated(client.pawn, "Body").position[0] > 1);
    const state = await page.evaluate(() => [client.transport, client.address, client.state, events]);
    assert.deepEqual(state, [transport, second.address, "connected", ["moving", "connected"]]);
    assert.ok(!first.lines.some((line) => /interrupted/.test(line)));
  });
}
