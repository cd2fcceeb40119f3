// A canvas along the shared time axis. It pans, zooms and selects; its owner only draws.
import { element } from "evtap/dom.js";
import { explore } from "evtap/explore.js";
import { shorten } from "evtap/names.js";
import { onChange, changed, select, selection, setView, setting, view, zoom } from "evtap/state.js";
import { colour, gutter } from "evtap/theme.js";
import { hideTooltip } from "evtap/tooltip.js";

/** @import { Child } from "evtap/dom.js" */
/** @import { Range } from "evtap/state.js" */

const MARGIN = 12;
const CLICK_SLACK = 3;
const TAP_SLACK = 10;
const KEY_STEPS = 50;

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
    this.left = gutter();
    this.right = Math.max(width - MARGIN, this.left + 1);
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
 * @property {(key: string, x: number, y: number, scale: Scale) => number | null} [key] as for explore()
 * @property {() => Range} [range] if not the period in view
 * @property {string} [tool] what a plain drag does, if not what the toolbar says
 */

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Scale} scale
 * @param {Range} range
 */
function shade(context, scale, [from, to]) {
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
 * The keyboard and a finger read it through `describe`, as explore() says. Shift and an arrow select.
 * @param {string} label what it shows, for a screen reader
 * @param {Painter} painter
 */
export function timeChart(label, painter) {
  const canvas = element("canvas", { className: "chart" });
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

  explore(canvas, label, {
    describe: (x, y) => painter.describe?.(x, y, scaleNow()) ?? null,
    click: (x, y) => (painter.click ? painter.click(x, y, scaleNow()) : select(null)),
    key: (key, x, y) => painter.key?.(key, x, y, scaleNow()) ?? null,
    isDragging: () => Boolean(drag?.range),
    track() {
      const { left, right } = scaleNow();
      return { left, right, stride: (right - left) / KEY_STEPS };
    },
    select(from, to) {
      const scale = scaleNow();
      select([scale.time(from), scale.time(to)]);
    },
    pass(pixels) {
      const { from, to, nsPerPixel } = scaleNow();
      if (!painter.range) setView(from + pixels * nsPerPixel, to + pixels * nsPerPixel);
    },
  });
  canvas.addEventListener("pointerdown", (event) => {
    if (event.button) return;
    const held = event.shiftKey ? "select" : event.ctrlKey || event.metaKey || event.altKey ? "zoom" : "";
    drag = { x: event.offsetX, scale: scaleNow(), tool: held || (painter.tool ?? setting("tool", "pan")), range: null };
    canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener("pointermove", (event) => {
    const slack = event.pointerType === "touch" ? TAP_SLACK : CLICK_SLACK;
    if (!drag || (!drag.range && (drag.x < drag.scale.left || Math.abs(event.offsetX - drag.x) < slack))) return;
    const { scale } = drag;
    const [grabbed, now] = [scale.time(drag.x), scale.time(event.offsetX)];
    drag.range = [Math.min(grabbed, now), Math.max(grabbed, now)];
    hideTooltip();
    if (drag.tool === "select") select(drag.range);
    else if (drag.tool === "zoom") changed();
    else setView(scale.from + grabbed - now, scale.to + grabbed - now);
  });
  canvas.addEventListener("pointerup", () => {
    if (drag?.range && drag.tool === "zoom") setView(...drag.range);
    drag = null;
  });
  canvas.addEventListener("pointercancel", () => {
    drag = null;
  });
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
 * Writes text, shortened to fit as shorten() does it.
 * @param {CanvasRenderingContext2D} context
 * @param {string} text
 * @param {number} x
 * @param {number} y
 * @param {number} room
 * @param {string[]} [others] names that it must not be taken for
 */
export function fitText(context, text, x, y, room, others = []) {
  for (let most = Math.min(text.length, Math.floor(room / 3)); most >= Math.min(text.length, 2); ) {
    const short = most < text.length ? shorten([text, ...others], most)[0] : text;
    const { width } = context.measureText(short);
    if (width <= room) {
      context.fillText(short, x, y);
      return;
    }
    most = Math.min(most - 1, Math.ceil((most * room) / width));
  }
}
