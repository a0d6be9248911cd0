// Chat: calls in both directions.

/** @import { Client, Feature } from "../types.js" */

import { onKey } from "../controls.js";
import { addSpeech } from "../draw/effects.js";
import { element, tickOff } from "../hud.js";

const MOST_LINES = 5;

/** @param {Client} client @returns {Feature} */
export function chat(client) {
  const [lines, words] = [element("lines", HTMLElement), element("words", HTMLInputElement)];

  client.handle("Said", ({ speaker, name, hue, text }) => {
    const [line, who] = [document.createElement("li"), document.createElement("b")];
    // Both are another player's words. `textContent` and `append` make text of them, where `innerHTML` would run them.
    who.textContent = name;
    who.style.color = `hsl(${hue} 80% 75%)`;
    line.append(who, " ", text);
    lines.append(line);
    if (lines.children.length > MOST_LINES) lines.firstElementChild?.remove();
    if (speaker) addSpeech(speaker, text);
    if (client.owns(speaker)) tickOff("chat");
  });

  onKey("Enter", () => words.focus());
  words.addEventListener("keydown", ({ key }) => key === "Escape" && words.blur());
  element("say", HTMLFormElement).addEventListener("submit", (event) => {
    event.preventDefault();
    if (words.value.trim() && !["moving", "disconnected"].includes(client.state))
      client.call("Say", { text: words.value });
    words.value = "";
    words.blur();
  });
  return {};
}
