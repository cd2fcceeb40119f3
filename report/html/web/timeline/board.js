// Lays the tracks out down the page. One canvas stays in the window, and draws the visible tracks.
import { button, element, fill, headerHeight } from "evtap/dom.js";
import { exact } from "evtap/format.js";
import { shorten } from "evtap/names.js";
import { centre, changed, onChange, select, set, setting, view } from "evtap/state.js";
import { colour, isNarrow } from "evtap/theme.js";
import { drawGrid } from "evtap/time_axis.js";
import { Scale, timeChart } from "evtap/time_chart.js";
import { drawArrows } from "evtap/timeline/arrows.js";
import { pointedTime } from "evtap/timeline/event_list.js";
import { NOTE, notes } from "evtap/timeline/model.js";
import { WIDE } from "evtap/timeline/paint.js";
import { arrangement, chosenTracks, isFolded, move, revealedIds, setShown, toggleGroup, tracks } from "evtap/timeline/tracks.js";

/** @import { Track } from "evtap/timeline/tracks.js" */

/** @typedef {{track: Track, top: number, height: number}} Row */

const HEADING = 24;
const MARKER_LINES = 20;
const NAME_ROOM = 124; // as in timeline.css

/** On a narrow screen, a track's name has a line to itself, above the track. */
const NAME_LINE = 16;

/** @type {Row[]} */
let rows = [];

const names = element("div", { className: "names" });

/** @param {number} y from the top of the first track */
const rowAt = (y) => rows.find(({ top, height }) => top <= y && y < top + height);

/**
 * @param {Row} row
 * @param {number} step
 */
function shift(row, step) {
  const other = rows[rows.indexOf(row) + step];
  if (other) move(row.track, other.track, step > 0);
}

const ruler = new OffscreenCanvas(1, 1).getContext("2d");

/**
 * Each title as long as its room allows, with the parts that tell it from the others.
 * @param {string[]} titles
 * @param {boolean[]} areBold
 */
function fitTitles(titles, areBold) {
  const room = isNarrow() ? innerWidth - 24 : NAME_ROOM;
  const tries = [5.5, 6, 6.5, 7, 7.5, 8.5, 10].map((letter) => shorten(titles, Math.floor(room / letter)));
  return titles.map((title, i) => {
    if (ruler) ruler.font = `${areBold[i] ? 600 : 400} 12px system-ui, sans-serif`;
    const all = [title, ...tries.map((short) => short[i])];
    return all.find((one) => (ruler?.measureText(one).width ?? 0) <= room) ?? all[all.length - 1];
  });
}

/** @param {Track} track */
const drawsItsName = ({ id }) => id.startsWith("spark") && !isNarrow();

/**
 * Its buttons are no stops for Tab, as there may be hundreds. The chart has keys for them.
 * @param {Row} row
 * @param {string} name
 * @param {boolean} isRevealed
 */
function nameOf(row, name, isRevealed) {
  const { track, height } = row;
  const top = row.top - (isNarrow() ? NAME_LINE : 0);
  const title = element("span", {}, !drawsItsName(track) && name);
  const buttons = [button("↑", "Move up", () => shift(row, -1)), button("↓", "Move down", () => shift(row, 1)), button("×", "Hide", () => setShown(track, false))];
  const made = element("div", { className: isRevealed ? "track revealed" : "track", title: [track.title, track.painter().about].join("\n").trim() },
    title, element("span", { className: "controls" }, ...buttons.map((one) => Object.assign(one, { tabIndex: -1 }))));
  made.dataset.track = track.id;
  made.style.cssText = `top: ${top}px; height: ${row.top - top + height}px; line-height: ${isNarrow() ? NAME_LINE + 2 : Math.min(height + 1, 22)}px`;
  title.onpointerdown = (event) => event.pointerType === "touch" || title.setPointerCapture(event.pointerId);
  title.onpointermove = (event) => {
    if (event.pointerType !== "touch" && title.hasPointerCapture(event.pointerId)) made.style.top = `${event.clientY - names.getBoundingClientRect().top - 10}px`;
  };
  title.onpointerup = (event) => {
    const target = rowAt(event.clientY - names.getBoundingClientRect().top);
    made.style.top = `${top}px`;
    if (target && target !== row) move(track, target.track, target.top > top);
  };
  return made;
}

/**
 * @param {string} group
 * @param {number} top
 * @param {Track[]} chosen
 */
function heading(group, top, chosen) {
  const [some, all] = [chosen, tracks].map((list) => list.filter((one) => one.group === group).length);
  const made = button(`${isFolded(group) ? "▸" : "▾"} ${group}${some < all ? `, ${exact(some)} of ${exact(all)}` : ""}`,
    "Fold or unfold", () => toggleGroup(group));
  made.className = "heading";
  made.style.top = `${top}px`;
  return made;
}

/** Returns the total height. */
function layOut() {
  const chosen = chosenTracks();
  /** @type {HTMLElement[]} */
  const headings = [];
  let top = 2;
  rows = [];
  chosen.forEach((track, i) => {
    if (track.group !== (chosen[i - 1]?.group ?? "Run")) {
      headings.push(heading(track.group, top, chosen));
      top += HEADING;
    }
    if (isFolded(track.group)) return;
    const height = track.painter().height();
    top += isNarrow() ? NAME_LINE : 0;
    rows.push({ track, top, height });
    top += height;
  });
  const revealed = revealedIds();
  const areRevealed = rows.map(({ track }) => revealed.includes(track.id));
  const titles = fitTitles(rows.map(({ track }) => track.title), areRevealed);
  fill(names, ...headings, ...rows.map((row, i) => nameOf(row, titles[i], areRevealed[i])));
  return top + 4;
}

