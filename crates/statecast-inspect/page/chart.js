// A chart of the last minutes, with a number for each second.

import { blank, h, swatch, update } from "./dom.js";
import { roundUp } from "./format.js";

/** @typedef {{ name: string, colour: string, values: number[] }} Line The newest value is the last. */

const [LEFT, TOP, BOTTOM] = [58, 8, 18];

export class Chart {
  /** @type {Line[]} */
  lines = [];
  /** How many seconds ago the pointer is at, if it is over the chart. @type {number | undefined} */
  ago;

  /**
   * @param {HTMLElement} figure
   * @param {{ title?: string, format: (value: number) => string, least: number, onPoint?: () => void }} style A chart
   *   without a title is stacked, and has no caption. The scale reaches at least `least`.
   */
  constructor(figure, style) {
    this.style = style;
    this.caption = h("div");
    this.canvas = document.createElement("canvas");
    if (style.title) figure.append(h("figcaption", {}, h("h2", {}, style.title), this.caption));
    figure.append(this.canvas);
    /** @param {number | undefined} ago */
    const point = (ago) => {
      this.ago = ago;
      this.draw();
      style.onPoint?.();
    };
    this.canvas.addEventListener("pointermove", ({ offsetX }) => {
      const ago = Math.round(((this.canvas.clientWidth - offsetX) / (this.canvas.clientWidth - LEFT)) * this.span);
      point(ago >= 0 && ago < this.seconds ? ago : undefined);
    });
    this.canvas.addEventListener("pointerleave", () => point(undefined));
    new ResizeObserver(() => this.draw()).observe(this.canvas);
  }

  /** @returns {number} */
  get seconds() {
    return this.lines[0]?.values.length ?? 0;
  }

  /** How many seconds the chart is wide. @returns {number} */
  get span() {
    return [10, 30, 60].find((span) => this.seconds <= span + 1) ?? 120;
  }

  /** The value under the pointer, or else the newest. @param {number[]} values @returns {number} */
  pick(values) {
    return values.at(-1 - (this.ago ?? 0)) ?? 0;
  }

  /** @param {Line[]} lines */
  show(lines) {
    this.lines = lines;
    this.draw();
  }

  draw() {
    const { format, least, title } = this.style;
    const legend = this.lines.map(({ name, colour, values }) =>
      h(
        "span",
        {},
        swatch(colour),
        h("span.quiet", {}, `${name} `),
        values.length > 0 ? format(this.pick(values)) : "…",
      ),
    );
    update(this.caption, legend);

    let floor = Array.from({ length: this.seconds }, () => 0);
    const bands = this.lines.map(({ colour, values }) => {
      const band = { colour, low: floor, high: floor.map((low, index) => low + (values[index] ?? 0)) };
      if (!title) floor = band.high;
      return band;
    });
    const pen = blank(this.canvas);
    const { clientWidth: width, clientHeight: height } = this.canvas;
    const step = roundUp(Math.max(least, ...bands.flatMap((band) => band.high)) / 4);
    const steps = Math.ceil(Math.max(least, ...bands.flatMap((band) => band.high)) / step);
    const xOf = (/** @type {number} */ ago) => width - (ago / this.span) * (width - LEFT);
    const yOf = (/** @type {number} */ value) => height - BOTTOM - (value / step / steps) * (height - BOTTOM - TOP);

    pen.textAlign = "right";
    for (let index = 0; index <= steps; index++) {
      pen.fillStyle = "#222d3c";
      pen.fillRect(LEFT, Math.round(yOf(index * step)), width, 1);
      pen.fillStyle = "#8b9bb0";
      pen.fillText(format(index * step), LEFT - 6, yOf(index * step) + 4);
    }
    pen.fillText("now", width, height - 3);
    pen.textAlign = "left";
    pen.fillText(`${this.span} s ago`, LEFT, height - 3);

    for (const { colour, low, high } of bands.toReversed()) {
      Object.assign(pen, { fillStyle: colour, strokeStyle: colour, lineWidth: 1.5, lineJoin: "round", globalAlpha: 1 });
      pen.beginPath();
      for (const [index, value] of high.entries()) pen.lineTo(xOf(high.length - 1 - index), yOf(value));
      pen.stroke();
      for (const [ago, value] of low.toReversed().entries()) pen.lineTo(xOf(ago), yOf(value));
      pen.globalAlpha = title ? 0.08 : 0.5;
      pen.fill();
    }
    Object.assign(pen, { fillStyle: "#dce5f0", globalAlpha: 0.6 });
    if (this.ago !== undefined) pen.fillRect(Math.round(xOf(this.ago)) - 1, TOP, 1, height - BOTTOM - TOP);
  }
}
