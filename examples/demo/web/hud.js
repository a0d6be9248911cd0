// The page around the picture. Words only ever become `textContent`, so a player's markup stays text.

const TOAST_TIME = 2500;

/** @template {HTMLElement} T @param {string} id @param {new () => T} type @returns {T} */
export function element(id, type) {
  const found = document.getElementById(id);
  if (!(found instanceof type)) throw new Error(`the page has no #${id}`);
  return found;
}

/** @param {string} id @param {string} text */
export function setText(id, text) {
  const target = element(id, HTMLElement);
  if (target.textContent !== text) target.textContent = text;
}

/** Ticks off one of the things to do, for as long as the tab lives. @param {string} task */
export function tickOff(task) {
  const { classList } = element(`task-${task}`, HTMLElement);
  if (classList.contains("done")) return;
  classList.add("done");
  sessionStorage.setItem(`task-${task}`, "done");
}

for (const item of document.querySelectorAll("#tasks li")) item.classList.toggle("done", item.id in sessionStorage);

let toastTimer = 0;

/** Shows why the server said no. @param {{ reason: string | undefined, message: string }} error */
export function showRefusal({ reason, message }) {
  const toast = element("toast", HTMLElement);
  toast.textContent = reason ? `The server says: ${reason}` : message;
  toast.hidden = false;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => toast.toggleAttribute("hidden", true), TOAST_TIME);
}

/** @param {string | undefined} words */
export function showOffer(words) {
  const offer = element("offer", HTMLElement);
  offer.toggleAttribute("hidden", words === undefined);
  const label = offer.lastElementChild;
  if (label && words && label.textContent !== words) label.textContent = words;
}

/** Covers the game with a notice, or with none uncovers it. @param {string | undefined} notice @param {"over"} [end] */
export function showCurtain(notice, end) {
  element("curtain", HTMLElement).hidden = notice === undefined;
  element("rejoin", HTMLElement).hidden = end === undefined;
  setText("notice", notice ?? "");
}

element("rejoin", HTMLElement).addEventListener("click", () => location.reload());
