// What the tracks are drawn with.
import { SERIES_COUNT, channels, colour, inkOn } from "evtap/theme.js";
import { fitText } from "evtap/time_chart.js";
import { kept } from "evtap/timeline/model.js";
import { KNOWN, STATES } from "evtap/timeline/shares.js";

/** @import { Scale } from "evtap/time_chart.js" */
/** @import { Columns } from "evtap/timeline/shares.js" */

/** A segment this many pixels wide is drawn as itself. */
export const WIDE = 4;
const VISIBLE_SHARE = 0.004;

/** @type {Map<string, number>} */
const mixed = new Map();

/** @type {Map<number, ImageData>} by height */
const images = new Map();

/**
 * A colour, mixed with the tracks' background.
 * @param {string} name
 * @param {number} strength
 */
function pixel(name, strength) {
  const key = `${colour(name)}${colour("shade")}${strength}`;
  if (!mixed.has(key)) {
    const back = channels(colour("shade"));
    const tint = channels(colour(name)).map((value, i) => Math.round(back[i] + (value - back[i]) * strength));
    mixed.set(key, new Int32Array(Uint8Array.of(...tint, 255).buffer)[0]);
  }
  return mixed.get(key) ?? 0;
}

/**
 * One image serves all tracks of its size.
 * @param {number} width
 * @param {number} height
 */
function imageOf(width, height) {
  let image = images.get(height);
  if (image?.width !== width) images.set(height, (image = new ImageData(width, height)));
  return image;
}

/** @param {number} index */
export const labelColour = (index) => `series-${index % SERIES_COUNT}`;

/** @param {Scale} scale */
export const columnCount = (scale) => Math.ceil(scale.right - scale.left);

/**
 * Stacks each column's shares from the bottom. Averages are paler, and unknown columns are blank.
 * @param {CanvasRenderingContext2D} context
 * @param {Scale} scale
 * @param {Columns} columns
 * @param {{top: number, height: number, colours: string[], full?: number}} look
 */
export function stack(context, scale, { shares, known }, { top, height, colours, full = 1 }) {
  const ratio = devicePixelRatio;
  const image = imageOf(Math.floor(known.length * ratio), Math.round(height * ratio));
  const pixels = new Int32Array(image.data.buffer).fill(pixel("shade", 1));
  const [strong, pale] = [1, 0.45].map((strength) => Int32Array.from(colours, (name) => pixel(name, strength)));
  const blank = pixel("paper", 1);
  const { width, height: rows } = image;
  for (let x = 0; x < width; x++) {
    const column = Math.floor(x / ratio);
    const inks = known[column] === KNOWN.roughly ? pale : strong;
    let row = 0;
    for (let state = 0, sum = 0; state < inks.length; state++) {
      const share = shares[column * STATES + state] / full;
      if (!share) continue;
      sum += share;
      const end = Math.min(rows, Math.max(Math.round(sum * rows), share > VISIBLE_SHARE ? row + 1 : 0));
      for (; row < end; row++) pixels[(rows - 1 - row) * width + x] = inks[state];
    }
    for (; known[column] === KNOWN.not && row < rows; row++) pixels[row * width + x] = blank;
  }
  const corner = context.getTransform().transformPoint({ x: scale.left, y: top });
  context.putImageData(image, Math.round(corner.x), Math.round(corner.y));
}

/**
 * Writes the first of `texts` that fits; else the last, cut, if that leaves enough to read.
 * A pale box is a span, which then cannot be taken for a state of the same colour.
 * @param {CanvasRenderingContext2D} context
 * @param {Scale} scale
 * @param {{from: number, to: number}} segment
 * @param {{top: number, height: number, colour: string, pale?: boolean, texts?: () => string[]}} look
 */
export function box(context, scale, { from, to }, { top, height, colour: name, pale, texts }) {
  const left = Math.round(Math.max(scale.x(from), scale.left));
  const width = Math.max(1, Math.round(Math.min(scale.x(to), scale.right)) - left);
  context.fillStyle = colour(name);
  context.fillRect(left, top, width, height);
  if (width < WIDE) return;
  context.fillStyle = colour(pale ? "shade" : "paper");
  context.globalAlpha = 0.65;
  if (pale) context.fillRect(left + Number(from > scale.from), top, width - Number(from > scale.from), height - 1);
  else if (from > scale.from) context.fillRect(left, top, 1, height);
  context.globalAlpha = 1;
  if (!texts || width < 22) return;
  const all = texts();
  const text = all.find((one) => context.measureText(one).width <= width - 6) ?? (width > 60 && all.at(-1));
  context.fillStyle = pale ? colour("ink") : inkOn(colour(name));
  if (text) fitText(context, text, left + 4, top + height / 2 + 0.5, width - 6);
}

/**
 * A dotted line wherever detail was left out, so that it does not look as if nothing happened.
 * @param {CanvasRenderingContext2D} context
 * @param {Scale} scale
 * @param {number} y
 */
export function dotGaps(context, scale, y) {
  context.strokeStyle = colour("line");
  context.setLineDash([1, 3]);
  context.beginPath();
  for (let i = 0; i <= kept.length; i++) {
    const from = Math.max(kept[i - 1]?.[1] ?? 0, scale.from);
    const to = Math.min(kept[i]?.[0] ?? Infinity, scale.to);
    if (from >= to) continue;
    context.moveTo(Math.round(scale.x(from)), y + 0.5);
    context.lineTo(scale.x(to), y + 0.5);
  }
  context.stroke();
  context.setLineDash([]);
}

/**
 * Writes a figure at the right of the gutter.
 * @param {CanvasRenderingContext2D} context
 * @param {Scale} scale
 * @param {string} text
 * @param {number} y
 */
export function figure(context, scale, text, y) {
  context.fillStyle = colour("faint");
  context.fillText(text, scale.left - 5 - context.measureText(text).width, y);
}
