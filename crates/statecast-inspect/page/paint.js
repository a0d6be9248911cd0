// The map's points, and how they are drawn.

import { blank } from "./dom.js";
import { kindColour, roundUp } from "./format.js";

/** The client does not see it; has yet to acknowledge it; it fails the search; it is a pawn. */
export const [HIDDEN, ARRIVING, UNMATCHED, PAWN] = [1, 2, 4, 8];
/** With more than this many in the picture, points are plain squares, which are much faster. */
const MANY = 3000;
const MOST_LABELS = 60;

/**
 * @typedef {{ kinds: string[], labels: [number, string][], ranges: [number[], number][], leftOut: number }} Legend
 * @typedef {object} Camera
 * @property {[number, number]} axes Which coordinates go across and up.
 * @property {number} x The middle of the picture.
 * @property {number} y
 * @property {number} scale Pixels for each unit.
 * @property {number} up 1, or -1 if the second coordinate grows downwards.
 */

/** The server's packed answer, read in place. */
export class Points {
  /** @param {ArrayBuffer} buffer */
  constructor(buffer) {
    const length = new DataView(buffer).getUint32(0, true);
    /** @type {Legend} */
    this.legend = JSON.parse(new TextDecoder().decode(new Uint8Array(buffer, 4, length)));
    this.view = new DataView(buffer, 4 + length);
    this.count = this.view.byteLength / 24;
    this.labels = new Map(this.legend.labels);
  }

  /** @param {number} index @param {number} axis @returns {number} */
  at(index, axis) {
    return this.view.getFloat32(24 * index + 8 + 4 * axis, true);
  }

  /** @param {number} index @returns {number} */
  kind(index) {
    return this.view.getUint16(24 * index + 20, true);
  }

  /** @param {number} index @returns {number} */
  flags(index) {
    return this.view.getUint8(24 * index + 23);
  }

  /** @param {number} index @returns {string} */
  id(index) {
    const bits = this.view.getBigUint64(24 * index, true);
    return `${bits >> 40n}:${BigInt.asUintN(40, bits)}`;
  }

  /** @param {string} id @returns {number} -1 if it is not here. */
  indexOf(id) {
    const low = Number(id.split(":")[1]) % 2 ** 32;
    for (let index = 0; index < this.count; index++) {
      if (this.view.getUint32(24 * index, true) === low && this.id(index) === id) return index;
    }
    return -1;
  }

  /** @param {number} axis @returns {{ middle: number, size: number }} */
  extent(axis) {
    let [least, most] = [Infinity, -Infinity];
    for (let index = 0; index < this.count; index++) {
      least = Math.min(least, this.at(index, axis));
      most = Math.max(most, this.at(index, axis));
    }
    return this.count > 0 ? { middle: (least + most) / 2, size: most - least } : { middle: 0, size: 0 };
  }
}

/**
 * From the world's coordinates to the canvas's.
 * @param {HTMLCanvasElement} canvas
 * @param {Camera} camera
 * @returns {{ width: number, height: number, across: (x: number) => number, down: (y: number) => number }}
 */
export function screen({ clientWidth: width, clientHeight: height }, { x, y, scale, up }) {
  return {
    width,
    height,
    across: (at) => width / 2 + (at - x) * scale,
    down: (at) => height / 2 - (at - y) * scale * up,
  };
}

/** @param {CanvasRenderingContext2D} pen @param {number} x @param {number} y @param {number} radius */
function circle(pen, x, y, radius) {
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
}

/** @param {CanvasRenderingContext2D} pen @param {Camera} camera */
function paintGrid(pen, camera) {
  const { width, height, across, down } = screen(pen.canvas, camera);
  const step = roundUp(80 / camera.scale);
  /** @param {number} middle @param {number} pixels */
  const lines = (middle, pixels) => {
    const first = Math.floor((middle - pixels / 2 / camera.scale) / step);
    return Array.from({ length: Math.ceil(pixels / 80) + 2 }, (_, index) =>
      Number(((first + index) * step).toPrecision(12)),
    );
  };
  /** @param {number} at @param {[number, number, number, number]} box @param {number} x @param {number} y */
  const line = (at, box, x, y) => {
    pen.fillStyle = at === 0 ? "#273344" : "#171f2b";
    pen.fillRect(...box);
    pen.fillStyle = "#5b6b80";
    pen.fillText(String(at), x, y);
  };
  for (const x of lines(camera.x, width)) line(x, [Math.round(across(x)), 0, 1, height], across(x) + 4, height - 6);
  for (const y of lines(camera.y, height)) line(y, [0, Math.round(down(y)), width, 1], 4, down(y) - 4);
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Points} points
 * @param {Camera} camera
 * @param {{ chosen: number, hovered: number }} marks Indexes, or -1.
 */
