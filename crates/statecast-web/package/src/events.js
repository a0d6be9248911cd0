/** @import * as api from "statecast-web" */
/** @import { Core } from "./core.js" */

import { checkFunction, report, StatecastError } from "./errors.js";

/** @type {Record<keyof api.Events, true>} */
const EVENTS = {
  loaded: true,
  levelChanged: true,
  interrupted: true,
  resumed: true,
  moving: true,
  connected: true,
  disconnected: true,
  desync: true,
  resynced: true,
  appeared: true,
  disappeared: true,
  parentChanged: true,
  ownerChanged: true,
  authorityChanged: true,
  triggered: true,
  resolved: true,
  shownAppeared: true,
  shownDisappeared: true,
  shownParentChanged: true,
  shownTeleported: true,
  shownTriggered: true,
  spawnPaired: true,
  ownershipGained: true,
  ownershipLost: true,
  possessed: true,
  authorityGained: true,
  authorityLost: true,
  accepted: true,
  refused: true,
  call: true,
  callDropped: true,
};
const WATCHED = new Set(["added", "removed", "changed", "itemAdded", "itemChanged", "itemRemoved"]);

/** @typedef {(event: any) => void} Listener */

/** Listeners by name. One that throws does not keep an event from the others. */
class Listeners {
  /** @type {Map<string, { listener: Listener, isOn: boolean }[]>} */
  #all = new Map();

  /**
   * @param {string} name
   * @param {Listener} listener
   */
  add(name, listener) {
    checkFunction("the listener", listener);
    const entry = { listener, isOn: true };
    this.#all.set(name, [...(this.#all.get(name) ?? []), entry]);
    return () => {
      entry.isOn = false;
      this.#all.set(name, this.#all.get(name)?.filter((other) => other.isOn) ?? []);
    };
  }

  /**
   * @param {string} name
   * @param {unknown} event
   */
  tell(name, event) {
    for (const entry of this.#all.get(name) ?? []) {
      try {
        if (entry.isOn) entry.listener(event);
      } catch (error) {
        report(error);
      }
    }
  }
}

/** Takes each of the core's events to whoever waits for it: listeners, call handlers and promises. */
export class Dispatcher {
  #core;
  #listeners = new Listeners();
  #watchers = new Listeners();
  /** @type {Map<string, (args: any, call: any) => unknown>} */
  #handlers = new Map();
  /** @type {Map<string, { resolve: (value: any) => void, reject: (error: unknown) => void }>} */
  #waiting = new Map();

  /** @param {Core} core */
  constructor(core) {
    this.#core = core;
  }

  /**
   * @param {string} type
   * @param {Listener} listener
   */
  on(type, listener) {
    if (Object.hasOwn(EVENTS, type)) return this.#listeners.add(type, listener);
    const hint = WATCHED.has(type) ? "`watch` a component for it" : `choose from ${Object.keys(EVENTS).join(", ")}`;
    throw new StatecastError("unknown", `\`on\` has no event "${type}"; ${hint}`);
  }

  /**
   * @param {string} component
   * @param {Listener} listener
   */
  watch(component, listener) {
    this.#core.run("client.watch", component);
    return this.#watchers.add(component, listener);
  }

  /**
   * @param {string} name
   * @param {(args: any, call: any) => unknown} handler
   */
  handle(name, handler) {
    checkFunction("the handler", handler);
    if (this.#handlers.has(name)) throw new StatecastError("invalid", `call \`${name}\` has a handler already`);
    this.#handlers.set(name, handler);
    return () => {
      if (this.#handlers.get(name) === handler) this.#handlers.delete(name);
    };
  }

  /**
   * The outcome of the request or call with that id. A failure is ordinary play, and raises an event too, so a game
   * may ignore the promise.
   * @param {string} id
   * @returns {Promise<any>}
   */
  outcome(id) {
    const promise = new Promise((resolve, reject) => this.#waiting.set(id, { resolve, reject }));
    promise.catch(() => {});
    return promise;
  }

  /** @param {{ type: string, [member: string]: any }} described An event as `src/events.rs` describes it. */
  dispatch({ id, ...event }) {
    if (event.type === "call") {
      this.#runCall(id, event);
    } else if (id) {
      const waiting = this.#waiting.get(id);
      this.#waiting.delete(id);
      if (event.error) waiting?.reject(event.error);
      else waiting?.resolve(event.value);
    } else if (event.type === "disconnected") {
      // The core has settled them all, unless it is the core that failed.
      for (const { reject } of this.#waiting.values()) reject(event.error);
      this.#waiting.clear();
    }
    if (WATCHED.has(event.type)) this.#watchers.tell(event.component, event);
    else this.#listeners.tell(event.type, event);
  }

  /**
   * @param {number | null} id What to reply under, if the call expects that.
   * @param {Record<string, any>} call
   */
  async #runCall(id, call) {
    const handler = this.#handlers.get(call.name);
    try {
      let reply = handler?.(call.args, call);
      if (reply instanceof Promise) reply = await reply;
      // A slow handler may outlast the connection.
      if (handler && id !== null && this.#core.run("client.id") !== null)
        return this.#core.run("call.reply", id, reply);
    } catch (error) {
      report(error);
    }
    if (id !== null) this.#core.run("call.ignore", id);
  }
}
