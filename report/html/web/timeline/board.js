// Lays the tracks out down the page. One canvas stays in the window, and draws the visible tracks.
import { button, element, fill } from "evtap/dom.js";
import { exact } from "evtap/format.js";
import { changed, onChange, select, setting } from "evtap/state.js";
import { colour } from "evtap/theme.js";
import { drawGrid } from "evtap/time_axis.js";
import { Scale, timeChart } from "evtap/time_chart.js";
import { drawArrows } from "evtap/timeline/arrows.js";
import { pointedTime } from "evtap/timeline/event_list.js";
import { NOTE, notes } from "evtap/timeline/model.js";
import { arrangement, chosenTracks, isFolded, move, revealedId, setShown, toggleGroup, tracks } from "evtap/timeline/tracks.js";

/** @import { Track } from "evtap/timeline/tracks.js" */

/** @typedef {{track: Track, top: number, height: number}} Row */

const HEADING = 24;
const MARKER_LINES = 20;

/** @type {Row[]} */
let rows = [];

const names = element("div", { className: "names" });

/** @param {number} y from the top of the first track */
const rowAt = (y) => rows.find(({ top, height }) => top <= y && y < top + height);

/**
 * @param {Row} row
 * @param {number} index
 */
function nameOf({ track, top, height }, index) {
  /** @type {(step: number) => void} */
  const shift = (step) => rows[index + step] && move(track, rows[index + step].track, step > 0);
  const title = element("span", { title: `${track.title}: drag to move` }, track.id.startsWith("spark") ? "" : track.title);
  const made = element("div", { className: track.id === revealedId() ? "track revealed" : "track" }, title,
    element("span", { className: "controls" }, button("↑", "Move up", () => shift(-1)),
      button("↓", "Move down", () => shift(1)), button("×", "Hide", () => setShown(track, false))));
  made.dataset.track = track.id;
  made.style.cssText = `top: ${top}px; height: ${height}px; line-height: ${Math.min(height + 1, 22)}px`;
  title.onpointerdown = (event) => title.setPointerCapture(event.pointerId);
  title.onpointermove = (event) => {
    if (title.hasPointerCapture(event.pointerId)) made.style.top = `${event.clientY - names.getBoundingClientRect().top - 10}px`;
  };
  title.onpointerup = (event) => {
    const target = rowAt(event.clientY - names.getBoundingClientRect().top);
    made.style.top = `${top}px`;
    if (target && target.top !== top) move(track, target.track, target.top > top);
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
    rows.push({ track, top, height });
    top += height;
  });
  fill(names, ...headings, ...rows.map(nameOf));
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
 * @param {HTMLElement} above stays in the window over the tracks, as `below` does under them
 * @param {HTMLElement} below
 */
export function board(above, below) {
  const holder = element("div", { className: "board" });
  let [arranged, followed, total] = ["", "", 0];
  const covered = () => (document.querySelector("header")?.offsetHeight ?? 0) + above.offsetHeight;
  const room = () => Math.max(100, innerHeight - covered() - below.offsetHeight);
  const offset = () => Math.round(canvas.getBoundingClientRect().top - holder.getBoundingClientRect().top);

  onChange(() => {
    if (!holder.offsetParent) {
      followed = "";
      return;
    }
    if (arranged !== arrangement()) total = layOut();
    arranged = arrangement();
    holder.style.height = `${Math.max(total, room())}px`;
    above.style.top = `${covered() - above.offsetHeight}px`;
    canvas.style.top = `${covered()}px`;
    canvas.style.height = `${room()}px`;
    const row = followed !== revealedId() && rows.find(({ track }) => track.id === revealedId());
    if (row && (row.top < scrollY || row.top + row.height > scrollY + room())) scrollTo(0, row.top + row.height + HEADING - room());
    followed = revealedId();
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
      return (row && row.track.painter().describe?.(x, y + offset() - row.top, scaleOf(row, scale))) || null;
    },
    click(x, y, scale) {
      const row = rowAt(y + offset());
      const click = x >= scale.left && row?.track.painter().click;
      if (row && click) click(x, y + offset() - row.top, scaleOf(row, scale));
      else select(null);
    },
  });
  holder.append(canvas, names);
  return holder;
}
