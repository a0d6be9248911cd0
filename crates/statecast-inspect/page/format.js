// Numbers as words, and names as colours.

const COLOURS = "#5ab0ff #ffb454 #5fd49a #ff7b9c #b695ff #4fd6e0 #e6dc6a #f58b5e #9fcf5b #e58fe8".split(" ");
export const GREY = "#66768c";

/** Hands out colours in turn, and keeps each name's. @returns {(name: string) => string} */
export function palette() {
  /** @type {Map<string, string>} */
  const given = new Map();
  return (name) => {
    const colour = given.get(name) ?? COLOURS[given.size % COLOURS.length] ?? GREY;
    given.set(name, colour);
    return colour;
  };
}

const kinds = palette();

/** @param {string} kind @returns {string} */
export function kindColour(kind) {
  return kind === "controller" || kind === "empty" ? GREY : kinds(kind);
}

const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const ROUNDED = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });

/** @param {number} number @returns {string} */
export function count(number) {
  return WHOLE.format(number);
}

/** To three digits. @param {number} number @returns {string} */
export function rounded(number) {
  return ROUNDED.format(number);
}

/** @param {number} number @returns {string} */
export function bytes(number) {
  if (number >= 999_500) return `${rounded(number / 1e6)} MB`;
  return number >= 999.5 ? `${rounded(number / 1e3)} kB` : `${rounded(Math.round(number * 10) / 10)} B`;
}

/** @param {number} number @returns {string} */
export function byteRate(number) {
  return `${bytes(number)}/s`;
}

/** @param {number} number @returns {string} */
export function millis(number) {
  return `${rounded(Math.round(number * 100) / 100)} ms`;
}

/** @param {number} share From 0 to 1. @returns {string} */
export function percent(share) {
  return `${rounded(Math.round(share * 1000) / 10)}%`;
}

/** The least of 1, 2, 5, 10, 20 and so on that is no less. @param {number} number @returns {number} */
export function roundUp(number) {
  const power = 10 ** Math.floor(Math.log10(number));
  return power * ([1, 2, 5].find((step) => step * power >= number) ?? 10);
}
