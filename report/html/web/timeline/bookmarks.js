// Ranges of time that the reader has named. They are kept in the page's address.
import { menu } from "evtap/controls.js";
import { button, element, fill } from "evtap/dom.js";
import { duration, harmless, instant } from "evtap/format.js";
import { bind, go, onChange, set, setting, show } from "evtap/state.js";
import { box } from "evtap/timeline/paint.js";
import { followed } from "evtap/timeline/shares.js";

/** @import { Scale } from "evtap/time_chart.js" */
/** @import { TrackPainter } from "evtap/timeline/tracks.js" */

/** @typedef {{from: number, to: number, name: string}} Bookmark */

/** @returns {Bookmark[]} */
export function bookmarks() {
  return [...setting("bookmarks").matchAll(/^(\d+)-(\d+) ?(.*)$/gm)]
    .map(([, from, to, name]) => ({ from: Number(from), to: Number(to), name: harmless(name) }));
}

/** @param {Bookmark[]} all */
function save(all) {
  set("bookmarks", all.map(({ from, to, name }) => `${from}-${to} ${name}`).join("\n"));
}

export function addBookmark() {
  const [from, to] = followed().range;
  save([...bookmarks(), { from, to, name: `bookmark ${bookmarks().length + 1}` }]);
}

/** @param {Bookmark} bookmark */
function visit({ from, to }) {
  go({ selection: `${from}-${to}` });
  show(from, to);
}

/**
 * @param {Bookmark} bookmark
 * @param {number} index
 */
function line(bookmark, index) {
  const { from, to } = bookmark;
  const input = bind(element("input", { ariaLabel: "The bookmark's name" }), (field) => {
    const name = bookmarks()[index]?.name ?? "";
    if (field.value !== name) field.value = name;
  });
  input.oninput = () => save(bookmarks().with(index, { from, to, name: input.value }));
  return element("span", {}, input, button(`${duration(to - from)} at ${instant(from)}`, "Go there", () => visit(bookmark)),
    button("×", "Delete", () => save(bookmarks().toSpliced(index, 1))));
}

export function bookmarkMenu() {
  const made = menu("Bookmarks");
  let listed = "none yet";
  onChange(() => {
    const ranges = bookmarks().map(({ from, to }) => [from, to]).join();
    if (ranges === listed) return;
    listed = ranges;
    fill(made.children[1], ...bookmarks().map(line), button("Add one here", "The selection, or else the view (b)", addBookmark),
      element("span", { className: "faint" }, "They are kept in the page's address."));
  });
  return made;
}

/** @returns {TrackPainter} */
export function bookmarkPainter() {
  /** @type {(x: number, scale: Scale) => Bookmark | undefined} */
  const near = (x, scale) => bookmarks().findLast(({ from, to }) => from <= scale.time(x + 4) && to >= scale.time(x - 4));
  return {
    height: () => 22,
    draw(context, scale) {
      for (const { from, to, name } of bookmarks()) {
        if (to < scale.from || from > scale.to) continue;
        box(context, scale, { from, to: Math.max(to, from + 4 * scale.nsPerPixel) }, { top: 3, height: 16, colour: "accent", texts: () => [name] });
      }
    },
    describe(x, _y, scale) {
      const one = near(x, scale);
      return one ? [one.name, `${duration(one.to - one.from)} at ${instant(one.from)}`, "Click to go there"] : null;
    },
    click(x, _y, scale) {
      const one = near(x, scale);
      if (one) visit(one);
    },
    stops: bookmarks,
  };
}
