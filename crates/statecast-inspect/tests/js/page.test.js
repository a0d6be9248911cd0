// The page in Chromium, on the `meadow` example. Client 4's name is markup.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { launch, openPage, start, until } from "#testing";

const MARKUP = "<img src=x onerror=alert(1)>";
const browser = await launch();
after(() => browser.close());

async function open(t, ...args) {
  const server = start(t, "meadow", args);
  const [, url] = await server.line(/inspector: (\S+)/);
  const page = await openPage(t, browser, url);
  const complaints = [];
  page.on(
    "console",
    (message) => /Content Security Policy|Trusted/.test(message.text()) && complaints.push(message.text()),
  );
  await page.waitForSelector("#status[data-state=live]");
  return { page, complaints };
}

const shows = (page, selector, text) =>
  until(
    async () => (await page.locator(selector).allTextContents()).join("\n").includes(text),
    `${text} in ${selector}`,
  );

test("the page explains why an entity is hidden from a client, and which fields it is not sent", async (t) => {
  const { page, complaints } = await open(t, "600", "--playback");
  await page.click("#play");
  await shows(page, "#play", "Play");
  await page.selectOption("#view-as", "1");
  await page.fill("#search", "tree is:hidden");
  await until(
    async () => (await page.locator("#entities a:not(.hidden-from-client)").count()) === 0,
    "hidden trees only",
  );
  await page.click("#entities .hidden-from-client");
  await shows(page, "#explain", "from the nearest viewpoint, and the radius is 60");
  assert.match(await page.textContent("#explain"), /^Client 1 does not see entity 1:\d+: it is [\d.]+ from/);

  await page.fill("#search", "name=ada");
  await shows(page, "#found", "1–1 of 1");
  await page.click("#entities a");
  await shows(page, "#explain", "Shepherd.coins: sent; it is for the owner (client 1)");
  await shows(page, "#detail", "Ada controller");

  await page.reload();
  await shows(page, "#explain", "Client 1 sees entity");
  assert.deepEqual(complaints, []);
});

test("markup in a name or a reason stays text on every tab, and the page could not run it if it tried", async (t) => {
  const { page, complaints } = await open(t);
  const staysText = async (selector, text = MARKUP) => {
    await shows(page, selector, text);
    assert.equal(await page.locator("main img, main b, #view-as img").count(), 0);
  };
  await staysText("#view-as");
  await page.fill("#search", "<img");
  await shows(page, "#found", "1–1 of 1");
  await staysText("#entities");
  await page.click("#entities a");
  await staysText("#detail h2");
  await staysText("#detail .fields");
  await page.click("[data-tab=traffic]");
  await page.click("[data-by=client]");
  await staysText("#parts");
  await staysText("#clients");
  await page.click("[data-tab=problems]");
  await staysText("#problems", "the server said: that sheep is not <b>yours</b>");
  await staysText("#problems", "the caller does not own the entity");
  assert.deepEqual(complaints, []);

  const inject = (markup) => {
    document.body.innerHTML = markup;
  };
  await assert.rejects(page.evaluate(inject, MARKUP), /TrustedHTML/);
});

test("traffic is broken down by component, field and call", async (t) => {
  const { page } = await open(t);
  await page.click("[data-tab=traffic]");
  await shows(page, "#parts", "Fleece");
  await page.click("[data-by=field]");
  await shows(page, "#parts", "Body.position");
  await page.click("[data-by=call]");
  await shows(page, "#parts", "Chat sent");
  await shows(page, "#parts", "Shear received");
  assert.match(await page.textContent("#round-trip"), /mean [\d.,]+ ms/);
});

test("among 100,000 entities, one is found, followed on the map and chosen there", async (t) => {
  const { page } = await open(t, "100000");
  await shows(page, "#found", "1–100 of 100,012");
  await shows(page, "#legend", "tree 98,000");
  await page.click("#next");
  await shows(page, "#found", "101–200");
  await page.fill("#search", "woll<3");
  await shows(page, "#search-error", "no field is called `woll`");
  await page.fill("#search", "1:99999");
  await page.click('[data-entity="1:99999"]');
  await page.click("#follow");
  await page.hover("#map");
  await page.mouse.wheel(0, -2400);
  await page.evaluate(() => new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve))));
  await page.keyboard.press("Escape");
  await page.waitForSelector("#help");
  await page.click("#map");
  await until(() => page.url().includes("entity=1:99999"), "the entity in the middle of the map");
});

test("the playback controls pause, seek and change the speed", async (t) => {
  const { page } = await open(t, "--playback");
  await page.click("#play");
  await shows(page, "#play", "Play");
  await page.fill("#seek", "9000");
  await shows(page, "#place", "5:00 / 10:00 · tick 9,000");
  await page.selectOption("#speed", "4");
  const playback = () => page.evaluate(async () => (await (await fetch("api/status")).json()).playback);
  await until(async () => (await playback()).speed === 4, "the speed");
  await page.click("#play");
  await until(async () => (await playback()).tick > 9000, "it to play on");
});
