// Run in a Vite project of this folder's page, with the paths of the `statecast` program and the campfire mod.

import { createRequire } from "node:module";
import { resolve } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { cleanUp, launch, openPage, start, until } from "#testing";

const vite = await import(pathToFileURL(createRequire(resolve("package.json")).resolve("vite")).href);
const [program, mod] = process.argv.slice(2);
const loopback = { host: "127.0.0.1", port: 0 };

async function visit(t, site) {
  cleanUp(t, () => site.close());
  const [, address] = await start(t, program, ["serve", mod]).line(/^join at (\S+)/);
  const browser = await launch();
  cleanUp(t, () => browser.close());
  const page = await openPage(t, browser, `${site.resolvedUrls.local[0]}?${new URLSearchParams({ address })}`);
  await until(async () => (await page.title()) === "2 logs");
}

test("the page joins a game from Vite's development server", async (t) => {
  await visit(t, await (await vite.createServer({ server: loopback })).listen());
});

test("the page joins a game once Vite has built it", async (t) => {
  await vite.build();
  await visit(t, await vite.preview({ preview: loopback }));
});
