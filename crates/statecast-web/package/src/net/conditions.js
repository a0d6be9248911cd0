/** @import { Conditions } from "statecast-web" */

import { checkNumber, checkOptions } from "../errors.js";

const MAX_DELAY = 60_000;
/** How many datagrams one direction holds. More are lost, as on a full link. */
const MAX_HELD = 4096;

/**
 * @param {Partial<Conditions>} given
 * @returns {Readonly<Conditions>}
 */
export function checkConditions(given) {
  checkOptions("`conditions`", given, ["delay", "jitter", "loss"]);
  const { delay = 0, jitter = 0, loss = 0 } = given;
  checkNumber("delay", delay, MAX_DELAY);
  checkNumber("jitter", jitter, MAX_DELAY);
  checkNumber("loss", loss, 1);
  return Object.freeze({ delay, jitter, loss });
}

/** One direction of a link that is made worse on purpose. It keeps the order. */
export class Lane {
  /** @type {{ due: number, deliver: () => void }[]} */
  #held = [];
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #timer;

  /**
   * @param {Conditions} conditions
   * @param {() => void} deliver
   */
  carry({ delay, jitter, loss }, deliver) {
    if (Math.random() < loss || this.#held.length >= MAX_HELD) return;
    this.#held.push({ due: performance.now() + delay + Math.random() * jitter, deliver });
    // A hidden tab's timers are slow, so each datagram also releases those before it.
    this.#release(performance.now());
  }

  /** Delivers all that it holds, at once. */
  flush() {
    this.#release(Infinity);
  }

  /** @param {number} now */
  #release(now) {
    while (this.#held.length > 0 && this.#held[0].due <= now) this.#held.shift()?.deliver();
    clearTimeout(this.#timer);
    if (this.#held.length > 0)
      this.#timer = setTimeout(() => this.#release(performance.now()), this.#held[0].due - now);
  }

  clear() {
    this.#held = [];
    clearTimeout(this.#timer);
  }
}
