// Ranges of time that the reader has named. They are kept in the page's address.
import { button, element, fill } from "evtap/dom.js";
import { duration, harmless, instant } from "evtap/format.js";
import { onChange, selection, set, setting, show, view } from "evtap/state.js";
import { box } from "evtap/timeline/paint.js";

/** @import { Painter, Scale } from "evtap/time_chart.js" */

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
  const [from, to] = selection() ?? view();
  save([...bookmarks(), { from, to, name: `bookmark ${bookmarks().length + 1}` }]);
}

/**
 * @param {Bookmark} bookmark
 * @param {number} index
 */
function line({ from, to, name }, index) {
  const input = element("input", { value: name, ariaLabel: "The bookmark's name" });
  input.oninput = () => save(bookmarks().with(index, { from, to, name: input.value }));
  return element("span", {}, input, button(`${duration(to - from)} at ${instant(from)}`, "Go there", () => show(from, to)),
    button("×", "Delete", () => save(bookmarks().toSpliced(index, 1))));
}

export function bookmarkMenu() {
  const body = element("div");
  let listed = "none yet";
  onChange(() => {
    const ranges = bookmarks().map(({ from, to }) => [from, to]).join();
    if (ranges === listed) return;
    listed = ranges;
    fill(body, ...bookmarks().map(line), button("Add one here", "The selection, or else the view (b)", addBookmark),
      element("span", { className: "faint" }, "They are kept in the page's address."));
  });
  return element("details", { className: "menu" }, element("summary", {}, "Bookmarks"), body);
}

/** @returns {Painter} */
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
      if (one) show(one.from, one.to);
    },
  };
}
