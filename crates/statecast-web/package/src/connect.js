/** @import * as api from "statecast-web" */
/** @import { Route } from "./net/dial.js" */

import { Address, checkWebSocketUrl } from "./address.js";
import { Client } from "./client.js";
import { Core } from "./core.js";
import { Driver } from "./driver.js";
import { checkNumber, checkOptions, StatecastError } from "./errors.js";
import { credentials } from "./login.js";
import { checkConditions } from "./net/conditions.js";
import { loadModule } from "./platform.js";

const LINK_OPTIONS = ["login", "transport", "websocketUrl", "fallbackAfter", "conditions", "signal", "wasm"];
const CORE_OPTIONS = ["timeout", "correctionTime", "interpolation", "memoryLimit", "sendRate", "keepWorld"];
/** What `setTimeout` can count. */
const LONGEST_TIME = 2 ** 31 - 1;

/** @type {typeof api.connect} */
export async function connect(address, options = {}) {
  checkOptions("the options of `connect`", options, [...LINK_OPTIONS, ...CORE_OPTIONS]);
  const { signal, login = {}, websocketUrl } = options;
  const route = routeTo(address, options);
  const conditions = checkConditions(options.conditions ?? {});
  const { host, port } = route.address;
  const shown = credentials(login, `${host}:${port} ${route.websocketUrl}`);

  const core = new Core(await WebAssembly.instantiate(await loadModule(options.wasm)));
  signal?.throwIfAborted();
  configure(core, options);
  if (shown) core.run("link.credentials", shown);

  // One URL leads to one server.
  const onward = { ...options, websocketUrl: typeof websocketUrl === "function" ? websocketUrl : undefined };
  const driver = new Driver(core, route, conditions, (next) => routeTo(next, onward));
  const abort = () => driver.disconnect("it gave up joining");
  signal?.addEventListener("abort", abort);
  try {
    await driver.connected;
    // The schema's type is the caller's promise, which nothing here can check.
    return /** @type {any} */ (new Client(core, driver));
  } finally {
    signal?.removeEventListener("abort", abort);
    signal?.throwIfAborted();
  }
}

/**
 * @param {string} text
 * @param {api.Options} options
 * @returns {Route}
 */
function routeTo(text, { transport = "auto", websocketUrl, fallbackAfter = 1500, timeout = 10_000 }) {
  const address = new Address(text);
  if (!["auto", "webtransport", "websocket"].includes(transport)) {
    const choices = '"auto", "webtransport" or "websocket"';
    throw new StatecastError("invalid", `\`transport\` must be ${choices}, and is ${String(transport)}`);
  }
  checkNumber("fallbackAfter", fallbackAfter, LONGEST_TIME);
  checkNumber("timeout", timeout, LONGEST_TIME);
  const url = typeof websocketUrl === "function" ? websocketUrl(text) : websocketUrl;
  return {
    address,
    websocketUrl: url === undefined ? address.webSocketUrl : checkWebSocketUrl(url),
    transports: transport === "auto" ? ["webtransport", "websocket"] : [transport],
    fallbackAfter,
    timeout,
  };
}

/**
 * @param {Core} core
 * @param {api.Options} options
 */
function configure(core, { timeout, correctionTime, interpolation = {}, memoryLimit, sendRate, keepWorld }) {
  checkOptions("`interpolation`", interpolation, ["minDelay", "maxDelay", "extrapolation"]);
  const { minDelay, maxDelay, extrapolation } = interpolation;
  core.run("new", timeout, correctionTime, minDelay, maxDelay, extrapolation, memoryLimit, sendRate, keepWorld);
}
