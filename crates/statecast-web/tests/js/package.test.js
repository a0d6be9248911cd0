// The package as a user installs it.

import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";
import { buildSync } from "esbuild";
import { cleanUp, root, start } from "#testing";
import { PACKAGE, startServer } from "./support.js";

const folder = fileURLToPath(PACKAGE);

test("the wasm and the JavaScript, as a bundler packs it, are at most 250 kB gzipped", (t) => {
  const bundle = { entryPoints: [join(folder, "src/index.js")], bundle: true, minify: true, format: "esm" };
  const files = [
    readFileSync(join(folder, "statecast.wasm")),
    buildSync({ ...bundle, write: false }).outputFiles[0].text,
  ];
  const [wasm, js] = files.map((file) => gzipSync(file, { level: 9 }).length);
  t.diagnostic(`${wasm} bytes of wasm and ${js} of JavaScript`);
  assert.ok(wasm + js <= 250_000, `${wasm} bytes of wasm and ${js} of JavaScript`);
});

test("the packed package's types, with a server's schema, pass a right program and refuse wrong ones", async (t) => {
  const project = mkdtempSync(join(tmpdir(), "statecast-"));
  cleanUp(t, () => rmSync(project, { recursive: true }));
  const packed = execFileSync("npm", ["pack", "--silent", folder], { cwd: project, encoding: "utf8" }).trim();
  execFileSync("tar", ["-xzf", packed], { cwd: project });
  mkdirSync(join(project, "node_modules"));
  renameSync(join(project, "package"), join(project, "node_modules/statecast-web"));
  assert.ok(readdirSync(join(project, "node_modules/statecast-web")).includes("statecast.wasm"));

  const schema = start(t, "statecast", ["schema", (await startServer(t)).address, "--typescript"]);
  assert.equal(await schema.ended, 0);
  writeFileSync(join(project, "schema.d.mts"), schema.lines.join("\n"));
  writeFileSync(
    join(project, "game.mts"),
    `import { connect } from "statecast-web";
    import type { Schema } from "./schema.mjs";
    const client = await connect<Schema>("127.0.0.1:1");
    for (const [entity, body, bag] of client.world.query("Body", "Bag")) {
      const sum: number = body.position[0] + bag.items[0].length;
      const echoed = await client.call("test.Echo", { sampler: client.world.get(entity, "Sampler") });
      const large: bigint = echoed.large;
      // @ts-expect-error
      client.world.get(entity, "Boddy");
      // @ts-expect-error
      client.world.set(entity, "Body", { position: "north" });
      // @ts-expect-error
      client.call("Do", { what: 1 });
      // @ts-expect-error
      client.world.spawn({}, "flog");
    }`,
  );
  const compiler = join(root, "node_modules/typescript/bin/tsc");
  const flags = "--noEmit --strict --module nodenext --target es2023 game.mts".split(" ");
  const { status, stdout } = spawnSync(process.execPath, [compiler, ...flags], { cwd: project, encoding: "utf8" });
  assert.equal(status, 0, stdout);
});

test("the manual's JavaScript passes the package's types", (t) => {
  const project = mkdtempSync(join(tmpdir(), "statecast-"));
  cleanUp(t, () => rmSync(project, { recursive: true }));
  const pages = readdirSync(join(root, "docs")).filter((name) => name.endsWith(".md"));
  const text = pages.map((name) => readFileSync(join(root, "docs", name), "utf8")).join("");
  const blocks = [...text.matchAll(/```js(.*?)```/gs)].map((match) => match[1]);
  assert.ok(blocks.length >= 2);
  const given =
    "declare function draw(entity: unknown, position: number[]): void; declare function readKeys(): number[];";
  writeFileSync(join(project, "manual.mts"), blocks.join("") + given);
  const paths = { "statecast-web": [join(folder, "types/index.d.ts")] };
  const compilerOptions = { noEmit: true, noImplicitAny: false, module: "nodenext", target: "es2023", paths };
  writeFileSync(join(project, "tsconfig.json"), JSON.stringify({ compilerOptions }));
  const compiler = join(root, "node_modules/typescript/bin/tsc");
  const { status, stdout } = spawnSync(process.execPath, [compiler], { cwd: project, encoding: "utf8" });
  assert.equal(status, 0, stdout);
});
