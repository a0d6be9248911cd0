/** @import { Address } from "../address.js" */
/** @import { Listener, Socket } from "./socket.js" */

import { messageOf } from "../errors.js";
import { FAILED, isOurs, MAX_BACKLOG } from "./socket.js";

/** How many datagrams the browser keeps while the page is busy, in each direction. Its own default is one. */
const QUEUE = 512;
const MAX_HASH_TEXT = 1024;
/** How long the last datagrams get to leave before a close, in milliseconds. */
const LINGER = 200;

/**
 * @param {Address} address It is told the server's new hashes.
 * @param {Listener} listener
 * @returns {Socket}
 */
export function openWebTransport(address, listener) {
  /** @type {WebTransport | undefined} */
  let session;
  /** @type {WritableStreamDefaultWriter<Uint8Array> | undefined} */
  let writer;
  /** @type {Promise<void> | undefined} */
  let lastWrite;
  let backlog = 0;

  async function run() {
    if (typeof WebTransport === "undefined") throw new Error("it needs a browser that has it, and a secure page");
    const hashes = address.hashes.map((hex) => ({ algorithm: "sha-256", value: fromHex(hex) }));
    session = new WebTransport(address.webTransportUrl, hashes.length > 0 ? { serverCertificateHashes: hashes } : {});
    // Whatever stops these also settles `closed`, which says why.
    play(session).catch(() => {});
    followHashes(session, address).catch(() => {});
    return session.closed;
  }

  /** @param {WebTransport} session */
  async function play(session) {
    await session.ready;
    // The standard has renamed these, and browsers have one or the other.
    const datagrams = /** @type {any} */ (session.datagrams);
    for (const way of ["incoming", "outgoing"]) {
      datagrams[`${way}MaxBufferedDatagrams` in datagrams ? `${way}MaxBufferedDatagrams` : `${way}HighWaterMark`] =
        QUEUE;
    }
    writer = (datagrams.createWritable?.() ?? datagrams.writable).getWriter();
    const reader = session.datagrams.readable.getReader();
    listener.opened();
    for (let next = await reader.read(); !next.done; next = await reader.read()) listener.datagram(next.value);
  }

  run().then(
    ({ closeCode = 0, reason = "" }) =>
      isOurs(closeCode) ? listener.closed(closeCode, reason) : listener.closed(FAILED, "the server closed the session"),
    (error) => listener.closed(FAILED, messageOf(error)),
  );
  return {
    transport: "webtransport",
    send(datagram) {
      if (!writer || backlog >= 2 * MAX_BACKLOG) return;
      const { length } = datagram;
      const done = () => {
        backlog -= length;
      };
      backlog += length;
      lastWrite = writer.write(datagram).then(done, done);
    },
    room: () => Math.max(0, MAX_BACKLOG - backlog),
    close(closeCode, reason) {
      const close = () => session?.close({ closeCode, reason });
      // A write settles once the browser has the datagram, and a close discards those that it has not sent.
      if (lastWrite) setTimeout(close, LINGER);
      else close();
    },
  };
}

/**
 * The server sends its hashes on a stream, at the start and whenever it renews a certificate.
 * @param {WebTransport} session
 * @param {Address} address
 */
async function followHashes(session, address) {
  const streams = session.incomingUnidirectionalStreams.getReader();
  for (let stream = await streams.read(); !stream.done; stream = await streams.read()) {
    const reader = stream.value.getReader();
    let text = "";
    for (let next = await reader.read(); !next.done; next = await reader.read()) {
      if (text.length + next.value.length > MAX_HASH_TEXT) return reader.cancel();
      text += String.fromCharCode(...next.value);
    }
    address.renew(text);
  }
}

/** @param {string} hex */
function fromHex(hex) {
  return Uint8Array.from(hex.match(/../g) ?? [], (pair) => Number.parseInt(pair, 16));
}
