// The parts of the cave that never change.

/** @import { Pen } from "./pen.js" */

import { find } from "../map.js";
import { blob, noise } from "./ground.js";
import { disc, glow, line, polygon } from "./pen.js";

export const ROCK = "#1a1626";
const HOLLOW = ",MKSP*~";

/** @param {Pen} pen */
export function paintCave(pen) {
  for (const paint of [rock, ground, pools, mushrooms, crystals]) paint(pen);
}

/** @param {Pen} pen */
function rock(pen) {
  for (const [x, y] of find("R").filter(([x, y]) => noise(x, y) < 0.4)) {
    disc(pen, "#211c30", x + noise(y, x) - 0.5, y, 0.25 + noise(x, y), 0.2 + noise(x, y) * 0.6);
  }
  blob(pen, HOLLOW, "#2a2340", 2.9);
  for (const [x, y] of find(HOLLOW)) disc(pen, "#3b3257", x, y - 0.15, 0.85 + 0.35 * noise(x, y));
}

/** @param {Pen} pen */
function ground(pen) {
  blob(pen, HOLLOW, "#241e36", 1.4);
  blob(pen, HOLLOW, "#5a5273", 1.1);
  for (const [x, y] of find(",")) {
    const [luck, at, down] = [noise(x, y), x + noise(y, x) * 0.5 - 0.25, y + noise(x + 1, y) * 0.5 - 0.25];
    if (luck < 0.2) disc(pen, "#625a7d", at, down, 0.32, 0.2);
    else if (luck < 0.35) disc(pen, "#787094", at, down, 0.09, 0.06);
    else if (luck < 0.45) line(pen, "#4a4361", 0.04, [at - 0.2, down - 0.1, at, down, at + 0.05, down + 0.2]);
  }
}

/** @param {Pen} pen */
function pools(pen) {
  blob(pen, "~", "#453e5e", 1.4);
  blob(pen, "~", "#2a8c9c", 1.1);
  blob(pen, "~", "#17607a", 0.6);
  for (const [x, y] of find("~").filter(([x, y]) => noise(x, y) < 0.35)) {
    line(pen, "#9ff5ff50", 0.05, [x - 0.2, y, x + 0.2, y]);
  }
}

/** @param {Pen} pen */
function mushrooms(pen) {
  for (const [x, y] of find("M")) {
    glow(pen, "255 170 90", x, y, 1.5);
    for (const [across, down, size] of [
      [-0.2, -0.05, 0.2],
      [0.2, 0.15, 0.14],
    ]) {
      line(pen, "#f3e6d0", size * 0.6, [x + across, y + down, x + across, y + down + size]);
      disc(pen, "#ff9f5a", x + across, y + down, size, size * 0.65);
      disc(pen, "#fff1d6", x + across - size * 0.3, y + down - size * 0.15, size * 0.2);
    }
  }
}

/** @param {Pen} pen */
function crystals(pen) {
  for (const [x, y] of find("K")) {
    const [light, colour] = noise(x, y) < 0.5 ? ["110 220 255", "#6edcff"] : ["220 140 255", "#d58cff"];
    glow(pen, light, x, y, 2.6);
    disc(pen, "#2a2340", x, y + 0.3, 0.52, 0.24);
    for (const lean of [-0.55, 0.5, 0]) {
      const height = 1.15 - Math.abs(lean) * 0.7;
      pen.save();
      pen.translate(x + lean * 0.25, y + 0.35);
      pen.rotate(lean);
      polygon(pen, colour, [-0.13, 0, -0.18, 0.25 - height, 0, -height, 0.18, 0.25 - height, 0.13, 0]);
      polygon(pen, "#ffffff70", [-0.13, 0, -0.18, 0.25 - height, 0, -height, 0, 0]);
      pen.restore();
    }
  }
}
