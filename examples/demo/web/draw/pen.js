// Shapes on a canvas whose unit is a tile.

/** @typedef {CanvasRenderingContext2D} Pen */

/** Browsers draw text badly at sizes below a pixel, so it is drawn this many times as large and scaled down. */
const TEXT_SCALE = 36;

export const SHADOW = "#10281c40";

/** Sizes a canvas, and clears it. @param {HTMLCanvasElement} canvas @param {number} width @param {number} height @returns {Pen} */
export function blank(canvas, width, height) {
  const size = { width: Math.round(width), height: Math.round(height) };
  if (canvas.width !== size.width || canvas.height !== size.height) Object.assign(canvas, size);
  const pen = /** @type {Pen} */ (canvas.getContext("2d"));
  pen.reset();
  return Object.assign(pen, { lineCap: "round", lineJoin: "round" });
}

/** @param {Pen} pen @param {string} colour @param {number} x @param {number} y @param {number} radius */
export function disc(pen, colour, x, y, radius, height = radius) {
  pen.fillStyle = colour;
  pen.beginPath();
  pen.ellipse(x, y, radius, height, 0, 0, 2 * Math.PI);
  pen.fill();
}

/** @param {Pen} pen @param {string} colour @param {number} x @param {number} y @param {number} radius @param {number} width */
export function ring(pen, colour, x, y, radius, width) {
  Object.assign(pen, { strokeStyle: colour, lineWidth: width });
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
  pen.stroke();
}

/** A light that fades outwards. @param {Pen} pen @param {string} rgb @param {number} x @param {number} y @param {number} radius */
export function glow(pen, rgb, x, y, radius) {
  const light = pen.createRadialGradient(x, y, 0, x, y, radius);
  light.addColorStop(0, `rgb(${rgb} / 0.45)`);
  light.addColorStop(1, `rgb(${rgb} / 0)`);
  pen.fillStyle = light;
  pen.fillRect(x - radius, y - radius, 2 * radius, 2 * radius);
}

/** @param {Pen} pen @param {string} colour @param {[number, number, number, number]} rectangle */
export function box(pen, colour, rectangle, rounding = 0) {
  pen.fillStyle = colour;
  pen.beginPath();
  pen.roundRect(...rectangle, rounding);
  pen.fill();
}

/** @param {Pen} pen @param {number[]} corners An x and a y for each. */
function path(pen, corners) {
  pen.beginPath();
  for (let index = 0; index < corners.length; index += 2) pen.lineTo(corners[index], corners[index + 1]);
}

/** @param {Pen} pen @param {string} colour @param {number[]} corners */
export function polygon(pen, colour, corners) {
  pen.fillStyle = colour;
  path(pen, corners);
  pen.fill();
}

/** @param {Pen} pen @param {string} colour @param {number} width @param {number[]} corners */
export function line(pen, colour, width, corners) {
  Object.assign(pen, { strokeStyle: colour, lineWidth: width });
  path(pen, corners);
  pen.stroke();
}

/** Words on a plate, around a point. @param {Pen} pen @param {string} text @param {number} x @param {number} y */
export function label(pen, text, x, y, ink = "#ffffff", plate = "#111b2899") {
  pen.save();
  pen.translate(x, y);
  pen.scale(1 / TEXT_SCALE, 1 / TEXT_SCALE);
  Object.assign(pen, { font: "600 11px system-ui, sans-serif", textAlign: "center", textBaseline: "middle" });
  const width = pen.measureText(text).width + 12;
  box(pen, plate, [-width / 2, -9, width, 18], 9);
  pen.fillStyle = ink;
  pen.fillText(text, 0, 0.5);
  pen.restore();
}
