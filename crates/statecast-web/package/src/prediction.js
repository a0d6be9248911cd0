/** @import * as api from "statecast-web" */
/** @import { Core } from "./core.js" */

import { checkFunction, checkOptions } from "./errors.js";

const OPTIONS = ["input", "sample", "step", "rollback", "scope", "follow", "tolerances", "snapDistances"];

/**
 * Tells the core what to predict, and returns the function that runs the steps that are due.
 * @param {Core} core
 * @param {api.World} world
 * @param {api.Prediction} options
 * @returns {(now: number) => void}
 */
export function startPrediction(core, world, options) {
  checkOptions("the prediction's options", options, OPTIONS);
  const { input, sample, step, rollback, follow = [], tolerances = {}, snapDistances = {} } = options;
  checkFunction("`sample`", sample);
  if (step !== undefined) checkFunction("`step`", step);
  if (rollback !== undefined) checkFunction("`rollback`", rollback);
  core.run("step.setInput", input, {});
  core.run("step.scope", options.scope ?? (step ? "owned" : "chosen"));
  for (const component of follow) core.run("step.follow", component);
  for (const [field, distance] of Object.entries(tolerances)) core.run("step.tolerance", field, distance);
  for (const [field, distance] of Object.entries(snapDistances)) core.run("step.snap", field, distance);

  /** @type {Pick<api.Step, "mayWrite" | "once" | "spawn">} */
  const methods = {
    mayWrite: (entity) => core.run("step.mayWrite", entity),
    once: (key) => core.run("step.once", key),
    spawn: (key, components, prefab) => core.run("step.spawn", key, components, prefab),
  };
  return (now) => {
    for (let next = core.run("step.next", now); next; next = core.run("step.next", now)) {
      if ("cause" in next) {
        rollback?.(next);
        continue;
      }
      if (!next.isReplay) core.run("step.setInput", input, sample());
      step?.(world, Object.assign(next, methods), core.run("step.input", input));
    }
  };
}
