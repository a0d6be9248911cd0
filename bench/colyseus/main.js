// Runs one pass for the benchmark's harness, and prints its figures as JSON.

import { serve, watch } from "./live.js";
import { record, replay } from "./passes.js";
import { readScript } from "./script.js";

const [pass, library, scriptFile, pemFile, port] = process.argv.slice(2);
const [script, hasViews] = [readScript(scriptFile), library === "colyseus-views"];
/** @type {Record<string, () => unknown>} */
const passes = {
  record: () => record(script, hasViews),
  replay: () => replay(script, hasViews),
  serve: () => serve(script, hasViews, pemFile),
  watch: () => watch(script, pemFile, port),
};
console.log(JSON.stringify(await passes[pass]()));
