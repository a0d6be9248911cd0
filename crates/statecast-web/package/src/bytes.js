// Values as the bytes in which they cross to and from wasm. `src/js.rs` is the other side.

import { StatecastError } from "./errors.js";

const [UNDEFINED, NULL, BOOL, NUMBER, BIGINT, TEXT, BYTES, ARRAY, SET, MAP, OBJECT, ENTITY] = Array(12).keys();
const MAX_DEPTH = 100;
/** Text shorter than this is quicker to convert by hand, if it is ASCII. */
const SHORT = 32;
/** The buffer's size, unless a large value is passing through. */
const ROOM = 1 << 14;

const encoder = new TextEncoder();
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

export class Writer {
  #bytes = new Uint8Array(ROOM);
  #view = new DataView(this.#bytes.buffer);
  #at = 0;

  /**
   * The result is good until the next call.
   * @param {unknown} value
   */
  encode(value) {
    this.#at = 0;
    if (this.#bytes.length > ROOM) this.#resize(ROOM);
    this.#value(value, 0);
    return this.#bytes.subarray(0, this.#at);
  }

  /** @param {number} size */
  #resize(size) {
    const written = this.#bytes.subarray(0, this.#at);
    this.#bytes = new Uint8Array(size);
    this.#bytes.set(written);
    this.#view = new DataView(this.#bytes.buffer);
  }

  /**
   * Takes that many bytes, and says where they start. It may replace the buffer and its view.
   * @param {number} length
   */
  #claim(length) {
    if (this.#at + length > this.#bytes.length) this.#resize(2 * (this.#at + length));
    this.#at += length;
    return this.#at - length;
  }

  /**
   * Writes a tag, and claims the bytes after it.
   * @param {number} tag
   */
  #tag(tag, length = 0) {
    const at = this.#claim(1 + length);
    this.#bytes[at] = tag;
    return at + 1;
  }

  /** @param {number} count */
  #count(count) {
    const at = this.#claim(4);
    this.#view.setUint32(at, count, true);
  }

  /** @param {Uint8Array} bytes */
  #blob(bytes) {
    this.#count(bytes.length);
    const at = this.#claim(bytes.length);
    this.#bytes.set(bytes, at);
  }

  /** @param {string} text */
  #text(text) {
    if (text.length >= SHORT || /[^ -~]/.test(text)) return this.#blob(encoder.encode(text));
    this.#count(text.length);
    const at = this.#claim(text.length);
    for (let index = 0; index < text.length; index++) this.#bytes[at + index] = text.charCodeAt(index);
  }

  /**
   * @param {unknown} value
   * @param {number} depth
   */
  #value(value, depth) {
    if (value === undefined || value === null) {
      this.#tag(value === null ? NULL : UNDEFINED);
    } else if (typeof value === "boolean") {
      const at = this.#tag(BOOL, 1);
      this.#bytes[at] = Number(value);
    } else if (typeof value === "number") {
      const at = this.#tag(NUMBER, 8);
      this.#view.setFloat64(at, value, true);
    } else if (typeof value === "bigint") {
      if (BigInt.asIntN(128, value) !== value) throw new StatecastError("outOfRange", `${value} does not fit 64 bits`);
      const at = this.#tag(BIGINT, 16);
      this.#view.setBigInt64(at, value, true);
      this.#view.setBigInt64(at + 8, value >> 64n, true);
    } else if (typeof value === "string") {
      this.#tag(TEXT);
      this.#text(value);
    } else if (typeof value !== "object") {
      throw new StatecastError("wrongType", `a ${typeof value} cannot be sent`);
    } else if (depth < MAX_DEPTH) {
      this.#object(value, depth + 1);
    } else {
      throw new StatecastError("tooLarge", `a value nests more than ${MAX_DEPTH} deep, or contains itself`);
    }
  }

  /**
   * @param {object} value
   * @param {number} depth
   */
  #object(value, depth) {
    const sort = Array.isArray(value) ? "Array" : Object.prototype.toString.call(value).slice(8, -1);
    if (sort === "Uint8Array") {
      this.#tag(BYTES);
      this.#blob(/** @type {Uint8Array} */ (value));
    } else if (sort === "Map") {
      const pairs = [.../** @type {Map<unknown, unknown>} */ (value)];
      this.#tag(MAP);
      this.#count(pairs.length);
      for (const pair of pairs) for (const part of pair) this.#value(part, depth);
    } else if (sort === "Set" || sort.endsWith("Array")) {
      // Typed arrays too, since maths libraries keep their vectors in them.
      const items = [.../** @type {Iterable<unknown>} */ (value)];
      this.#tag(sort === "Set" ? SET : ARRAY);
      this.#count(items.length);
      for (const item of items) this.#value(item, depth);
    } else if (sort === "Object") {
      const members = Object.entries(value);
      this.#tag(OBJECT);
      this.#count(members.length);
      for (const [name, member] of members) {
        this.#text(name);
        this.#value(member, depth);
      }
    } else {
      throw new StatecastError("wrongType", `an object of the class ${sort} cannot be sent`);
    }
  }
}

export class Reader {
  #bytes = new Uint8Array();
  #view = new DataView(this.#bytes.buffer);
  #at = 0;

  /**
   * @param {ArrayBuffer} memory
   * @param {number} address
   */
  decode(memory, address) {
    if (this.#bytes.buffer !== memory) {
      this.#bytes = new Uint8Array(memory);
      this.#view = new DataView(memory);
    }
    this.#at = address;
    return this.#value();
  }

  /** @param {number} length */
  #skip(length) {
    this.#at += length;
    return this.#at - length;
  }

  #count() {
    return this.#view.getUint32(this.#skip(4), true);
  }

  #text() {
    const start = this.#skip(this.#count());
    const end = this.#at;
    let [text, at] = ["", start];
    if (end - start < SHORT) while (at < end && this.#bytes[at] < 0x80) text += String.fromCharCode(this.#bytes[at++]);
    return at === end ? text : decoder.decode(this.#bytes.subarray(start, end));
  }

  /** @returns {unknown[]} */
  #items() {
    const items = [];
    for (let left = this.#count(); left > 0; left--) items.push(this.#value());
    return items;
  }

  #object() {
    /** @type {Record<string, unknown>} */
    const object = {};
    for (let left = this.#count(); left > 0; left--) {
      const name = this.#text();
      const value = this.#value();
      // Another player can choose the names in a dynamic value, and assigning to this one would set the prototype.
      if (name !== "__proto__") object[name] = value;
      else Object.defineProperty(object, name, { value, enumerable: true, writable: true, configurable: true });
    }
    return object;
  }

  /** @returns {unknown} */
  #value() {
    const view = this.#view;
    switch (this.#bytes[this.#at++]) {
      case NULL:
        return null;
      case BOOL:
        return this.#bytes[this.#at++] !== 0;
      case NUMBER:
        return view.getFloat64(this.#skip(8), true);
      case BIGINT:
        return view.getBigUint64(this.#skip(8), true) + (view.getBigInt64(this.#skip(8), true) << 64n);
      case TEXT:
        return this.#text();
      case BYTES:
        return this.#bytes.slice(this.#skip(this.#count()), this.#at);
      case ARRAY:
        return this.#items();
      case SET:
        return new Set(this.#items());
      case MAP:
        return new Map(Array.from({ length: this.#count() }, () => [this.#value(), this.#value()]));
      case OBJECT:
        return this.#object();
      case ENTITY: {
        const [low, high] = [this.#count(), this.#count()];
        return `${high >>> 8}:${(high & 0xff) * 2 ** 32 + low}`;
      }
      default:
        return undefined;
    }
  }
}
