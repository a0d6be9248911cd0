// What every test in a `tests/js` folder shares: Chromium, the project's programs, and waiting.

import { spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { delimiter, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { chromium } from "playwright-core";

/** The top of the checkout. */
export const root = fileURLToPath(new URL("../..", import.meta.url));

/** Long enough for a loaded machine. Only a failing test waits it out. */
const DEADLINE = 60_000;

/** Polls until `condition`, which may be async, gives something truthy, and returns that. */
export async function until(condition, what = String(condition)) {
  const start = performance.now();
  for (;;) {
    const value = await condition();
    if (value) return value;
    if (performance.now() - start > DEADLINE) throw new Error(`gave up waiting for ${what}`);
    await sleep(20);
  }
}

/** Starts headless Chromium: the program that `CHROMIUM` names, or the one on the path. */
export function launch(flags = []) {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const names = ["chromium", "chromium-browser", "google-chrome"];
  const found = names.flatMap((name) => folders.map((folder) => join(folder, name))).find(existsSync);
  const executablePath = process.env.CHROMIUM ?? found;
  if (!executablePath) throw new Error("Chromium is not on the path. Install it, or set CHROMIUM to its program.");
  const quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"];
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic", ...quiet, ...flags] });
}

/** Opens a page with storage of its own, until the test ends. An uncaught error in it fails the test. */
export async function openPage(t, browser, url, options = {}) {
  const context = await browser.newContext(options);
  context.setDefaultTimeout(DEADLINE);
  const page = await context.newPage();
  const errors = [];
  page.on("pageerror", (error) => errors.push(error));
  cleanUp(t, async () => {
    await context.close();
    if (errors.length > 0) throw new AggregateError(errors, `the page threw: ${errors.join("; ")}`);
  });
  await page.goto(url);
  return page;
}

const cleanUps = new WeakMap();

/** Like `t.after`, but the newest goes first, and all run even if one throws. */
export function cleanUp(t, action) {
  if (!cleanUps.has(t)) {
    cleanUps.set(t, []);
    t.after(async () => {
      const errors = [];
      for (const each of cleanUps.get(t).reverse()) {
        await Promise.resolve()
          .then(each)
          .catch((error) => errors.push(error));
      }
      if (errors.length > 0) throw errors[0];
    });
  }
  cleanUps.get(t).push(action);
}

/** Runs a program or an example that Cargo has built, or one at a whole path, until the test ends. */
export function start(t, name, args = [], options = {}) {
  const built = resolve(root, process.env.CARGO_TARGET_DIR ?? "target", "debug");
  const file = process.platform === "win32" ? `${name}.exe` : name;
  const path = [resolve(built, file), join(built, "examples", file)].find(existsSync);
  if (!path) throw new Error(`${name} is not in ${built}. Build it, or run this test through \`cargo xtask test\`.`);
  const child = spawn(path, args, { stdio: ["pipe", "pipe", "inherit"], ...options });
  const lines = [];
  let hasEnded = false;
  createInterface({ input: child.stdout }).on("line", (line) => lines.push(line));
  const ended = new Promise((done) => child.once("close", done)).finally(() => {
    hasEnded = true;
  });
  // A write can cross the program's exit, which `line` reports.
  child.stdin.on("error", () => {});
  cleanUp(t, () => {
    child.kill("SIGKILL");
    return ended;
  });
  return {
    child,
    /** Every line that it has printed. */
    lines,
    /** Its exit code, once it has ended. */
    ended,
    write: (text) => child.stdin.write(text),
    /** Waits for a line that matches, among those from index `from` on, and returns the match. */
    line: (pattern, from = 0) =>
      until(() => {
        const line = lines.slice(from).find((line) => pattern.test(line));
        if (line === undefined && hasEnded) throw new Error(`${name} ended before ${pattern}:\n${lines.join("\n")}`);
        return line?.match(pattern);
      }, `${name} to print ${pattern}`),
  };
}
