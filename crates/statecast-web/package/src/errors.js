/** @import * as api from "statecast-web" */

/** @implements {api.StatecastError} */
export class StatecastError extends Error {
  name = /** @type {const} */ ("StatecastError");

  /**
   * @param {api.ErrorCode} code
   * @param {string} message
   * @param {{ reason?: string, cause?: unknown }} [details]
   */
  constructor(code, message, { reason, ...options } = {}) {
    super(message, options);
    this.code = code;
    this.reason = reason;
  }
}

/** The core's advice names Rust's methods. */
const OWN_WORDS = [
  ["send a call, ask with `request_authority`, or use `set_local`", "send a call, or ask with `requestAuthority`"],
  ["`request_despawn`", "`requestDespawn`"],
  ["between `Connected` and `Disconnected`", "before `disconnected`"],
  ["needs a player key", 'needs a player key; connect with `login: { remember: "tab" }`'],
];

/** @param {{ code: api.ErrorCode, message: string, reason?: string }} described An error as the core gives it. */
export function errorFrom({ code, message, reason }) {
  const own = OWN_WORDS.reduce((text, [rust, js]) => text.replace(rust, js), message);
  return new StatecastError(code, own, { reason });
}

/**
 * Reports the game's own error as uncaught, without stopping what the client is doing.
 * @param {unknown} error
 */
export function report(error) {
  queueMicrotask(() => {
    throw error;
  });
}

/**
 * Refuses options that are not an object, or have a member that nothing would read.
 * @param {string} what
 * @param {unknown} options
 * @param {string[]} known
 */
export function checkOptions(what, options, known) {
  if (typeof options !== "object" || options === null) {
    throw new StatecastError("wrongType", `expected an object for ${what}, found ${String(options)}`);
  }
  const stray = Object.keys(options).find((name) => !known.includes(name));
  if (stray !== undefined) {
    throw new StatecastError("unknown", `there is no \`${stray}\` in ${what}; choose from ${known.join(", ")}`);
  }
}

/**
 * @param {string} name
 * @param {unknown} value
 * @param {number} max
 */
export function checkNumber(name, value, max) {
  if (typeof value !== "number" || !(value >= 0 && value <= max)) {
    throw new StatecastError("outOfRange", `\`${name}\` must be a number from 0 to ${max}, and is ${String(value)}`);
  }
}

/**
 * @param {string} what
 * @param {unknown} value
 */
export function checkFunction(what, value) {
  if (typeof value !== "function") {
    throw new StatecastError("wrongType", `expected a function for ${what}, found ${typeof value}`);
  }
}

/** @param {unknown} error */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}
