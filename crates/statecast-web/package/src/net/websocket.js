/** @import { Listener, Socket } from "./socket.js" */

import { messageOf } from "../errors.js";
import { loadWebSocket } from "../platform.js";
import { FAILED, isOurs, MAX_BACKLOG, PROTOCOL } from "./socket.js";

/** Close codes from here up are an application's own. */
const FIRST_CODE = 4000;
const MAX_REASON = 123;

/**
 * @param {string} url
 * @param {Listener} listener
 * @returns {Socket}
 */
export function openWebSocket(url, listener) {
  /** @type {WebSocket | undefined} */
  let socket;
  let isClosed = false;

  /** @type {Socket["close"]} */
  function close(code, reason) {
    isClosed = true;
    const { read } = new TextEncoder().encodeInto(reason, new Uint8Array(MAX_REASON));
    socket?.close(FIRST_CODE + code, reason.slice(0, read));
  }

  /** @param {typeof WebSocket} Class */
  function open(Class) {
    if (isClosed) return;
    let trouble = `${url} could not be reached`;
    socket = new Class(url);
    socket.binaryType = "arraybuffer";
    socket.onopen = () => {
      trouble = `the connection to ${url} was lost`;
      listener.opened();
    };
    socket.onmessage = ({ data }) => {
      if (typeof data !== "string") return listener.datagram(new Uint8Array(data));
      const reason = `${url} sent text, so it is not a statecast server`;
      close(PROTOCOL, reason);
      listener.closed(PROTOCOL, reason);
    };
    socket.onerror = (event) => {
      // Node says why, and a browser does not.
      if ("message" in event && event.message) trouble += ` (${event.message})`;
    };
    socket.onclose = ({ code, reason }) => {
      if (isOurs(code - FIRST_CODE)) listener.closed(code - FIRST_CODE, reason);
      else listener.closed(FAILED, trouble);
    };
  }

  loadWebSocket()
    .then(open)
    .catch((error) => listener.closed(FAILED, messageOf(error)));
  return {
    transport: "websocket",
    send(datagram) {
      if (socket && socket.readyState === socket.OPEN && socket.bufferedAmount < 2 * MAX_BACKLOG) socket.send(datagram);
    },
    room: () => Math.max(0, MAX_BACKLOG - (socket?.bufferedAmount ?? 0)),
    close,
  };
}
