// Lets a mouse, a finger and the keyboard read a chart and click on it.
import { headerHeight } from "evtap/dom.js";
import { hideTooltip, tooltip, tooltipShows } from "evtap/tooltip.js";

/** @import { Child } from "evtap/dom.js" */

const SCAN = 2;
const SAME_TAP = 16;
const KEYS = "Arrow keys read it, and Enter clicks.";

/** @type {Record<string, [number, number]>} */
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/**
 * Places are in CSS pixels from the chart's top left corner. Only `describe` must be set.
 * @typedef {object} Explorable
 * @property {(x: number, y: number) => Child[] | null} describe a tooltip's lines
 * @property {(x: number, y: number) => void} [click]
 * @property {() => {left: number, right: number, stride: number}} [track] where the cursor may go, and its least step
 * @property {(from: number, to: number) => void} [select] for Shift and an arrow
 * @property {(pixels: number) => void} [pass] the cursor would go this far past an edge
 * @property {(key: string, x: number, y: number) => number | null} [key] takes another key, and gives the cursor's new x; else null
 * @property {() => boolean} [isDragging]
 */

/** @param {Child[] | null} lines */
const textOf = (lines) => lines?.map((line) => (line instanceof Node ? line.textContent : line)).join();

/**
 * A mouse points and clicks. A tap shows the figures, and a second tap clicks. With the focus, an
 * arrow key moves a cursor to the next place that reads differently, and Enter clicks.
 * @param {HTMLElement} chart a canvas, or any other element
 * @param {string} label what it shows, for a screen reader
 * @param {Explorable} how
 */
export function explore(chart, label, how) {
  Object.assign(chart, { tabIndex: 0, role: "application", ariaRoleDescription: "chart", ariaLabel: label, ariaDescription: KEYS });
  const track = how.track ?? (() => ({ left: 0, right: chart.clientWidth - 1, stride: 1 }));
  let [x, y] = [-1, -1];
  let hasPointerFocus = false;
  let isPressed = false;
  /** @type {number | null} where the keyboard's selection began */
  let anchor = null;

  /** @param {PointerEvent} event */
  function placeOf({ clientX, clientY }) {
    const { left, top } = chart.getBoundingClientRect();
    return /** @type {[number, number]} */ ([clientX - left, clientY - top]);
  }

  /** @param {Child[] | null} lines */
  function showAtCursor(lines) {
    const { left, top } = chart.getBoundingClientRect();
    tooltip({ clientX: left + x, clientY: top + y }, lines, true);
  }

  /** Waits for the redraw and the scroll that a key may cause. */
  const readCursor = () => requestAnimationFrame(() => chart === document.activeElement && showAtCursor(how.describe(x, y)));

  /**
   * The first place in this direction that reads differently, if there is one.
   * @param {number} dx
   * @param {number} dy
   * @param {number} least
   */
  function nextPlace(dx, dy, least) {
    const { left, right } = track();
    const here = textOf(how.describe(x, y));
    for (let step = least; ; step += dx ? 1 : SCAN) {
      const [toX, toY] = [x + dx * step, y + dy * step];
      if (toX < left || toX > right || toY < 0 || toY >= chart.clientHeight) return null;
      if ((textOf(how.describe(toX, toY)) ?? here) !== here) return [toX, toY];
    }
  }

  /** Scrolls whatever hides the cursor, in a chart that is taller than its room. */
  function reveal() {
    const holder = chart.parentElement;
    const at = () => chart.getBoundingClientRect().top + y;
    const beyond = (/** @type {number} */ top, /** @type {number} */ bottom) => at() - Math.max(top, Math.min(at(), bottom - SAME_TAP));
    holder?.scrollBy(0, beyond(holder.getBoundingClientRect().top, holder.getBoundingClientRect().bottom));
    if (!chart.closest("header")) scrollBy(0, beyond(headerHeight(), innerHeight));
  }

  /**
   * Returns whether the key was the chart's.
   * @param {KeyboardEvent} event
   */
  function onKey({ key, shiftKey, ctrlKey }) {
    const { left, right, stride } = track();
    const [dx, dy] = ARROWS[key] ?? [0, 0];
    const selects = shiftKey && how.select && !dy;
    const start = x;
    if (key === "Enter") how.click?.(x, y);
    else if (key === "Home" || key === "End") x = key === "Home" ? left : right;
    else if (dy) {
      const place = nextPlace(0, dy, SCAN);
      if (!place) return false; // so the page scrolls
      y = place[1];
    } else if (dx) {
      const wanted = ctrlKey ? x + dx : (!selects && nextPlace(dx, 0, stride)?.[0]) || x + dx * stride;
      x = Math.max(left, Math.min(wanted, right));
      if (!selects && x === start) how.pass?.(wanted - x);
    } else {
      const moved = ctrlKey ? null : how.key?.(key, x, y) ?? null;
      if (moved === null) return false;
      x = moved;
    }
    anchor = selects && key !== "Enter" ? anchor ?? start : null;
    if (anchor !== null) how.select?.(anchor, x);
    reveal();
    return true;
  }

  chart.addEventListener("focus", () => {
    if (hasPointerFocus) return;
    const { left, right } = track();
    if (x < left || x > right || y >= chart.clientHeight) [x, y] = [(left + right) / 2, Math.min(chart.clientHeight / 2, 12)];
    requestAnimationFrame(() => chart === document.activeElement && showAtCursor([...(how.describe(x, y) ?? [label]), KEYS]));
  });
  chart.addEventListener("blur", () => {
    if (!hasPointerFocus) hideTooltip();
    [hasPointerFocus, anchor] = [false, null];
  });
  chart.addEventListener("keydown", (event) => {
    if (hasPointerFocus || event.altKey || event.metaKey) return;
    if (onKey(event)) {
      event.preventDefault();
      readCursor();
    } else if (event.key !== "Shift" && event.key !== "Control") anchor = null;
  });
  chart.addEventListener("pointerdown", (event) => {
    hasPointerFocus = true;
    isPressed = !event.button;
  });
  chart.addEventListener("pointermove", (event) => {
    if (event.pointerType !== "touch" && !how.isDragging?.()) tooltip(event, how.describe(...placeOf(event)));
  });
  chart.addEventListener("pointerleave", (event) => event.pointerType === "touch" || hideTooltip());
  chart.addEventListener("pointerup", (event) => {
    const isClick = isPressed && !how.isDragging?.();
    const place = placeOf(event);
    const isAgain = tooltipShows() && Math.hypot(place[0] - x, place[1] - y) < SAME_TAP;
    isPressed = false;
    hideTooltip();
    if (!isClick) return;
    if (!isAgain || event.pointerType !== "touch") [x, y] = place;
    const lines = event.pointerType === "touch" && !isAgain && how.describe(x, y);
    if (lines) showAtCursor(lines);
    else how.click?.(x, y);
  });
  return chart;
}