export function paint(canvas, points, camera, { chosen, hovered }) {
  const pen = blank(canvas);
  const { width, height, across, down } = screen(canvas, camera);
  const [first, second] = camera.axes;
  const xOf = (/** @type {number} */ index) => across(points.at(index, first));
  const yOf = (/** @type {number} */ index) => down(points.at(index, second));
  const isInside = (/** @type {number} */ index) =>
    Math.abs(xOf(index) - width / 2) < width / 2 + 8 && Math.abs(yOf(index) - height / 2) < height / 2 + 8;
  paintGrid(pen, camera);

  for (const [middle, radius] of points.legend.ranges) {
    circle(pen, across(middle[first] ?? 0), down(middle[second] ?? 0), radius * camera.scale);
    Object.assign(pen, { fillStyle: "#5ab0ff12", strokeStyle: "#5ab0ff80" });
    pen.fill();
    pen.stroke();
  }

  // Points that look alike are drawn together: the faint ones first, and pawns last.
  const { kinds } = points.legend;
  const layers = Array.from({ length: 3 * kinds.length }, () => /** @type {number[]} */ ([]));
  let shown = 0;
  for (let index = 0; index < points.count; index++) {
    if (!isInside(index)) continue;
    const flags = points.flags(index);
    layers[(flags & (HIDDEN | UNMATCHED) ? 0 : flags & PAWN ? 2 : 1) * kinds.length + points.kind(index)]?.push(index);
    shown++;
  }
  const radius = Math.max(0.5, Math.min(4, 0.2 * Math.sqrt((width * height) / shown)));
  for (const [number, layer] of layers.entries()) {
    const depth = Math.floor(number / kinds.length);
    const colour = kindColour(kinds[number % kinds.length] ?? "");
    Object.assign(pen, { fillStyle: colour, strokeStyle: colour, globalAlpha: depth === 0 ? 0.2 : 1 });
    for (const index of layer) {
      const flags = points.flags(index);
      if (shown > MANY && depth < 2) {
        pen.fillRect(xOf(index) - radius, yOf(index) - radius, 2 * radius, 2 * radius);
        continue;
      }
      circle(pen, xOf(index), yOf(index), flags & PAWN ? radius + 2 : radius);
      if (flags & ARRIVING) pen.stroke();
      else pen.fill();
    }
  }

  /** @param {number} index @param {string} text */
  const label = (index, text) => {
    Object.assign(pen, { fillStyle: "#dce5f0", strokeStyle: "#0d1219", lineWidth: 3, lineJoin: "round" });
    pen.strokeText(text, xOf(index), yOf(index) - 14);
    pen.fillText(text, xOf(index), yOf(index) - 14);
  };
  pen.textAlign = "center";
  const labels = points.legend.labels.filter(([index]) => isInside(index) && index !== chosen && index !== hovered);
  const fewer = labels.length > MOST_LABELS ? labels.filter(([index]) => points.flags(index) & PAWN) : labels;
  /** @type {{ x: number, y: number, reach: number }[]} */
  const written = [];
  for (const [index, text] of fewer.length > MOST_LABELS ? [] : fewer) {
    const [x, y, reach] = [xOf(index), yOf(index), pen.measureText(text).width / 2 + 2];
    if (written.some((other) => Math.abs(other.x - x) < other.reach + reach && Math.abs(other.y - y) < 12)) continue;
    written.push({ x, y, reach });
    pen.globalAlpha = points.flags(index) & (HIDDEN | UNMATCHED) ? 0.35 : 1;
    label(index, text);
  }
  pen.globalAlpha = 1;
  for (const index of [hovered, chosen].filter((index) => index >= 0)) {
    Object.assign(pen, { strokeStyle: index === chosen ? "#ffffff" : "#8b9bb0", lineWidth: 1.5 });
    circle(pen, xOf(index), yOf(index), 10);
    pen.stroke();
    label(index, `${points.labels.get(index) ?? kinds[points.kind(index)]} ${points.id(index)}`);
  }
}
