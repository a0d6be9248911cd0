// Making and updating elements. A string only ever becomes a text node or an attribute's value, never markup.

/** @typedef {Node | string | null | false} Child */

/**
 * @param {string} tag A name, and then any classes after dots.
 * @param {Record<string, string>} [attributes]
 * @param {...Child} children
 * @returns {HTMLElement}
 */
export function h(tag, attributes = {}, ...children) {
  const [name = "", ...classes] = tag.split(".");
  const element = document.createElement(name);
  if (classes.length > 0) element.className = classes.join(" ");
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  element.append(...children.filter((child) => child !== null && child !== false));
  return element;
}

/**
 * One of the page's own elements.
 * @template {Element} T
 * @param {string} selector
 * @param {new () => T} type
 * @returns {T}
 */
export function find(selector, type) {
  const element = document.querySelector(selector);
  if (!(element instanceof type)) throw new Error(`the page has no ${selector}`);
  return element;
}

/**
 * Gives `parent` these children, keeping the nodes that it has where it can. So a click, a selection, the focus or a
 * scroll survives a refresh.
 * @param {Element} parent
 * @param {Child[]} children
 */
export function update(parent, children) {
  const wanted = children.filter((child) => child !== null && child !== false);
  const present = [...parent.childNodes];
  for (const extra of present.slice(wanted.length)) extra.remove();
  for (const [index, child] of wanted.entries()) {
    const old = present[index];
    const node = typeof child === "string" ? new Text(child) : child;
    if (!old) parent.append(node);
    else if (old.nodeName !== node.nodeName) old.replaceWith(node);
    else if (old instanceof HTMLElement && node instanceof HTMLElement) updateElement(old, node);
    else if (old.nodeValue !== node.nodeValue) old.nodeValue = node.nodeValue;
  }
}

/** @param {HTMLElement} old @param {HTMLElement} fresh */
function updateElement(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) {
    // The page's policy refuses a style that is set as an attribute.
    if (name === "style") old.style.cssText = fresh.style.cssText;
    else old.setAttribute(name, value);
  }
  update(old, [...fresh.childNodes]);
}

/** @param {string} colour @returns {HTMLElement} */
export function swatch(colour) {
  const element = h("i.swatch");
  element.style.background = colour;
  return element;
}

/** @param {Element} button @returns {boolean} */
export function isPressed(button) {
  return button.getAttribute("aria-pressed") === "true";
}

/** @param {Element} button @param {boolean} pressed */
export function press(button, pressed) {
  button.setAttribute("aria-pressed", String(pressed));
}

/**
 * Clears a canvas, fits it to its place on the screen, and returns a context that counts in CSS pixels.
 * @param {HTMLCanvasElement} canvas
 * @returns {CanvasRenderingContext2D}
 */
export function blank(canvas) {
  const width = Math.round(canvas.clientWidth * devicePixelRatio);
  const height = Math.round(canvas.clientHeight * devicePixelRatio);
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.reset();
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "11px system-ui, sans-serif";
  return pen;
}
