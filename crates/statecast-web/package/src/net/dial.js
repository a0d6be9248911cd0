/** @import { Transport } from "statecast-web" */
/** @import { Address } from "../address.js" */
/** @import { Listener, Socket } from "./socket.js" */

import { FAILED } from "./socket.js";
import { openWebSocket } from "./websocket.js";
import { openWebTransport } from "./webtransport.js";

/**
 * @typedef {object} Route
 * @property {Address} address
 * @property {string} websocketUrl
 * @property {Transport[]} transports In the order in which to try them.
 * @property {number} fallbackAfter How long each has before the next is tried beside it.
 * @property {number} timeout How long the last has.
 */

const TITLES = { webtransport: "WebTransport", websocket: "WebSocket" };

/**
 * One attempt to connect, and the connection that it makes. Blocked UDP gives no error, only silence, so the next
 * transport does not wait for the last to fail. The first to open wins.
 */
export class Dial {
  /** @type {Socket | undefined} The one that opened, until it closes. */
  socket;
  #route;
  #listener;
  #untried;
  /** @type {Set<Socket>} Those that are still listened to. */
  #live = new Set();
  /** @type {string[]} */
  #failures = [];
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #timer;

  /**
   * @param {Route} route
   * @param {Listener} listener
   */
  constructor(route, listener) {
    this.#route = route;
    this.#listener = listener;
    this.#untried = [...route.transports];
    this.#tryNext();
  }

  /**
   * The listener hears nothing more.
   * @param {number} code
   * @param {string} reason
   */
  close(code, reason) {
    clearTimeout(this.#timer);
    for (const socket of this.#live) socket.close(code, reason);
    this.#live.clear();
    this.socket = undefined;
  }

  #tryNext() {
    const { address, websocketUrl, fallbackAfter, timeout } = this.#route;
    const transport = this.#untried.shift();
    if (!transport) return this.#giveUp();
    /** @type {Listener} */
    const listener = {
      opened: () => this.#live.has(socket) && this.#opened(socket),
      datagram: (datagram) => socket === this.socket && this.#listener.datagram(datagram),
      closed: (code, reason) => this.#live.delete(socket) && this.#closed(socket, code, reason),
    };
    const socket =
      transport === "websocket" ? openWebSocket(websocketUrl, listener) : openWebTransport(address, listener);
    this.#live.add(socket);
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#tryNext(), this.#untried.length > 0 ? fallbackAfter : timeout);
  }

  /** @param {Socket} socket */
  #opened(socket) {
    this.#live.delete(socket);
    this.close(FAILED, "another transport opened first");
    this.#live.add(socket);
    this.socket = socket;
    this.#listener.opened();
  }

  /**
   * @param {Socket} socket
   * @param {number} code
   * @param {string} reason
   */
  #closed(socket, code, reason) {
    if (socket === this.socket || code !== FAILED) return this.#end(code, reason);
    this.#failures.push(`${TITLES[socket.transport]}: ${reason.replace(/\.$/, "")}`);
    if (this.#untried.length > 0 || this.#live.size === 0) this.#tryNext();
  }

  #giveUp() {
    const silent = [...this.#live].map((socket) => `${TITLES[socket.transport]}: no answer`);
    this.#end(FAILED, [...this.#failures, ...silent].join("; "));
  }

  /**
   * @param {number} code
   * @param {string} reason
   */
  #end(code, reason) {
    this.close(FAILED, "the client gave up");
    this.#listener.closed(code, reason);
  }
}
