/** @import { Conditions, Transport } from "statecast-web" */
/** @import { Core } from "../core.js" */
/** @import { Route } from "./dial.js" */

import { Lane } from "./conditions.js";
import { Dial } from "./dial.js";
import { FAILED, MAX_DATAGRAM } from "./socket.js";

const FIRST_WAIT = 250;
const LONGEST_WAIT = 2000;

/** Joins the core to a connection, and to another whenever the core is resuming or moving. */
export class Link {
  /** @type {Transport | undefined} That of the last connection that opened. */
  transport;
  /** Whether one has opened to this server. Until then: when to stop trying, and why the last try failed. */
  hasOpened = false;
  deadline = 0;
  trouble = "";
  #core;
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
    this.route = route;
    this.#onNews = onNews;
    this.conditions = conditions;
    this.begin(route);
  }

  /**
   * Dials a server for the first time. Each gets a resume key of its own, so none can pose as the client to another.
   * @param {Route} route
   */
  begin(route) {
    this.close(FAILED, "the connection was replaced");
    this.#core.run("link.resumeKey", crypto.getRandomValues(new Uint8Array(16)));
    this.#core.run("link.room", route.address.room ?? "");
    this.route = route;
    this.hasOpened = false;
    this.deadline = performance.now() + route.timeout;
    this.trouble = "no answer";
    this.#redialAt = undefined;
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
    if (!this.#core.run("link.needsDialling")) {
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
    // Where WebTransport lost last time, it gets only a short start, and none while a player waits between servers.
    const start = this.hasOpened ? FIRST_WAIT : 0;
    const fallbackAfter = Math.min(this.route.fallbackAfter, this.transport === "websocket" ? start : Infinity);
    if (this.#redialAt !== undefined) this.#wait = Math.min(Math.max(2 * this.#wait, FIRST_WAIT), LONGEST_WAIT);
    this.#redialAt = undefined;
    this.#dial = new Dial(
      { ...this.route, fallbackAfter },
      {
        opened: () => {
          this.transport = this.#dial?.socket?.transport;
          this.hasOpened = true;
          this.#onNews();
        },
        datagram: (datagram) =>
          this.#incoming.carry(this.conditions, () => this.#hear(() => this.#core.run("link.datagram", datagram))),
        closed: (code, reason) => {
          this.#outgoing.clear();
          this.#incoming.flush();
          this.#hear(() => {
            this.#dial = undefined;
            this.trouble = reason;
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
