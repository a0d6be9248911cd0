// What each thing looks like. Each is drawn around the origin.

/** @import { Schema } from "../types.js" */
/** @import { Pen } from "./pen.js" */

import { box, disc, glow, line, polygon, ring, SHADOW } from "./pen.js";

/** @type {Record<Schema["components"]["Gem"]["stone"], string>} */
export const STONES = { Ruby: "#ff5470", Emerald: "#1fe0a8", Sapphire: "#4f8dff", Topaz: "#ffc233" };

/** @param {Pen} pen @param {number} hue @param {number} facing */
export function player(pen, hue, facing) {
  disc(pen, SHADOW, 0.06, 0.14, 0.42, 0.36);
  pen.rotate(facing);
  line(pen, "#2b3442", 0.14, [0.1, 0.3, 0.6, 0.14]);
  disc(pen, `hsl(${hue} 60% 28%)`, 0, 0, 0.42);
  disc(pen, `hsl(${hue} 78% 62%)`, 0, 0, 0.35);
  for (const side of [-0.14, 0.14]) {
    disc(pen, "#ffffff", 0.14, side, 0.11);
    disc(pen, "#1b2330", 0.18, side, 0.055);
  }
}

/** @param {Pen} pen @param {number} facing */
export function cart(pen, facing) {
  disc(pen, SHADOW, 0.08, 0.16, 0.7, 0.6);
  pen.rotate(facing);
  for (const x of [-0.55, 0.17]) box(pen, "#2b3442", [x, -0.58, 0.38, 1.16], 0.08);
  box(pen, "#b8392f", [-0.68, -0.44, 1.4, 0.88], 0.2);
  box(pen, "#6e231f", [-0.54, -0.31, 0.92, 0.62], 0.12);
  for (const side of [-0.24, 0.24]) disc(pen, "#ffe9a8", 0.6, side, 0.08);
}

/** @param {Pen} pen @param {number} opening From 0 to 1. */
export function door(pen, opening) {
  const width = 1 - 0.85 * opening;
  for (const x of [-1, 1 - width]) {
    box(pen, "#5a3a20", [x, -0.3, width, 0.6], 0.05);
    box(pen, "#a3662f", [x + 0.04, -0.26, width - 0.08, 0.42], 0.04);
  }
  for (const side of [-1, 1]) disc(pen, "#ffd166", side * (1.12 - width - 0.05 * opening), -0.05, 0.06);
}

/** @param {Pen} pen @param {string} colour @param {number} seconds */
export function gem(pen, colour, seconds) {
  disc(pen, SHADOW, 0, 0.28, 0.2, 0.09);
  pen.translate(0, Math.sin(seconds * 3) * 0.05 - 0.08);
  const outline = [-0.16, -0.24, 0.16, -0.24, 0.28, -0.07, 0, 0.28, -0.28, -0.07, -0.16, -0.24];
  line(pen, "#ffffffd0", 0.08, outline);
  polygon(pen, colour, outline);
  polygon(pen, "#ffffff70", [-0.16, -0.24, 0.16, -0.24, 0.28, -0.07, -0.28, -0.07]);
  polygon(pen, "#00000026", [0.06, -0.07, 0.28, -0.07, 0, 0.28]);
}

/** @param {Pen} pen @param {number} hue @param {number} seconds */
export function marker(pen, hue, seconds) {
  disc(pen, SHADOW, 0.05, 0.02, 0.18, 0.08);
  polygon(pen, `hsl(${hue} 80% 58%)`, [0, -1, 0.62, -0.78 + Math.sin(seconds * 5) * 0.05, 0, -0.52]);
  line(pen, "#4a3724", 0.07, [0, 0, 0, -1.02]);
}

/** @param {Pen} pen @param {number} turn */
export function ball(pen, turn) {
  disc(pen, SHADOW, 0.05, 0.12, 0.3, 0.24);
  pen.rotate(turn);
  disc(pen, "#ffffff", 0, 0, 0.28);
  disc(pen, "#2b3442", 0, 0, 0.08);
  for (const fifth of [0, 1, 2, 3, 4])
    disc(pen, "#2b3442", Math.cos(fifth * 1.257) * 0.22, Math.sin(fifth * 1.257) * 0.22, 0.055);
  ring(pen, "#2b3442", 0, 0, 0.28, 0.035);
}

/** @param {Pen} pen */
export function target(pen) {
  disc(pen, "#ffffff40", 0, 0.06, 0.66, 0.6);
  for (const [index, radius] of [0.5, 0.38, 0.25, 0.12].entries())
    disc(pen, index % 2 ? "#fff6ea" : "#e8483f", 0, 0, radius);
}

/** @param {Pen} pen @param {{ light: string, deep: string }} beyond Its colours. @param {number} seconds */
export function portal(pen, { light, deep }, seconds) {
  glow(pen, light, 0, 0, 2.4 + 0.15 * Math.sin(seconds * 2));
  disc(pen, deep, 0, 0, 0.9);
  Object.assign(pen, { strokeStyle: `rgb(${light})`, lineWidth: 0.07 });
  for (const [index, radius] of [0.18, 0.34, 0.5, 0.66].entries()) {
    const start = seconds * (3.2 - index * 0.6) + index * 2;
    pen.beginPath();
    pen.arc(0, 0, radius, start, start + 3.8);
    pen.stroke();
  }
  for (let stone = 0; stone < 12; stone++) {
    const [x, y] = [Math.cos((stone * Math.PI) / 6) * 0.98, Math.sin((stone * Math.PI) / 6) * 0.98];
    disc(pen, "#4b5163", x, y + 0.05, 0.22);
    disc(pen, stone % 2 ? "#a4acbb" : "#8b93a6", x, y - 0.02, 0.19);
  }
}

/** @param {Pen} pen */
export function ghost(pen) {
  disc(pen, "#ffffff50", 0, 0, 0.42);
  pen.setLineDash([0.12, 0.14]);
  ring(pen, "#ffffff", 0, 0, 0.42, 0.06);
}
