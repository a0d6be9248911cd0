// The sliders that make the link worse, and the figures that show what that does.

/** @import { Client, Feature } from "../types.js" */

import { element, setText } from "../hud.js";

/** @param {Client} client @returns {Feature} */
export function link(client) {
  const [delay, loss] = [element("delay", HTMLInputElement), element("loss", HTMLInputElement)];
  const apply = () => {
    // Each direction gets these, so the delay is half of the round trip.
    client.conditions = { delay: delay.valueAsNumber / 2, loss: loss.valueAsNumber / 100 };
    setText("delay-value", `+${delay.value} ms`);
    setText("loss-value", `${loss.value}%`);
  };
  for (const slider of [delay, loss]) {
    slider.addEventListener("input", apply);
    // Otherwise the arrow keys would go on moving it.
    slider.addEventListener("pointerup", () => slider.blur());
  }
  apply();

  let last = { time: performance.now(), bytes: client.stats.bytesReceived };
  // The figures start again at each server.
  client.on("connected", () => {
    last = { time: performance.now(), bytes: client.stats.bytesReceived };
  });
  return {
    frame() {
      setText("transport", client.transport === "websocket" ? "WebSocket" : "WebTransport");
      const time = performance.now();
      if (time - last.time < 1000) return;
      const { roundTrip, bytesReceived, rollbacks } = client.stats;
      setText("round-trip", `${Math.round(roundTrip)} ms`);
      setText("download", `${(((bytesReceived - last.bytes) * 8) / (time - last.time)).toFixed(1)} kbit/s`);
      setText("rollbacks", String(rollbacks));
      last = { time, bytes: bytesReceived };
    },
  };
}
