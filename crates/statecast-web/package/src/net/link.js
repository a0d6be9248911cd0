/** @import { Conditions, Transport } from "statecast-web" */
/** @import { Core } from "../core.js" */
/** @import { Route } from "./dial.js" */

import { Lane } from "./conditions.js";
import { Dial } from "./dial.js";
import { MAX_DATAGRAM } from "./socket.js";

const FIRST_WAIT = 250;
const LONGEST_WAIT = 2000;

/** Joins the core to a connection, and to another whenever the core is resuming. */
export class Link {
  /** @type {Transport | undefined} That of the last connection that opened. */
  transport;
  #core;
  #route;
  #onNews;
  /** @type {Dial | undefined} */
  #dial;
  #incoming = new Lane();
  #outgoing = new Lane();
  /** @type {(() => void)[]} What has come since the last run. */
  #arrivals = [];
  #wait = 0;
  /** @type {number | undefined} */
  #redialAt;

  /**
   * @param {Core} core
   * @param {Route} route
   * @param {Readonly<Conditions>} conditions
   * @param {() => void} onNews Called when the core may have something to do.
   */
  constructor(core, route, conditions, onNews) {
    this.#core = core;
    this.#route = route;
    this.#onNews = onNews;
    this.conditions = conditions;
    this.address = route.address;
    this.#open();
  }

  /** Before events are read. The world changes only here, so nobody finds it ahead of the events that tell of it. */
  receive() {
    for (const arrival of this.#arrivals.splice(0)) arrival();
  }

  /**
   * Before the core's tick.
   * @param {number} now
   */
  prepare(now) {
    if (!this.#core.run("link.isResuming")) {
      this.#wait = 0;
    } else if (!this.#dial) {
      // At random, so that clients who were cut off together do not return together.
      this.#redialAt ??= now + (this.#wait * (1 + Math.random())) / 2;
      if (now >= this.#redialAt) this.#open();
    }
    this.#core.run("link.capacity", MAX_DATAGRAM, this.#dial?.socket?.room() ?? MAX_DATAGRAM);
  }

  /** After the core's tick. With no connection the datagrams are lost, so none reaches the next. */
  send() {
    const socket = this.#dial?.socket;
    for (const datagram of this.#core.run("link.transmit")) {
      if (socket) this.#outgoing.carry(this.conditions, () => socket.send(datagram));
    }
    const closing = this.#core.run("link.close");
    if (closing) this.close(closing.code, closing.reason);
  }

  /**
   * @param {number} code
   * @param {string} reason
   */
  close(code, reason) {
    this.#outgoing.flush();
    this.#incoming.clear();
    this.#arrivals = [];
    this.#dial?.close(code, reason);
    this.#dial = undefined;
  }

  #open() {
    // Where WebTransport lost last time, it gets only a short start.
    const fallbackAfter = Math.min(this.#route.fallbackAfter, this.transport === "websocket" ? FIRST_WAIT : Infinity);
    if (this.#redialAt !== undefined) this.#wait = Math.min(Math.max(2 * this.#wait, FIRST_WAIT), LONGEST_WAIT);
    this.#redialAt = undefined;
    this.#dial = new Dial(
      { ...this.#route, fallbackAfter },
      {
        opened: () => {
          this.transport = this.#dial?.socket?.transport;
          this.#onNews();
        },
        datagram: (datagram) =>
          this.#incoming.carry(this.conditions, () => this.#hear(() => this.#core.run("link.datagram", datagram))),
        closed: (code, reason) => {
          this.#outgoing.clear();
          this.#incoming.flush();
          this.#hear(() => {
            this.#dial = undefined;
            this.#core.run("link.closed", code, reason);
          });
        },
      },
    );
  }

  /** @param {() => void} arrival */
  #hear(arrival) {
    this.#arrivals.push(arrival);
    this.#onNews();
  }
}
