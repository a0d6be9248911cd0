// The browser's side of the game: join, start each feature, and run frames.
//
// Each file in `features` has a namesake in `../src`, which is the server's side of it. `draw` only reads.

/** @import { Feature } from "./types.js" */

import { onKey } from "./controls.js";
import { Scene } from "./draw/scene.js";
import { bag } from "./features/bag.js";
import { ball } from "./features/ball.js";
import { cart } from "./features/cart.js";
import { chat } from "./features/chat.js";
import { day } from "./features/day.js";
import { door } from "./features/door.js";
import { link } from "./features/link.js";
import { marker } from "./features/marker.js";
import { join, player } from "./features/player.js";
import { portal } from "./features/portal.js";
import { shoot } from "./features/shoot.js";
import { predict } from "./features/step.js";
import { view } from "./features/view.js";
import { showCurtain, showOffer } from "./hud.js";

async function play() {
  const client = await join();
  await client.loaded();
  showCurtain(undefined);

  // For the browser's console: try `client.world.query("Body")` or `client.stats`.
  Object.assign(globalThis, { client });

  const scene = new Scene(client);
  /** @type {Feature[]} */
  const features = [player, portal, day, predict, door, cart, bag, marker, ball, shoot, chat, view, link].map((start) =>
    start(client),
  );

  const place = () => client.world.get(client.pawn, "Body")?.position;
  const offer = () => {
    const here = client.state === "connected" ? place() : undefined;
    return here && features.map((feature) => feature.offer?.(here)).find(Boolean);
  };
  onKey("KeyE", () => offer()?.take());

  const frame = () => {
    // Events, predicted steps, interpolation and sending all happen in here.
    client.update();
    if (client.state === "disconnected") return;
    const here = place();
    if (here) for (const feature of features) feature.frame?.(here);
    showOffer(offer()?.words);
    scene.draw();
    requestAnimationFrame(frame);
  };
  requestAnimationFrame(frame);
}

play().catch((error) => showCurtain(`Could not join: ${error.message}`, "over"));
