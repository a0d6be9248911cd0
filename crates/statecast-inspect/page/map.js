// The map: its camera, and what the pointer does.

import { fetchBytes, repeat } from "./api.js";
import { choice, choose, isLive, watch } from "./choice.js";
import { find, h, isPressed, press, swatch, update } from "./dom.js";
import { count, kindColour } from "./format.js";
import { HIDDEN, Points, paint, screen, UNMATCHED } from "./paint.js";

const MOST_KINDS = 12;
/** How near, in pixels, the pointer must be to a point, and how far it may move in a click. */
const [REACH, SLIP] = [12, 4];

const canvas = find("#map", HTMLCanvasElement);
const plane = find("#plane", HTMLSelectElement);
const [flip, follow] = [find("#flip", HTMLElement), find("#follow", HTMLElement)];

/** @type {import("./paint.js").Camera} */
const camera = { axes: [0, 1], x: 0, y: 0, scale: 1, up: 1 };
/** @type {Points | undefined} */
let points;
/** @type {{ x: number, y: number } | undefined} */
let pointer;
/** @type {{ x: number, y: number, hasMoved: boolean } | undefined} */
let drag;
/** How many points there were when the camera was last fitted to them; infinite once someone has moved it. */
let fitted = 0;
let isDue = false;

/** @returns {number} The index of the point under the pointer, or -1. */
function pointed() {
  const { across, down } = screen(canvas, camera);
  let [best, nearest] = [-1, REACH ** 2];
  for (let index = 0; points && pointer && index < points.count; index++) {
    const x = across(points.at(index, camera.axes[0])) - pointer.x;
    const y = down(points.at(index, camera.axes[1])) - pointer.y;
    if (x * x + y * y < nearest) [best, nearest] = [index, x * x + y * y];
  }
  return best;
}

function draw() {
  if (isDue) return;
  isDue = true;
  requestAnimationFrame(() => {
    isDue = false;
    if (!points || canvas.clientWidth === 0) return;
    if (points.count > 2 * fitted) fit(points);
    const chosen = points.indexOf(choice.entity);
    if (chosen >= 0 && isPressed(follow)) {
      Object.assign(camera, { x: points.at(chosen, camera.axes[0]), y: points.at(chosen, camera.axes[1]) });
    }
    paint(canvas, points, camera, { chosen, hovered: drag?.hasMoved ? -1 : pointed() });
  });
}

/** @param {Points} all */
function fit(all) {
  const widest = all.extent(2).size > all.extent(1).size ? "02" : "01";
  const axes = plane.value === "auto" ? widest : plane.value;
  camera.axes = [Number(axes[0]), Number(axes[1])];
  const [across, up] = [all.extent(camera.axes[0]), all.extent(camera.axes[1])];
  const scale = 0.88 * Math.min(canvas.clientWidth / across.size, canvas.clientHeight / up.size);
  Object.assign(camera, { x: across.middle, y: up.middle, scale: Number.isFinite(scale) ? scale : 10 });
  fitted = all.count;
}

/** @param {Points} all */
function showLegend(all) {
  const kinds = all.legend.kinds.map((name) => ({ name, colour: kindColour(name), total: 0, bright: 0 }));
  for (let index = 0; index < all.count; index++) {
    const kind = kinds[all.kind(index)];
    if (kind) kind.total++;
    if (kind && !(all.flags(index) & (HIDDEN | UNMATCHED))) kind.bright++;
  }
  const rows = kinds.toSorted((a, b) => b.total - a.total).slice(0, MOST_KINDS);
  const items = rows.map(({ name, colour, total, bright }) => {
    const number = choice.client || choice.q ? `${count(bright)} of ${count(total)}` : count(total);
    return h("li", {}, swatch(colour), h("span", {}, name), h("span.quiet", {}, ` ${number}`));
  });
  const more = kinds.length > MOST_KINDS && h("li.quiet", {}, `and ${kinds.length - MOST_KINDS} more kinds`);
  update(find("#legend", HTMLElement), [...items, more]);
  update(find("#map-note", HTMLElement), [
    all.count === 0 && "No entity has a #[net(position)] field. ",
    all.legend.leftOut > 0 && `${count(all.legend.leftOut)} entities are left out. `,
    all.count > 0 && choice.client !== "" && `Faint: hidden from client ${choice.client}. Hollow: on its way.`,
  ]);
}

const refresh = repeat({
  every: () => Math.min(50 + (points?.count ?? 0) / 100, 2000),
  when: () => isLive("world"),
  ask: () => fetchBytes("map", { client: choice.client, q: choice.q }),
  show: (buffer) => {
    points = new Points(buffer);
    showLegend(points);
    draw();
  },
});
watch(["client", "q", "tab"], () => choice.tab === "world" && refresh());
watch(["entity"], draw);
new ResizeObserver(draw).observe(canvas);

function refit() {
  fitted = 0;
  press(follow, false);
  draw();
}
plane.addEventListener("change", refit);
find("#fit", HTMLElement).addEventListener("click", refit);
follow.addEventListener("click", () => {
  press(follow, !isPressed(follow));
  draw();
});
flip.addEventListener("click", () => choose({ y: choice.y === "up" ? "down" : "up" }, "replaceState"));

/** Moves the picture by that many pixels. @param {number} x @param {number} y */
function pan(x, y) {
  camera.x -= x / camera.scale;
  camera.y += (y / camera.scale) * camera.up;
  fitted = Infinity;
}

canvas.addEventListener("pointerdown", (event) => {
  if (event.button !== 0) return;
  canvas.setPointerCapture(event.pointerId);
  pointer = { x: event.offsetX, y: event.offsetY };
  drag = { ...pointer, hasMoved: false };
});
canvas.addEventListener("pointermove", (event) => {
  pointer = { x: event.offsetX, y: event.offsetY };
  if (drag && (drag.hasMoved || Math.hypot(pointer.x - drag.x, pointer.y - drag.y) > SLIP)) {
    pan(pointer.x - drag.x, pointer.y - drag.y);
    drag = { ...pointer, hasMoved: true };
    press(follow, false);
  }
  draw();
});
canvas.addEventListener("pointerup", () => {
  const index = pointed();
  if (drag && !drag.hasMoved) choose({ entity: points && index >= 0 ? points.id(index) : "" });
  drag = undefined;
});
canvas.addEventListener("pointerleave", () => {
  [pointer, drag] = [undefined, undefined];
  draw();
});
canvas.addEventListener("wheel", (event) => {
  event.preventDefault();
  // What is under the pointer stays there.
  const [x, y] = [event.offsetX - canvas.clientWidth / 2, event.offsetY - canvas.clientHeight / 2];
  pan(-x, -y);
  camera.scale = Math.min(Math.max(camera.scale * Math.exp(-event.deltaY / 400), 1e-9), 1e6);
  pan(x, y);
  draw();
});
watch(["y"], () => {
  press(flip, choice.y === "down");
  camera.up = choice.y === "down" ? -1 : 1;
  draw();
});
