// The chosen route or span: its flame graph, its slowest instances and its lengths.
import { element, fill } from "evtap/dom.js";
import { duration, harmless, marked, percent } from "evtap/format.js";
import { nameElements } from "evtap/names.js";
import { drawDistribution } from "evtap/overview/distribution.js";
import { FIRST_INSTANCES, instances } from "evtap/overview/instances.js";
import { rowName } from "evtap/overview/parts.js";
import { selectionTag } from "evtap/overview/scope.js";
import { tables } from "evtap/overview/sums.js";
import { describeSamples, shorteningNote } from "evtap/profile/basis.js";
import { FlameGraph } from "evtap/profile/flame_graph.js";
import { profileButton, spanFrame } from "evtap/profile/links.js";
import { Profile, runStacks } from "evtap/profile/samples.js";
import { setting } from "evtap/state.js";

/** @import { Row, Period } from "evtap/overview/sums.js" */
/** @import { FunctionRow } from "evtap/profile/samples.js" */

const BUSIEST = 3;
const NAME_CHARACTERS = 40;

/**
 * A deep graph has these out of sight.
 * @param {FunctionRow[]} functions
 * @param {number} wholeNs
 */
function busiest(functions, wholeNs) {
  const first = functions.slice(0, BUSIEST).filter(({ self }) => self);
  return nameElements(first.map(({ name }) => harmless(name)), NAME_CHARACTERS).flatMap((name, i) =>
    [i ? ", " : " Busiest by self time: ", name, ` ${marked(percent(first[i].self, wholeNs))}`]);
}

/** A program with no spans gets the graph of all its samples. */
function flames() {
  let profile = new Profile({ span: null });
  let drawn = "";
  const graph = new FlameGraph("the flame graph of the chosen span", profile.tree, duration, "span-frame");
  const [about, more] = [element("p", { className: "basis" }), element("span")];
  const holder = element("div", { id: "span-flames" }, element("h3", {}, "Which code ran"), about, graph.element, shorteningNote());
  graph.tools.prepend(more);
  return {
    element: holder,
    /** @param {Row | undefined} row */
    update(row) {
      const span = row ? spanFrame(row) : null;
      const wanted = JSON.stringify([row?.key, setting("selection")]);
      if (wanted === drawn) return;
      drawn = wanted;
      graph.element.hidden = Boolean(row) && span === null;
      if (graph.element.hidden) {
        fill(about, "No stack sample fell in it. It waits, or it uses little CPU time.");
        return;
      }
      if (profile.span !== span) profile = new Profile({ span });
      const { weights, samples, whole, functions } = profile.measure();
      fill(about, ...describeSamples(profile, whole), ...busiest(functions, whole.ns));
      fill(more, profileButton("Functions and callers", span));
      graph.show(weights, { tree: profile.tree, samples, whole: whole.ns });
    },
  };
}

export function chosenSpan() {
  const code = runStacks.length ? flames() : null;
  const slowest = instances();
  const [name, spread] = [element("q"), element("div")];
  const heading = element("h2", {}, name, selectionTag());
  const lengths = element("div", {}, element("h3", {}, "How long they took"), spread);
  const holder = element("section", { id: "chosen", className: "panel" }, heading, code?.element, slowest.element, lengths);
  /** @type {Row | undefined} */
  let drawn;
  return {
    element: holder,
    /**
     * @param {Row | undefined} row
     * @param {Period} within
     */
    update(row, within) {
      holder.hidden = !row && (!code || tables.spans.rows.length > 0);
      heading.hidden = slowest.element.hidden = !row;
      lengths.hidden = !row?.bins || row.sum.count <= FIRST_INSTANCES; // the list has them all
      if (!holder.hidden) code?.update(row);
      if (!row) return;
      slowest.update(row, within);
      if (row === drawn) return;
      drawn = row;
      fill(name, harmless(rowName("spans", row)));
      drawDistribution(spread, row, "the lengths of the chosen span");
    },
  };
}
