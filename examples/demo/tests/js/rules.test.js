// The page's step function against the server's, and its types against the server's schema.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { start } from "#testing";
import { loadMap } from "../../web/map.js";
import { step } from "../../web/rules.js";

test("the page's step function gives what the server's does, to within the rounding of each field", async (t) => {
  const program = start(t, "demo_steps");
  assert.equal(await program.ended, 0);
  const [{ rows, doors }, ...steps] = program.lines.map((line) => JSON.parse(line));
  loadMap({ query: () => [["1:1", { rows, land: "Island" }]] });

  let blocked = 0;
  for (const { before, now, controls, after, hasFired } of steps) {
    const pawn = structuredClone(before);
    const world = {
      has: (_, name) => name in pawn,
      get: (_, name) => structuredClone(pawn[name]),
      set: (_, name, fields) => Object.assign(pawn[name], fields),
      query: () => doors.map(({ Door, Body }) => ["1:2", Door, Body]),
    };
    assert.deepEqual(step(world, { ...now, pawn: "1:3" }, controls), { hasFired });

    const numbers = ({ Body, Cart, Gun }) => [...Body.position, ...(Cart?.velocity ?? [Gun.cooldown])];
    const story = JSON.stringify({ before, controls, after, pawn });
    for (const [index, number] of numbers(after).entries()) {
      assert.ok(Math.abs(number - numbers(pawn)[index]) < 0.00501, story);
    }
    assert.ok(Math.cos(after.Body.facing - pawn.Body.facing) > Math.cos(Math.PI / 127), story);
    if (Math.abs(controls.direction[0]) > 0.5 && pawn.Body.position[0] === before.Body.position[0]) blocked++;
  }
  assert.ok(steps.length === 8000 && blocked > 100, `only ${blocked} steps met a wall`);
});

test("web/schema.d.ts is what `statecast schema --typescript` prints for the running game", async (t) => {
  const demo = start(t, "statecast-demo", ["--port", "0", "--bots", "0"]);
  const [, address] = await demo.line(/^server: +(\S+)/);
  const schema = start(t, "statecast", ["schema", address, "--typescript"]);
  assert.equal(await schema.ended, 0);
  assert.equal(`${schema.lines.join("\n")}\n`, readFileSync(new URL("../../web/schema.d.ts", import.meta.url), "utf8"));
});

test("the demo stops by itself after --seconds, and says what to do when its port is taken", async (t) => {
  const first = start(t, "statecast-demo", ["--port", "0"]);
  const [, port] = await first.line(/^game: +http:\/\/127.0.0.1:(\d+)/);
  const second = start(t, "statecast-demo", ["--port", port], { stdio: "pipe" });
  assert.match((await second.child.stderr.toArray()).join(""), /is taken.*--port 0/);
  assert.equal(await second.ended, 1);

  const brief = start(t, "statecast-demo", ["--port", "0", "--seconds", "0.5", "--bots", "2"]);
  assert.equal(await brief.ended, 0);
  assert.match(brief.lines.at(-1), /^Stopped after \d+ ticks/);
});
