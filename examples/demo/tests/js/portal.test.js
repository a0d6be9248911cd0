// The portal in Chromium.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { launch, until } from "#testing";
import { bagOf, hasDone, isPlaying, join, pawnOf, placeOf, shows, startDemo, walkTo } from "./player.js";

/** Places on the island, and in the cave. */
const [GEM, WAY_DOWN] = [
  [30.5, 27.5],
  [43.5, 28.5],
];
const [CAVE_GEM, WAY_UP] = [
  [13.5, 11.5],
  [19.5, 12.5],
];

const browser = await launch();
after(() => browser.close());

async function isIn(page, land) {
  await shows(page, "#land", land);
  await isPlaying(page);
}

/** Gems grow again, so a bag may gain some on any walk. It must keep those that it had. */
async function assertKept(page, pawn, { bag, stones }) {
  const [now, ...others] = await bagOf(page);
  assert.deepEqual([await pawnOf(page), now.bag, now.stones.slice(0, stones.length), others], [pawn, bag, stones, []]);
}

/** Whether the page has shown its pawn ahead of the server's while it walked to a goal. */
async function predicts(page, goal) {
  await page.evaluate(() => {
    globalThis.wasAhead = false;
    requestAnimationFrame(function look() {
      const [own, servers] = [client.world.get(client.pawn, "Body"), client.world.replicated(client.pawn, "Body")];
      globalThis.wasAhead = String(own?.position) !== String(servers?.position);
      if (!globalThis.wasAhead) requestAnimationFrame(look);
    });
  });
  await walkTo(page, goal);
  return page.evaluate(() => globalThis.wasAhead);
}

for (const [transport, query] of [
  ["webtransport", ""],
  ["websocket", "?websocket"],
]) {
  test(`C12: a page follows its player to the cave, finds it there after a reload, and comes back, over ${transport}`, async (t) => {
    const page = await join(t, browser, (await startDemo(t, 0)).game + query);
    await walkTo(page, GEM);
    await hasDone(page, "bag");
    const [pawn, [bag]] = [await pawnOf(page), await bagOf(page)];

    await walkTo(page, WAY_DOWN);
    await isIn(page, "cave");
    await hasDone(page, "portal");
    await assertKept(page, pawn, bag);
    assert.ok(await predicts(page, CAVE_GEM));
    const time = await page.textContent("#clock");
    await until(async () => (await page.textContent("#clock")) !== time, "the island's clock to move on");

    await page.reload();
    await isIn(page, "cave");
    await hasDone(page, "reload");
    await assertKept(page, pawn, bag);

    await walkTo(page, WAY_UP);
    await isIn(page, "island");
    await assertKept(page, pawn, bag);
  });
}

test("two pages see each other walk in the cave", async (t) => {
  const { game } = await startDemo(t, 0);
  const [ann, bob] = [await join(t, browser, game), await join(t, browser, game)];
  for (const page of [ann, bob]) {
    await walkTo(page, WAY_DOWN);
    await isIn(page, "cave");
  }
  await walkTo(ann, CAVE_GEM);
  const pawn = await pawnOf(ann);
  const drawn = () => bob.evaluate((it) => client.shown.get(it, "Body")?.position, pawn);
  await until(async () => String(await drawn()) === String(await placeOf(ann, pawn)), "both to agree");
});
