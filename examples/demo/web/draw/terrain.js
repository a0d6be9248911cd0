// The parts of a land that never change, painted once.

/** @import { Pen } from "./pen.js" */

import { find, land, rows, tile } from "../map.js";
import { paintCave, ROCK } from "./cave.js";
import { blob, noise } from "./ground.js";
import { blank, box, disc, line, ring, SHADOW } from "./pen.js";

const SEA = "#2f86b5";
const LAND = ".:_#TSDC*+XpBGP";

/** The colour of all that is beyond the map. */
export const backdrop = () => (land === "Cave" ? ROCK : SEA);

/** @param {number} scale Pixels for each tile. @returns {HTMLCanvasElement} */
export function paintTerrain(scale) {
  const canvas = document.createElement("canvas");
  const pen = blank(canvas, rows[0].length * scale, rows.length * scale);
  pen.scale(scale, scale);
  box(pen, backdrop(), [0, 0, rows[0].length, rows.length]);
  if (land === "Cave") paintCave(pen);
  else for (const paint of [ground, pitch, bridge, buildings, trees]) paint(pen);
  return canvas;
}

/** @param {Pen} pen */
function ground(pen) {
  for (const [x, y] of find("~").filter(([x, y]) => noise(x, y) < 0.1)) {
    line(pen, "#ffffff26", 0.06, [x - 0.3, y, x - 0.15, y - 0.08, x, y, x + 0.15, y - 0.08, x + 0.3, y]);
  }
  blob(pen, LAND, "#3f9bc6", 3.6);
  blob(pen, LAND, "#66b9d8", 2.3);
  blob(pen, LAND, "#ecdcaa", 1.7);
  blob(pen, LAND, "#7dbb5c", 1);
  for (const [x, y] of find(".")) {
    const [luck, at, down] = [noise(x, y), x + noise(y, x) * 0.6 - 0.3, y + noise(x + 1, y) * 0.6 - 0.3];
    if (luck < 0.3) line(pen, "#66a64a", 0.05, [at - 0.1, down - 0.1, at, down + 0.05, at + 0.1, down - 0.12]);
    else if (luck < 0.36) disc(pen, luck < 0.33 ? "#fff6dc" : "#ffd166", at, down, 0.07);
  }
  blob(pen, ":SC", "#b7b070", 1.35);
  blob(pen, ":SC", "#dec894", 1.15);
  for (const [x, y] of find(":").filter(([x, y]) => noise(x, y) < 0.35)) {
    disc(pen, "#c9b27c", x + noise(y, x) * 0.5 - 0.25, y + noise(x + 1, y) * 0.5 - 0.25, 0.09, 0.06);
  }
  for (const [x, y] of find("S")) for (const radius of [0.5, 1.1]) ring(pen, "#c9b27c", x, y, radius, 0.1);
}

/** @param {Pen} pen */
function pitch(pen) {
  const tiles = find("pBG");
  for (const [x, y] of tiles) box(pen, x % 2 < 1 ? "#69ad4d" : "#73b555", [x - 0.5, y - 0.5, 1.02, 1.02]);
  const [[west, north], [east, south]] = [tiles[0], tiles[tiles.length - 1]];
  Object.assign(pen, { strokeStyle: "#ffffffb0", lineWidth: 0.08 });
  pen.strokeRect(west - 0.5, north - 0.5, east - west + 1, south - north + 1);
  for (const [x, y] of find("B")) ring(pen, "#ffffffb0", x, y, 1.2, 0.08);
  for (const [x, y] of find("G")) {
    box(pen, "#ffffff33", [x - 0.5, y - 0.5, 1, 1]);
    for (const part of [-0.5, -0.25, 0, 0.25, 0.5]) {
      line(pen, "#ffffffcc", 0.025, [x + part, y - 0.5, x + part, y + 0.5]);
      line(pen, "#ffffffcc", 0.025, [x - 0.5, y + part, x + 0.5, y + part]);
    }
  }
}

/** @param {Pen} pen */
function bridge(pen) {
  for (const [x, y] of find("=")) {
    box(pen, "#7a5634", [x - 0.5, y - 0.5, 1.02, 1.02]);
    for (const part of [0, 1, 2]) box(pen, "#bb8c57", [x - 0.48 + part / 3, y - 0.5, 0.29, 1.02]);
    for (const side of [-1, 1].filter((side) => tile([x, y + side]) !== "=")) {
      line(pen, "#664528", 0.14, [x - 0.5, y + side / 2, x + 0.5, y + side / 2]);
    }
  }
}

/** @param {Pen} pen */
function buildings(pen) {
  const doorways = find("D").flatMap(([x, y]) => [
    [x, y],
    [x + 1, y],
  ]);
  for (const [x, y] of [...find("_+X"), ...doorways]) {
    box(pen, "#b98d5a", [x - 0.5, y - 0.5, 1.02, 1.02]);
    for (const part of [0, 1]) box(pen, "#cfa36c", [x - 0.5, y - 0.48 + part / 2, 1.02, 0.46]);
  }
  const walls = find("#");
  for (const [x, y] of walls) box(pen, SHADOW, [x - 0.35, y - 0.3, 1, 1]);
  for (const [x, y] of walls) {
    box(pen, "#6c7486", [x - 0.5, y - 0.5, 1.02, 1.02]);
    const depth = tile([x, y + 1]) === "#" ? 0.94 : 0.68;
    box(pen, noise(x, y) < 0.5 ? "#a4acbb" : "#9aa2b3", [x - 0.47, y - 0.47, 0.94, depth], 0.08);
  }
  for (const [x, y] of find("X")) {
    box(pen, SHADOW, [x - 0.4, y - 0.2, 0.95, 0.65], 0.1);
    box(pen, "#7c4a26", [x - 0.45, y - 0.35, 0.9, 0.7], 0.1);
    box(pen, "#a3662f", [x - 0.45, y - 0.35, 0.9, 0.38], 0.1);
    for (const part of [-0.32, 0.22]) box(pen, "#ffd166", [x + part, y - 0.35, 0.1, 0.7]);
    disc(pen, "#ffd166", x, y + 0.04, 0.08);
  }
}

/** @param {Pen} pen */
function trees(pen) {
  for (const [x, y] of find("T")) disc(pen, SHADOW, x + 0.18, y + 0.25, 0.68, 0.55);
  for (const [x, y] of find("T")) {
    const [size, hue] = [0.58 + 0.12 * noise(x, y), 115 + 30 * noise(y, x)];
    disc(pen, `hsl(${hue} 42% 29%)`, x, y - 0.05, size);
    disc(pen, `hsl(${hue} 42% 36%)`, x - 0.06, y - 0.14, size * 0.8);
    disc(pen, `hsl(${hue - 10} 44% 45%)`, x - 0.17, y - 0.28, size * 0.42);
  }
}
