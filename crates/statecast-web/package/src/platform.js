// What differs between a browser and Node.

import { messageOf, StatecastError } from "./errors.js";

/**
 * Imports a module that only Node needs, out of a bundler's sight.
 * @param {string} name
 */
function importInNode(name) {
  return import(/* webpackIgnore: true */ /* @vite-ignore */ name);
}

/** @type {Map<string, Promise<WebAssembly.Module>>} */
const modules = new Map();

/**
 * Compiles the wasm module, once for all clients.
 * @param {string | URL | WebAssembly.Module} source
 * @returns {Promise<WebAssembly.Module>}
 */
export async function loadModule(source = new URL("../statecast.wasm", import.meta.url)) {
  if (source instanceof WebAssembly.Module) return source;
  const url = String(source);
  const module = modules.get(url) ?? compile(url);
  modules.set(url, module);
  try {
    return await module;
  } catch (cause) {
    modules.delete(url);
    const advice = "If a bundler has not copied `statecast-web/statecast.wasm`, serve it and give its URL as `wasm`";
    throw new StatecastError("unsupported", `${url} could not be loaded: ${messageOf(cause)}. ${advice}`, { cause });
  }
}

/** @param {string} url */
async function compile(url) {
  if (!/^(https?|data|blob):/.test(url) && "process" in globalThis && !("document" in globalThis)) {
    const { readFile } = await importInNode("node:fs/promises");
    return WebAssembly.compile(await readFile(url.startsWith("file:") ? new URL(url) : url));
  }
  const response = await fetch(url);
  if (!response.ok) throw new Error(`the server answered ${response.status}`);
  if (response.headers.get("content-type") === "application/wasm") return WebAssembly.compileStreaming(response);
  return WebAssembly.compile(await response.arrayBuffer());
}

/** @returns {Promise<typeof WebSocket>} */
export async function loadWebSocket() {
  try {
    return globalThis.WebSocket ?? (await importInNode("ws")).WebSocket;
  } catch (cause) {
    throw new StatecastError("unsupported", "there is no WebSocket here. Install `ws`, or use Node 22", { cause });
  }
}
