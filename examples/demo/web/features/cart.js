// Board a cart: possession. The page only asks. `client.pawn` then changes, and the camera and the keys follow that.

/** @import { Client, Feature } from "../types.js" */

import { tickOff } from "../hud.js";
import { distance } from "../map.js";

const REACH = 1.8;

/** @param {Client} client @returns {Feature} */
export function cart(client) {
  client.on("possessed", ({ pawn }) => client.world.has(pawn, "Cart") && tickOff("cart"));

  return {
    offer(here) {
      if (client.world.has(client.pawn, "Cart")) return { words: "Get off", take: () => client.call("Alight") };
      const carts = client.world.query("Cart", "Body");
      const [cart] = carts.find(([, { driver }, body]) => !driver && distance(body.position, here) < REACH) ?? [];
      return cart && { words: "Board the cart", take: () => client.call("Board", { cart }) };
    },
  };
}
