// Fill a bag that only you can see: a classified entity.

/** @import { Client, Feature } from "../types.js" */

import { STONES } from "../draw/sprites.js";
import { element, tickOff } from "../hud.js";

const CAPACITY = 6;

/** @param {Client} client @returns {Feature} */
export function bag(client) {
  const show = () => {
    // There is no need to ask whose it is: however many play, this client is sent one bag.
    const stones = client.world.query("Bag").flatMap(([, bag]) => bag.stones);
    const slots = Array.from({ length: CAPACITY }, (_, index) => {
      const slot = document.createElement("li");
      if (index < stones.length) {
        slot.title = stones[index];
        slot.style.setProperty("--stone", STONES[stones[index]]);
      }
      return slot;
    });
    element("bag", HTMLElement).replaceChildren(...slots);
  };

  client.on("appeared", ({ entity }) => client.world.has(entity, "Bag") && show());
  client.watch("Bag", (event) => {
    if (event.type === "itemAdded") tickOff("bag");
    show();
  });
  show();
  return {};
}
