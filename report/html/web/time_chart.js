// A canvas along the shared time axis. It pans, zooms and selects; its owner only draws.
import { element, tooltip } from "evtap/dom.js";
import { onChange, changed, select, selection, setView, setting, view, zoom } from "evtap/state.js";
import { colour } from "evtap/theme.js";

/** @import { Child } from "evtap/dom.js" */
/** @import { Range } from "evtap/state.js" */

/** The room for names and value axes, on the left of every chart. */
export const GUTTER = 180;
const MARGIN = 12;
const CLICK_SLACK = 3;

/** Where times lie on a chart, in CSS pixels. */
export class Scale {
  /**
   * @param {Range} range
   * @param {number} width
   * @param {number} height
   */
  constructor([from, to], width, height) {
    this.from = from;
    this.to = to;
    this.left = GUTTER;
    this.right = Math.max(width - MARGIN, GUTTER + 1);
    this.height = height;
    this.nsPerPixel = (to - from) / (this.right - this.left);
  }

  /** @param {number} time */
  x(time) {
    return this.left + (time - this.from) / this.nsPerPixel;
  }

  /** @param {number} x */
  time(x) {
    return this.from + (x - this.left) * this.nsPerPixel;
  }

  /**
   * Draws with nothing spilling into the gutter.
   * @param {CanvasRenderingContext2D} context
   * @param {() => void} draw
   */
  clipped(context, draw) {
    context.save();
    context.beginPath();
    context.rect(this.left, 0, this.right - this.left, this.height);
    context.clip();
    draw();
    context.restore();
  }
}

/**
 * @typedef {object} Painter
 * @property {() => number} height
 * @property {(context: CanvasRenderingContext2D, scale: Scale) => void} draw
 * @property {(x: number, y: number, scale: Scale) => Child[] | null} [describe] a tooltip's lines
 * @property {(x: number, y: number, scale: Scale) => void} [click] else a click selects nothing
 * @property {() => Range} [range] if not the period in view
 * @property {string} [tool] what a plain drag does, if not what the toolbar says
 */

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Scale} scale
 * @param {Range} range
 */
export function shade(context, scale, [from, to]) {
  const left = Math.max(scale.x(from), 0);
  const width = Math.max(Math.min(scale.x(to), scale.right + MARGIN) - left, 1);
  if (to < scale.from || from > scale.to) return;
  scale.clipped(context, () => {
    context.fillStyle = context.strokeStyle = colour("accent");
    context.globalAlpha = 0.12;
    context.fillRect(left, 0, width, scale.height);
    context.globalAlpha = 1;
    context.lineWidth = 1;
    context.strokeRect(left, -1, width, scale.height + 2);
  });
}

/**
 * @param {string} label what it shows, for a screen reader
 * @param {Painter} painter
 */
export function timeChart(label, painter) {
  const canvas = element("canvas", { className: "chart", role: "img", ariaLabel: label });
  const scaleNow = () => new Scale((painter.range ?? view)(), canvas.clientWidth, painter.height());

  /** @type {{x: number, scale: Scale, tool: string, range: Range | null} | null} */
  let drag = null;

  onChange(() => {
    const context = canvas.offsetParent && canvas.getContext("2d");
    if (!context) return;
    const scale = scaleNow();
    canvas.style.height = `${scale.height}px`;
    const [width, height] = [canvas.clientWidth, scale.height].map((size) => Math.round(size * devicePixelRatio));
    if (canvas.width === width && canvas.height === height) context.reset();
    else Object.assign(canvas, { width, height });
    context.scale(devicePixelRatio, devicePixelRatio);
    context.font = "12px system-ui, sans-serif";
    context.textBaseline = "middle";
    painter.draw(context, scale);
    const shaded = drag?.tool === "zoom" ? drag.range : selection();
    if (shaded) shade(context, scale, shaded);
  });

  canvas.onpointerdown = (event) => {
    if (event.button) return;
    const held = event.shiftKey ? "select" : event.ctrlKey || event.metaKey || event.altKey ? "zoom" : "";
    drag = { x: event.offsetX, scale: scaleNow(), tool: held || (painter.tool ?? setting("tool", "pan")), range: null };
    canvas.setPointerCapture(event.pointerId);
  };
  canvas.onpointermove = (event) => {
    if (!drag || (!drag.range && (drag.x < GUTTER || Math.abs(event.offsetX - drag.x) < CLICK_SLACK))) {
      tooltip(event, painter.describe?.(event.offsetX, event.offsetY, scaleNow()) ?? null);
      return;
    }
    const { scale } = drag;
    const [grabbed, now] = [scale.time(drag.x), scale.time(event.offsetX)];
    drag.range = [Math.min(grabbed, now), Math.max(grabbed, now)];
    tooltip(event, null);
    if (drag.tool === "select") select(drag.range);
    else if (drag.tool === "zoom") changed();
    else setView(scale.from + grabbed - now, scale.to + grabbed - now);
  };
  canvas.onpointerup = (event) => {
    tooltip(event, null);
    if (drag?.range && drag.tool === "zoom") setView(...drag.range);
    else if (drag && !drag.range && painter.click) painter.click(event.offsetX, event.offsetY, drag.scale);
    else if (drag && !drag.range) select(null);
    drag = null;
  };
  canvas.onpointercancel = canvas.onpointerleave = (event) => {
    tooltip(event, null);
    if (event.type === "pointercancel") drag = null;
  };
  canvas.addEventListener("wheel", (event) => {
    const [from, to] = view();
    const sideways = (event.shiftKey ? event.deltaX || event.deltaY : event.deltaX) * (to - from) / canvas.clientWidth;
    if (event.ctrlKey || event.metaKey) zoom(2 ** (event.deltaY / 200), scaleNow().time(event.offsetX));
    else if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY)) setView(from + sideways, to + sideways);
    else return;
    event.preventDefault();
  }, { passive: false });
  changed();
  return canvas;
}

/**
 * Writes text, cut with an ellipsis to fit.
 * @param {CanvasRenderingContext2D} context
 * @param {string} text
 * @param {number} x
 * @param {number} y
 * @param {number} room
 */
export function fitText(context, text, x, y, room) {
  text = text.slice(0, room / 3);
  for (let width; text.length > 1 && (width = context.measureText(text).width) > room; ) {
    text = `${text.slice(0, Math.min(text.length - 2, (text.length * room) / width))}…`;
  }
  if (text && text !== "…") context.fillText(text, x, y);
}