/**
 * What is drawn across all tracks: markers, the event that the pointer is on in the list, and arrows.
 * @param {CanvasRenderingContext2D} context
 * @param {Scale} scale
 * @param {number} offset
 */
function drawAcross(context, scale, offset) {
  const markers = notes[NOTE.marker].filter(({ time }) => time >= scale.from && time <= scale.to);
  context.fillStyle = colour("accent");
  context.globalAlpha = 0.5;
  if (markers.length <= MARKER_LINES) markers.forEach(({ time }) => context.fillRect(Math.round(scale.x(time)), 0, 1, scale.height));
  context.globalAlpha = 1;
  context.fillStyle = colour("ink");
  context.fillRect(Math.round(scale.x(pointedTime())), 0, 1, scale.height);
  const middles = new Map(rows.map(({ track, top, height }) => [track.id, top - offset + Math.min(11, height / 2)]));
  if (!setting("arrows")) drawArrows(context, scale, (id) => middles.get(id));
}

/**
 * Brings the next stop after `x`, or the one before, into view, and wide enough to read. Returns where it is then.
 * @param {{from: number, to: number}[]} stops
 * @param {number} x
 * @param {number} direction
 * @param {Scale} scale
 */
function stepTo(stops, x, direction, scale) {
  const distance = (/** @type {{from: number, to: number}} */ { from, to }) => (direction > 0 ? from - scale.time(x) : scale.time(x) - to);
  const ahead = stops.filter((stop) => distance(stop) > 0.25);
  if (!ahead.length) return x;
  const { from, to } = ahead.reduce((a, b) => (distance(b) < distance(a) ? b : a));
  const width = scale.right - scale.left;
  const length = Math.min(scale.nsPerPixel, (to - from) / WIDE || Infinity) * width;
  const near = direction > 0 ? from : to;
  if (length < scale.to - scale.from - 1 || near < scale.from || near >= scale.to) centre(near, length);
  const [start, end] = view();
  return scale.left + (width * ((Math.max(from, start) + Math.min(to, end)) / 2 - start)) / (end - start);
}

/**
 * @param {HTMLElement} above stays in the window over the tracks, as `below` does under them
 * @param {HTMLElement} below
 */
export function board(above, below) {
  const holder = element("div", { className: "board" });
  let [arranged, followed, total] = ["", "", 0];
  const ceiling = () => headerHeight() + above.offsetHeight;
  const room = () => Math.max(100, innerHeight - ceiling() - below.offsetHeight);
  const offset = () => Math.round(canvas.getBoundingClientRect().top - holder.getBoundingClientRect().top);

  /** Shows all the chosen threads, or else the last of them. */
  function scrollToChosen() {
    const chosen = rows.filter(({ track }) => revealedIds().includes(track.id));
    const last = chosen.at(-1);
    if (!last) return;
    const least = Math.min(last.top + last.height - room(), last.top - HEADING);
    scrollTo(0, Math.max(least, Math.min(scrollY, chosen[0].top - HEADING - NAME_LINE)));
    set("scroll", String(Math.round(scrollY) || ""));
  }

  onChange(() => {
    if (!holder.offsetParent) {
      followed = "";
      return;
    }
    if (arranged !== arrangement() + innerWidth) total = layOut();
    arranged = arrangement() + innerWidth;
    holder.style.height = `${Math.max(total, room())}px`;
    above.style.top = `${ceiling() - above.offsetHeight}px`;
    canvas.style.top = `${ceiling()}px`;
    canvas.style.height = `${room()}px`;
    if (!setting("scroll") && (scrollY > 0 || followed !== setting("thread"))) scrollToChosen();
    followed = setting("thread");
  });
  addEventListener("scroll", () => holder.offsetParent && changed());

  /** @type {(row: Row, scale: Scale) => Scale} */
  const scaleOf = (row, scale) => new Scale([scale.from, scale.to], canvas.clientWidth, row.height);
  const canvas = timeChart("the tracks", {
    height: room,
    draw(context, scale) {
      const scrolled = offset();
      drawGrid(context, scale);
      for (const row of rows.filter(({ top, height }) => top + height > scrolled && top < scrolled + scale.height)) {
        context.save();
        context.translate(0, row.top - scrolled);
        row.track.painter().draw(context, scaleOf(row, scale));
        context.restore();
      }
      scale.clipped(context, () => drawAcross(context, scale, scrolled));
    },
    describe(x, y, scale) {
      const row = x >= scale.left && x < scale.right && rowAt(y + offset());
      return row ? row.track.painter().describe?.(x, y + offset() - row.top, scaleOf(row, scale)) ?? [row.track.title] : null;
    },
    click(x, y, scale) {
      const row = rowAt(y + offset());
      const click = x >= scale.left && row?.track.painter().click;
      if (row && click) click(x, y + offset() - row.top, scaleOf(row, scale));
      else select(null);
    },
    key(key, x, y, scale) {
      const row = rowAt(y + offset());
      if (!row || !"npx[]".includes(key)) return null;
      if (key === "x") setShown(row.track, false);
      if (key === "[" || key === "]") shift(row, key === "[" ? -1 : 1);
      const stops = key === "n" || key === "p" ? row.track.painter().stops?.(y + offset() - row.top) : null;
      return stops ? stepTo(stops, x, key === "n" ? 1 : -1, scale) : x;
    },
  });
  holder.append(canvas, names);
  return holder;
}
