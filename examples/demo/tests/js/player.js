// Plays the demo as a person does: with keys and a pointer. It reads the page's `client` only to see where things are.

import { openPage, start, until } from "#testing";

/** Small, since every pixel is drawn without a graphics card. */
const VIEWPORT = { width: 800, height: 500 };

export async function startDemo(t, bots, ...flags) {
  const demo = start(t, "statecast-demo", ["--port", "0", "--bots", String(bots), ...flags]);
  const [[, game], [, inspector]] = [await demo.line(/^game: +(\S+)/), await demo.line(/^inspector: ([^#]+)/)];
  return { game, inspector };
}

export async function join(t, browser, url, viewport = VIEWPORT) {
  const page = await openPage(t, browser, url, { viewport });
  await isPlaying(page);
  return page;
}

export const isPlaying = (page) => page.waitForFunction(() => globalThis.client?.world.contains(client.pawn));

export const hasDone = (page, task) => page.waitForSelector(`#task-${task}.done`, { state: "attached" });

export const placeOf = (page, entity) => page.evaluate((it) => client.world.get(it, "Body")?.position, entity);

export const bagOf = (page) =>
  page.evaluate(() => client.world.query("Bag").map(([bag, { stones }]) => ({ bag, stones })));

export const shows = (page, selector, text) =>
  until(async () => (await page.textContent(selector)).includes(text), text);

export const pawnOf = (page) => page.evaluate(() => client.pawn);

export async function say(page, text) {
  await page.keyboard.press("Enter");
  await page.keyboard.type(text);
  await page.keyboard.press("Enter");
}

export async function rename(page, name) {
  await page.fill("#name", name);
  await page.keyboard.press("Enter");
}

/** Presses E once the page offers that. */
export async function take(page, offer) {
  await until(
    async () => (await page.isVisible("#offer")) && (await page.textContent("#offer")).includes(offer),
    offer,
  );
  await page.keyboard.press("e");
}

/** Puts the pointer over a place on the island. */
export async function pointAt(page, place) {
  const pixel = await page.evaluate(async ([x, y]) => {
    const { camera } = await import("/draw/camera.js");
    return [innerWidth / 2 + (x - camera.x) * camera.scale, innerHeight / 2 + (y - camera.y) * camera.scale];
  }, place);
  await page.mouse.move(...pixel);
}

/**
 * Walks by the shortest way until the pawn is on the goal's tile or, if that is the portal, has left through it. The way
 * to any other goal keeps clear of the portal. The keys are pressed in the page, on each frame.
 */
export function walkTo(page, goal) {
  return page.evaluate(async (goal) => {
    const { distance, find, isSolid } = await import("/map.js");
    const [[portal], server] = [find("P"), client.address];
    const isLeaving = distance(goal, portal) === 0;
    const next = new Map([[String(goal.map(Math.floor)), null]]);
    for (const key of next.keys()) {
      const [x, y] = key.split(",").map(Number);
      if (!isLeaving && distance([x + 0.5, y + 0.5], portal) < 2.5) continue;
      for (const near of [
        [x + 1, y],
        [x - 1, y],
        [x, y + 1],
        [x, y - 1],
      ]) {
        if (!next.has(String(near)) && !isSolid(near)) next.set(String(near), [x + 0.5, y + 0.5]);
      }
    }
    const way = (here) => {
      const to = next.get(String(here.map(Math.floor)));
      return to === null && isLeaving ? portal : to;
    };
    const hold = (code, isDown) => dispatchEvent(new KeyboardEvent(isDown ? "keydown" : "keyup", { code }));
    for (const deadline = performance.now() + 90_000; performance.now() < deadline; ) {
      const hasLeft = client.state === "moving" || client.address !== server;
      const here = client.world.get(client.pawn, "Body")?.position;
      const to = hasLeft ? null : way(here);
      const [x, y] = to ? [to[0] - here[0], to[1] - here[1]] : [0, 0];
      for (const [code, part] of Object.entries({ KeyD: x, KeyA: -x, KeyS: y, KeyW: -y })) hold(code, part > 0.15);
      if (hasLeft && !isLeaving) throw new Error(`it fell into the portal on its way to ${goal}`);
      if (to === null) return;
      await new Promise(requestAnimationFrame);
    }
    throw new Error(`it never got to ${goal}`);
  }, goal);
}
