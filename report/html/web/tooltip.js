// The tooltip. It goes on Escape, and whenever the state changes, as it then tells of the past.
import { settingsKey } from "evtap/address.js";
import { element, fill } from "evtap/dom.js";
import { onChange } from "evtap/state.js";

/** @import { Child } from "evtap/dom.js" */

const GAP = 12;
const EDGE = 4;

const tip = element("div", { id: "tooltip", role: "status", hidden: true });
const cursor = element("div", { id: "cursor", hidden: true });
document.body.append(tip, cursor);

/** @type {Element | null} the element with the focus, if the tooltip is the keyboard's */
let owner = null;
let shownFor = "";

export function hideTooltip() {
  tip.hidden = cursor.hidden = true;
  owner = null;
}

export const tooltipShows = () => !tip.hidden;

/**
 * A chart need not call this: explore() does.
 * @param {{clientX: number, clientY: number}} point
 * @param {Child[] | null} lines the first is the heading; null hides it
 * @param {boolean} [withCursor] marks the point, where no mouse does
 */
export function tooltip({ clientX: x, clientY: y }, lines, withCursor = false) {
  shownFor = settingsKey();
  owner = null;
  tip.hidden = !lines;
  cursor.hidden = !withCursor;
  cursor.style.left = `${x}px`;
  cursor.style.top = `${y}px`;
  if (!lines) return;
  fill(tip, ...lines.map((line) => line && element("div", {}, line)));
  const { offsetWidth: width, offsetHeight: height } = tip;
  const room = document.body.clientWidth - EDGE;
  const left = [x + GAP, x - GAP - width].find((at) => at >= EDGE && at + width <= room);
  const fitsBelow = y + GAP + height <= innerHeight - EDGE;
  const top = fitsBelow ? y + GAP : left === undefined ? y - GAP - height : innerHeight - EDGE - height;
  tip.style.left = `${left ?? Math.max(EDGE, (room - width) / 2)}px`;
  tip.style.top = `${Math.max(0, top)}px`;
}

/**
 * Shows text under an element, and keeps it there while the element has the focus.
 * @param {Element} target
 * @param {string} text
 */
export function explain(target, text) {
  const { left, bottom } = target.getBoundingClientRect();
  tooltip({ clientX: left - GAP, clientY: bottom - GAP / 2 }, ["", element("span", {}, text)]);
  if (target === document.activeElement) owner = target;
}

// A browser shows a `title` only to a mouse.
addEventListener("pointerup", ({ pointerType, target }) => {
  const titled = pointerType === "touch" && target instanceof Element && target.closest("[title]");
  if (titled instanceof HTMLElement && titled.title && !titled.matches("button, input")) explain(titled, titled.title);
});
addEventListener("focusin", ({ target }) => {
  if (target instanceof HTMLElement && target.matches(".inexact")) explain(target, target.title);
});
addEventListener("focusout", ({ target }) => target === owner && hideTooltip());
addEventListener("pointerdown", ({ target }) => target instanceof HTMLCanvasElement || hideTooltip());
addEventListener("scroll", () => (owner ? explain(owner, tip.textContent ?? "") : hideTooltip()), true);
addEventListener("resize", hideTooltip);
addEventListener("keydown", (event) => {
  if (event.key !== "Escape" || (tip.hidden && cursor.hidden)) return;
  event.preventDefault();
  hideTooltip();
}, true);
onChange(() => shownFor === settingsKey() || hideTooltip());
