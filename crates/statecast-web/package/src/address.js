import { StatecastError } from "./errors.js";

const MAX_HASHES = 8;
const FORM = /^(\[[0-9a-f:.]+\]|[a-z0-9._-]+):(\d{1,5})(?:\/([\w-]{1,64}))?(?:#(.*))?$/i;

/** A join address: `host:port`, then perhaps `/room`, then perhaps `#` and certificate hashes. */
export class Address {
  /** @param {string} text */
  constructor(text) {
    const [, host, port, room, hashes] = (typeof text === "string" && FORM.exec(text.trim())) || [];
    if (!host || Number(port) < 1 || Number(port) > 65535) {
      const form = "host:port, host:port/room or either with #hash, as the server prints it";
      throw new StatecastError("invalid", `${JSON.stringify(text)} is not a join address. Write ${form}`);
    }
    const parsed = hashes === undefined ? [] : parseHashes(hashes);
    if (!parsed) {
      const form = `1 to ${MAX_HASHES} hashes of 64 hex digits, with commas between`;
      throw new StatecastError("invalid", `after its #, a join address has ${form}. Copy the whole address`);
    }
    this.host = host.toLowerCase();
    this.port = Number(port);
    /** @type {string | undefined} */
    this.room = room;
    this.hashes = parsed;
  }

  /**
   * Takes the hashes that the server will use from now on. A server with a public certificate needs none.
   * @param {string} text
   */
  renew(text) {
    if (this.hashes.length > 0) this.hashes = parseHashes(text) ?? this.hashes;
  }

  get webTransportUrl() {
    // Over UDP, Chromium tries only the IPv6 address of `localhost`. A pinned certificate is good for any name.
    return `https://${this.host === "localhost" && this.hashes.length > 0 ? "127.0.0.1" : this.host}:${this.port}/`;
  }

  get webSocketUrl() {
    return `${isLoopback(this.host) ? "ws" : "wss"}://${this.host}:${this.port}/`;
  }

  toString() {
    const hashes = this.hashes.length > 0 ? `#${this.hashes.join(",")}` : "";
    return `${this.host}:${this.port}${this.room ? `/${this.room}` : ""}${hashes}`;
  }
}

/** @param {string} text */
function parseHashes(text) {
  const hashes = text.trim().toLowerCase().split(",");
  return hashes.length <= MAX_HASHES && hashes.every((hash) => /^[0-9a-f]{64}$/.test(hash)) ? hashes : undefined;
}

/** @param {string} host */
function isLoopback(host) {
  return /^(localhost|127(\.\d+){3}|\[::1\])$/.test(host);
}

/**
 * Refuses a URL over which a login would cross the network in the clear.
 * @param {string | URL} given
 */
export function checkWebSocketUrl(given) {
  let url;
  try {
    url = new URL(given);
  } catch {
    // Refused below.
  }
  if (url?.protocol === "wss:" || (url?.protocol === "ws:" && isLoopback(url.hostname))) return url.href;
  throw new StatecastError("invalid", `\`websocketUrl\` must start with wss://, or ws:// on loopback, and is ${given}`);
}
