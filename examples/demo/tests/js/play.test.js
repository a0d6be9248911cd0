// The demo in Chromium.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { launch, openPage, root, until } from "#testing";
import {
  bagOf,
  hasDone,
  isPlaying,
  join,
  pawnOf,
  placeOf,
  pointAt,
  rename,
  say,
  shows,
  startDemo,
  take,
  walkTo,
} from "./player.js";

const MARKUP = "<img src=x onerror=a()>";
/** Places on the map. */
const [GEM, BEFORE_DOOR, CART, BALL, SHORE, POND] = [
  [30.5, 27.5],
  [32.5, 20.5],
  [28.5, 22.5],
  [33.5, 31.5],
  [38.5, 21.5],
  [41.5, 20.5],
];

const browser = await launch();
after(() => browser.close());

for (const [transport, query] of [
  ["webtransport", ""],
  ["websocket", "?websocket"],
]) {
  test(`two pages and native bots play together over ${transport}`, async (t) => {
    const { game } = await startDemo(t, 4);
    const [ann, bob] = [await join(t, browser, game + query), await join(t, browser, game + query)];
    for (const page of [ann, bob]) assert.equal(await page.evaluate(() => client.transport), transport);

    for (const [walker, watcher, goal] of [
      [ann, bob, [38.5, 25.5]],
      [bob, ann, [32.5, 23.5]],
    ]) {
      await walkTo(walker, goal);
      const pawn = await pawnOf(walker);
      await until(
        async () => String(await placeOf(watcher, pawn)) === String(await placeOf(walker, pawn)),
        "both to agree",
      );
      assert.ok((await placeOf(watcher, pawn)).every((part, axis) => Math.abs(part - goal[axis]) < 2));

      await watcher.evaluate(
        () =>
          new Promise((resolve) =>
            client.watch("Body", ({ entity }) => {
              if (client.world.get(entity, "Player")?.name.endsWith("(bot)")) resolve();
            }),
          ),
      );
    }

    await say(ann, "hello there");
    await shows(bob, "#lines", "hello there");
  });

  test(`C3: a page is never sent another's bag, and a reload resumes the player, over ${transport}`, async (t) => {
    const { game, inspector } = await startDemo(t, 0);
    const bob = await join(t, browser, game + query);
    await bob.evaluate(() => {
      globalThis.heard = new Set(client.world.entities());
      client.on("appeared", ({ entity }) => heard.add(entity));
    });
    const ann = await join(t, browser, game + query);
    await rename(ann, "Ann");
    await walkTo(ann, GEM);
    await hasDone(ann, "bag");
    const [pawn, bags] = [await pawnOf(ann), await bagOf(ann)];
    assert.ok(bags[0].stones.length >= 1);

    await ann.reload();
    await isPlaying(ann);
    await hasDone(ann, "reload");
    await until(async () => (await ann.inputValue("#name")) === "Ann", "the name");
    // She stands where gems grow back, so the bag may have gained one.
    const firsts = (all) => all.map(({ bag, stones }) => [bag, stones[0]]);
    assert.deepEqual([await pawnOf(ann), firsts(await bagOf(ann))], [pawn, firsts(bags)]);
    await walkTo(ann, [35.5, 25.5]);
    await until(async () => (await placeOf(bob, pawn))[1] < 26, "the reloaded page to move its old pawn");

    const heard = await bob.evaluate(() => [...globalThis.heard]);
    assert.deepEqual([heard.includes(pawn), heard.includes(bags[0].bag)], [true, false]);
    assert.deepEqual(
      (await bagOf(bob)).map(({ stones }) => stones),
      [[]],
    );

    const id = await bob.evaluate(() => client.id);
    const page = await openPage(t, browser, `${inspector}#client=${id}&entity=${bags[0].bag}`);
    await shows(page, "#explain", `Client ${id} does not see entity ${bags[0].bag}: it is for its owner only`);
  });
}

test("markup in a name and in chat stays text, in the game and in the inspector", async (t) => {
  const { game, inspector } = await startDemo(t, 0);
  const [ann, bob] = [await join(t, browser, game), await join(t, browser, game)];
  await rename(ann, MARKUP);
  await say(ann, "<i>hi</i>");
  await shows(bob, "#lines", `${MARKUP} <i>hi</i>`);
  assert.equal(await bob.locator("img, #lines i").count(), 0);

  const page = await openPage(t, browser, `${inspector}#entity=${await pawnOf(ann)}`);
  await shows(page, "#detail", MARKUP);
  assert.equal(await page.locator("main img").count(), 0);
});

test("a player with 200 ms and 5% loss added does each thing on the list", async (t) => {
  const page = await join(t, browser, (await startDemo(t, 0)).game);
  await page.fill("#delay", "200");
  await page.fill("#loss", "5");
  await page.check("#ghost");
  assert.deepEqual(await page.evaluate(() => client.conditions), { delay: 100, jitter: 0, loss: 0.05 });

  await walkTo(page, SHORE);
  await pointAt(page, POND);
  await page.keyboard.press("f");
  await shows(page, "#toast", "The server says: a marker needs open ground");
  await pointAt(page, [SHORE[0] - 1, SHORE[1]]);
  await page.keyboard.press("f");
  await hasDone(page, "marker");
  assert.equal(await page.evaluate(() => client.world.query("Marker").length), 1);

  await pointAt(page, [SHORE[0] + 2, SHORE[1]]);
  await page.mouse.down();
  await hasDone(page, "shoot");
  await page.mouse.up();

  await walkTo(page, BEFORE_DOOR);
  await take(page, "Open the door");
  await hasDone(page, "door");

  await walkTo(page, BALL);
  await take(page, "Take the ball");
  await hasDone(page, "ball");
  await pointAt(page, [BALL[0] - 3, BALL[1]]);
  await walkTo(page, [26.5, 31.5]);
  await page.waitForFunction(() => client.world.query("Ball")[0][1].goals === 1);

  await walkTo(page, CART);
  await take(page, "Board the cart");
  await hasDone(page, "cart");
  await take(page, "Get off");
  await page.waitForFunction(() => client.world.has(client.pawn, "Player"));

  // From here the pond is out of view, and the page no longer has its targets.
  const targets = () => client.world.entities().filter((entity) => client.world.prefab(entity) === "target").length;
  await walkTo(page, [21.5, 24.5]);
  await hasDone(page, "view");
  await until(async () => (await page.evaluate(targets)) === 0, "the targets to leave");
});

test("a Lua mod on the server adds to the game, and the page needs nothing of it", async (t) => {
  const page = await join(t, browser, (await startDemo(t, 0, "--mod", `${root}/examples/mods/gem_rain`)).game);
  await shows(page, "#lines", 'Say "rain"');
  const gems = () => page.evaluate(() => client.world.query("Gem").length);
  const before = await gems();
  await say(page, "Rain");
  await shows(page, "#lines", "It rains gems");
  await until(async () => (await gems()) === before + 8, "eight more gems");
  await say(page, "rain");
  await shows(page, "#lines", "The clouds are empty");
});
