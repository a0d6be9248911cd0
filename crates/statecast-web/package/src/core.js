import { Reader, Writer } from "./bytes.js";
import { errorFrom, messageOf, StatecastError } from "./errors.js";

/**
 * @typedef {object} Exports
 * @property {WebAssembly.Memory} memory
 * @property {(length: number) => number} statecast_command
 * @property {() => number} statecast_run
 * @property {() => number} statecast_answer
 */

/** One client's instance of the wasm module. Its memory goes when the client does. */
export class Core {
  #exports;
  #writer = new Writer();
  #reader = new Reader();
  /** @type {StatecastError | undefined} */
  #fault;
  /**
   * Called once if the instance traps, after which every command throws.
   * @type {(error: StatecastError) => void}
   */
  onFault = () => {};

  /** @param {WebAssembly.Instance} instance */
  constructor(instance) {
    this.#exports = /** @type {Exports} */ (instance.exports);
  }

  /**
   * Runs a command of `src/session.rs`: its name, and then its arguments.
   * @param {[string, ...unknown[]]} command
   * @returns {any}
   */
  run(...command) {
    if (this.#fault) throw this.#fault;
    const bytes = this.#writer.encode(command);
    let isOk;
    try {
      const address = this.#exports.statecast_command(bytes.length) >>> 0;
      new Uint8Array(this.#exports.memory.buffer, address, bytes.length).set(bytes);
      isOk = this.#exports.statecast_run();
    } catch (cause) {
      throw this.#fail(cause);
    }
    if (isOk) return this.#answer();
    throw errorFrom(this.#answer());
  }

  /** @returns {any} */
  #answer() {
    return this.#reader.decode(this.#exports.memory.buffer, this.#exports.statecast_answer() >>> 0);
  }

  /** @param {unknown} cause */
  #fail(cause) {
    let words = messageOf(cause);
    try {
      const panic = this.#answer();
      if (typeof panic === "string") words = panic;
    } catch {
      // It ran out of memory while it held the buffer, and the trap's own words must do.
    }
    this.#fault = new StatecastError("internal", `the client ran out of memory, or has a bug: ${words}`, { cause });
    this.onFault(this.#fault);
    return this.#fault;
  }
}
