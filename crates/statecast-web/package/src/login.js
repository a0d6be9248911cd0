/** @import * as api from "statecast-web" */

import { checkOptions, StatecastError } from "./errors.js";

const SECRET = /^[\w-]{43}$/;

/**
 * The secrets of a page that may not use storage, and of Node.
 * @type {Map<string, string>}
 */
const unsaved = new Map();

/**
 * What the server's doorkeeper is shown, if anything.
 * @param {api.Login} login
 * @param {string} server Each has a secret of its own, so that none can pose as the player to another.
 */
export function credentials(login, server) {
  checkOptions("`login`", login, ["token", "password", "remember", "secret"]);
  const { token, password, remember, secret = remember ? keptSecret(remember, server) : undefined } = login;
  for (const [name, value] of Object.entries({ token, password, secret })) {
    if (typeof (value ?? "") !== "string") throw new StatecastError("wrongType", `\`login.${name}\` must be a string`);
  }
  if (secret && !SECRET.test(secret)) {
    throw new StatecastError("invalid", "`login.secret` must be 32 random bytes in base64url, without padding");
  }
  const shown = Object.entries({ token: token?.trim(), password, secret }).filter(([, value]) => value);
  return shown.length > 0 ? new TextEncoder().encode(JSON.stringify(Object.fromEntries(shown))) : undefined;
}

/**
 * @param {"tab" | "browser"} where
 * @param {string} server
 */
function keptSecret(where, server) {
  if (where !== "tab" && where !== "browser") {
    throw new StatecastError("invalid", `\`login.remember\` must be "tab" or "browser", and is ${String(where)}`);
  }
  const name = `statecast secret ${server}`;
  const fresh = btoa(String.fromCharCode(...crypto.getRandomValues(new Uint8Array(32))))
    .replaceAll("+", "-")
    .replaceAll("/", "_")
    .replace("=", "");
  try {
    const storage = where === "tab" ? sessionStorage : localStorage;
    const kept = storage.getItem(name);
    if (kept !== null && SECRET.test(kept)) return kept;
    storage.setItem(name, fresh);
    return fresh;
  } catch {
    if (!unsaved.has(name)) unsaved.set(name, fresh);
    return unsaved.get(name);
  }
}
