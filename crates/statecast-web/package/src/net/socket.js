// What the two transports have in common.

/**
 * @typedef {object} Socket One connection, which carries datagrams.
 * @property {import("statecast-web").Transport} transport
 * @property {(datagram: Uint8Array<ArrayBuffer>) => void} send
 * @property {() => number} room How many more bytes it will take now.
 * @property {(code: number, reason: string) => void} close
 */

/**
 * @typedef {object} Listener What a socket tells. It says nothing before its maker has returned.
 * @property {() => void} opened
 * @property {(datagram: Uint8Array) => void} datagram
 * @property {(code: number, reason: string) => void} closed With a code of the core's `DisconnectReason`.
 */

export const LEFT = 2;
export const PROTOCOL = 6;
/** The link failed, and neither end meant it to. It is also the greatest code. */
export const FAILED = 7;

export const MAX_DATAGRAM = 1100;
/** How many bytes may wait to be sent. Beyond them the core holds back, and sends what is newest when there is room. */
export const MAX_BACKLOG = 64 << 10;

/** @param {number} code */
export function isOurs(code) {
  return code >= 1 && code <= FAILED;
}
