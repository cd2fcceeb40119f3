// The tracks of what has no segments: markers, messages, losses, counters and kept detail.
import { frame, lowerBound } from "evtap/data.js";
import { duration, exact, instant, level } from "evtap/format.js";
import { select, setView } from "evtap/state.js";
import { colour } from "evtap/theme.js";
import { fitText } from "evtap/time_chart.js";
import { kept } from "evtap/timeline/model.js";
import { box, dotGaps, figure } from "evtap/timeline/paint.js";

/** @import { Scale } from "evtap/time_chart.js" */
/** @import { TrackPainter } from "evtap/timeline/tracks.js" */
/** @import { Note, counters } from "evtap/timeline/model.js" */

const SLACK = 5;

/** @param {number} time */
const instantAt = (time) => ({ from: time, to: time });

/** @param {Note} note */
const textOf = ({ text, count }) => (count > 1 ? `${text} (and ${exact(count - 1)} more, left out)` : text);

/**
 * @param {Note[]} notes
 * @param {string} ink
 * @returns {TrackPainter}
 */
export function notePainter(notes, ink) {
  const times = notes.map(({ time }) => time);
  /** @type {(x: number, scale: Scale) => number[]} */
  const near = (x, scale) => [lowerBound(times, scale.time(x - SLACK)), lowerBound(times, scale.time(x + SLACK))];
  return {
    height: () => 22,
    draw: (context, scale) => scale.clipped(context, () => {
      for (let at = lowerBound(times, scale.from); times[at] <= scale.to; ) {
        const x = Math.round(scale.x(times[at]));
        const next = Math.max(at + 1, lowerBound(times, scale.time(x + 2)));
        const room = Math.min(scale.x(times[next] ?? Infinity), scale.right) - x - 8;
        context.fillStyle = colour(ink);
        context.fillRect(x, 4, 1, 16);
        context.fillRect(x - 2, 3, 5, 4);
        if (notes.slice(at, next).some(({ count }) => count > 1)) context.fillRect(x, 18, room + 8, 2);
        context.fillStyle = colour("ink");
        if (room > 16) fitText(context, textOf(notes[next - 1]), x + 5, 12, room);
        at = next;
      }
    }),
    describe(x, _y, scale) {
      const here = notes.slice(...near(x, scale));
      const shown = here.slice(0, 6);
      return !here.length ? null : [
        ...shown.map((note) => `${instant(note.time, scale.nsPerPixel / 10)}  ${textOf(note)}`),
        here.length > shown.length && "There are more near these",
        "Click to select from here to the next",
      ];
    },
    click(x, _y, scale) {
      const [first, end] = near(x, scale);
      select(first < end ? [times[end - 1], times[end] ?? frame.end] : null);
    },
    stops: () => times.map(instantAt),
  };
}

/**
 * @param {(typeof counters)[number]} counter
 * @returns {TrackPainter}
 */
export function counterPainter({ name, gap, readings }) {
  const times = readings.map(({ time }) => time);
  const height = 44;
  return {
    height: () => height,
    draw(context, scale) {
      const inView = readings.slice(Math.max(0, lowerBound(times, scale.from) - 1), lowerBound(times, scale.to + 1));
      const low = inView.reduce((least, { min }) => Math.min(least, min), 0);
      const high = inView.reduce((most, { max }) => Math.max(most, max), 0);
      const y = (/** @type {number} */ value) => Math.round(height - 4 - ((height - 8) * (value - low)) / (high - low || 1));
      context.fillStyle = colour("series-0");
      inView.forEach(({ time, min, max, last }, i) => {
        const left = Math.round(Math.max(scale.x(time), scale.left));
        const right = Math.round(Math.min(scale.x(inView[i + 1]?.time ?? scale.to), scale.right));
        const before = inView[i - 1]?.last ?? last;
        const top = y(Math.max(max, before));
        context.fillRect(left, y(last), right - left, 1);
        context.fillRect(left, top, 1, y(Math.min(min, before)) - top + 1);
      });
      figure(context, scale, level(name, high), 24);
      figure(context, scale, level(name, low), height - 7);
    },
    describe(x, _y, scale) {
      const reading = readings[lowerBound(times, scale.time(x + 1)) - 1];
      return !reading ? null : [
        `${name}: ${reading.min < reading.max ? "≈" : ""}${level(name, reading.last)}`,
        `since ${instant(reading.time, scale.nsPerPixel)}`,
        reading.min < reading.max &&
          `The last of the updates within ${duration(gap)} of that. They went from ${level(name, reading.min)} to ${level(name, reading.max)}`,
      ];
    },
    stops: () => times.map(instantAt),
  };
}

/** @returns {TrackPainter} */
export function keptPainter() {
  /** @type {(x: number, scale: Scale) => number[] | undefined} */
  const near = (x, scale) => kept.find(([from, to]) => from <= scale.time(x + SLACK) && to >= scale.time(x - SLACK));
  return {
    height: () => 20,
    draw(context, scale) {
      dotGaps(context, scale, 10);
      for (const [from, to] of kept) {
        if (to >= scale.from && from <= scale.to) box(context, scale, { from, to }, { top: 7, height: 7, colour: "accent" });
      }
    },
    describe(x, _y, scale) {
      const range = near(x, scale);
      return range ? [`The page has every event of these ${duration(range[1] - range[0])}`, "Click to zoom to them"]
        : ["Here the page has shares of time, and only the longer stretches"];
    },
    click(x, _y, scale) {
      const range = near(x, scale);
      if (range) setView(range[0], range[1]);
    },
    stops: () => kept.map(([from, to]) => ({ from, to })),
  };
}
