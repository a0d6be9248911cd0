// Join, and reload the page: users and resuming.

/** @import { Client, Feature, Schema } from "../types.js" */

import { connect } from "statecast-web";
import { element, setText, showCurtain, showRefusal, tickOff } from "../hud.js";

/** @returns {Promise<Client>} */
export async function join() {
  const address = await (await fetch("address")).text();
  const isForced = new URLSearchParams(location.search).has("websocket");
  // `remember` keeps a secret in this tab. After a reload it shows the server that this is the same user,
  // and if that one's player is in the cave, the client is sent on there.
  return /** @type {typeof connect<Schema>} */ (connect)(address, {
    login: { remember: "tab" },
    transport: isForced ? "websocket" : "auto",
  });
}

/** @param {Client} client @returns {Feature} */
export function player(client) {
  // A link that fails needs no code: the client dials again, and is sent what it missed.
  client.on("interrupted", () => showCurtain("The link is down. Trying again…"));
  client.on("resumed", () => showCurtain(undefined));
  client.on("moving", () => showCurtain(undefined));
  client.on("disconnected", ({ error }) => showCurtain(`The game is over: ${error.message}`, "over"));

  client.on("callDropped", ({ error }) => showRefusal(error));
  client.on("refused", ({ error }) => showRefusal(error));

  const key = () => `controller at ${client.address}`;
  const remember = () => sessionStorage.setItem(key(), client.controller);
  if (sessionStorage.getItem(key()) === client.controller) tickOff("reload");
  remember();
  client.on("connected", remember);

  const name = element("name", HTMLInputElement);
  name.addEventListener("change", () => {
    if (client.state !== "moving") client.call("Rename", { name: name.value });
    name.blur();
  });

  return {
    frame() {
      const own = client.world.query("Player").find(([avatar]) => client.owns(avatar))?.[1];
      if (!own) return;
      setText("score", String(own.score));
      if (document.activeElement !== name && name.value !== own.name) name.value = own.name;
    },
  };
}
