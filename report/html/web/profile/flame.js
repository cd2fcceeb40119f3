// The Time profile tab: stack samples over time, their flame graph, and the table of functions.
import { choice } from "evtap/controls.js";
import { lowerBound } from "evtap/data.js";
import { button, element, fill, panel } from "evtap/dom.js";
import { duration, exact, harmless, instant, many, percent, rangeCommand } from "evtap/format.js";
import { FlameGraph } from "evtap/profile/flame_graph.js";
import { chosenInstance, flame } from "evtap/profile/links.js";
import { Profile, below, chosenFrame, frames, hasRuntime, runStacks, sampleNs, slots } from "evtap/profile/samples.js";
import { go, onChange, selection, setting } from "evtap/state.js";
import { Table } from "evtap/table.js";
import { colour } from "evtap/theme.js";
import { drawGrid } from "evtap/time_axis.js";
import { timeChart } from "evtap/time_chart.js";

/** @import { FunctionRow } from "evtap/profile/samples.js" */
/** @import { Scale } from "evtap/time_chart.js" */

const FEW_SAMPLES = 100;

/**
 * Changes the graph. Its zoom is to a node of the old one, so that goes.
 * @param {Record<string, string>} settings
 */
const turnTo = (settings) => go({ ...settings, frame: "" });

/** @param {number} index */
const nameOf = (index) => harmless(frames[index].name);

/**
 * The CPU time of all samples over time, and of those that the graph has or its search finds.
 * @param {FlameGraph} graph
 * @param {CanvasRenderingContext2D} context
 * @param {Scale} scale
 */
function drawSamples(graph, context, scale) {
  const [found, span, chosen] = [graph.found(), chosenFrame("in"), chosenFrame("function")];
  const lit = runStacks.map((stack) => below(stack.frames, span) && below(stack.frames, chosen) && (!found || stack.frames.some((index) => found[index])));
  const bar = Math.max(4, Math.ceil((2 * Math.max(slots.ns, sampleNs)) / scale.nsPerPixel));
  const [parts, wholes] = [0, 1].map(() => new Float64Array(Math.ceil((scale.right - scale.left) / bar) + 1));
  for (let slot = lowerBound(slots.times, scale.from); slots.times[slot] <= scale.to; slot++) {
    const i = Math.floor((scale.x(slots.times[slot]) - scale.left) / bar);
    slots.each(slot, (stack, at) => {
      wholes[i] += slots.numbers[at + 1];
      if (lit[stack]) parts[i] += slots.numbers[at + 1];
    });
  }
  const unit = (scale.height - 2) / Math.max(1, ...wholes);
  drawGrid(context, scale);
  context.fillStyle = colour("faint");
  context.fillText("CPU time, and the part in", 12, scale.height / 2 - 8);
  context.fillText(found ? "what was found" : chosen !== null ? "the function" : span !== null ? "the span" : "the graph", 12, scale.height / 2 + 8);
  [wholes, parts].forEach((sums, isPart) => {
    context.fillStyle = colour(isPart ? "accent" : "line");
    scale.clipped(context, () => sums.forEach((sum, i) => context.fillRect(scale.left + i * bar, scale.height, bar, -sum * unit)));
  });
}

/** @param {Profile} profile */
function controls({ span, chosen }) {
  const spans = frames.flatMap((frame, index) => (frame.kind === "span" ? [index] : [])).sort((a, b) => (nameOf(a) < nameOf(b) ? -1 : 1));
  const menu = element("select", { ariaLabel: "Span" }, element("option", { value: "" }, "The whole program"),
    ...spans.map((index) => element("option", { value: String(index), selected: index === span },
      nameOf(index), frames[index].module && ` (${harmless(frames[index].module)})`)));
  menu.onchange = () => turnTo({ in: menu.value, instance: "" });
  return [
    spans.length > 0 && menu,
    choice([["", "Callees"], ["up", "Callers"]], () => setting("calls"), (calls) => turnTo({ calls })),
    hasRuntime && span === null && choice([["", "With GC"], ["hidden", "Program only"]], () => setting("runtime"), (runtime) => turnTo({ runtime })),
    chosen !== null && button("All functions", "", () => turnTo({ function: "", calls: "" })),
  ];
}

/**
 * @param {Profile} profile
 * @param {{ns: number, samples: number}} whole
 */
function basis({ span, instance }, whole) {
  const range = selection();
  const name = span === null ? "a span" : element("q", {}, nameOf(span));
  const where = instance ? [" in one instance of ", name, `, which took ${duration(instance.duration_ns)} from ${instant(instance.start_ns)}`]
    : [...(span === null ? [] : [" in every ", name]), range ? " within the selection" : " in the whole run"];
  const isRough = !instance && range && slots.isCutBy(...range);
  return [
    element("b", {}, many(whole.samples, "sample")), `, ${duration(whole.ns)} of CPU time,`, ...where, ". ",
    whole.samples > 0 && whole.samples < FEW_SAMPLES && `With so few, a share may be off by ${Math.round(100 / Math.sqrt(whole.samples))} points. `,
    ...(isRough ? [`This page has them in steps of ${duration(slots.ns)}. For exactly the selection, run `, element("code", {}, rangeCommand(...range))] : []),
  ];
}

/** @param {Profile} profile */
function graphTitle({ chosen, upwards }) {
  if (chosen === null) return [upwards ? "Functions by their own time, with their callers below" : "Flame graph, with callers above"];
  return [upwards ? "Callers of " : "Callees of ", element("q", {}, nameOf(chosen))];
}

function noSamples() {
  return element("p", { className: "missing" }, "This log has no stack samples. Record the program with ",
    element("code", {}, "evtap run --record"), ", or build it with -prof and run it with ", element("code", {}, "+RTS -l -p"), ".");
}

export function create() {
  if (!runStacks.length) return element("div", {}, panel("Time profile", noSamples()));
  let [profile, wholeNs, shape, period] = [new Profile(), 0, "", ""];
  const graph = new FlameGraph("the flame graph", profile.tree, duration, "frame");
  const share = (/** @type {number | null} */ ns) => percent(ns, wholeNs);
  /** @type {Table<FunctionRow>} */
  const table = new Table([
    { title: "Function", value: (row) => row.name },
    { title: "Self", value: (row) => row.self, show: share, hint: "In its own code" },
    { title: "Total", value: (row) => row.total, show: share, hint: "With all that it calls" },
    { title: "Self time", value: (row) => row.self, show: duration },
    { title: "Total time", value: (row) => row.total, show: duration },
    { title: "Samples", value: (row) => row.samples, show: exact, hint: "In its own code" },
    { title: "Source", value: (row) => row.place },
  ], {
    search: true,
    current: (row) => row.index === profile.chosen,
    click(row) {
      turnTo({ function: String(row.index), calls: "up" });
      scrollTo(0, 0);
    },
  });
  const [tools, about, title] = [element("span", { className: "controls" }), element("p", { id: "basis" }), element("h2")];
  graph.tools.prepend(tools);
  onChange(() => {
    const wanted = JSON.stringify([...["in", "function", "calls", "runtime"].map((name) => setting(name)), chosenInstance() && setting("instance")]);
    if (!about.offsetParent || (wanted === shape && period === setting("selection"))) return;
    if (wanted !== shape) {
      const focus = [...tools.querySelectorAll("select, button")].findIndex((one) => one === document.activeElement);
      profile = new Profile();
      fill(tools, ...controls(profile));
      fill(title, ...graphTitle(profile));
      /** @type {HTMLElement | undefined} */ (tools.querySelectorAll("select, button")[focus])?.focus();
    }
    [shape, period] = [wanted, setting("selection")];
    const { weights, samples, whole, functions } = profile.measure();
    wholeNs = whole.ns;
    fill(about, ...basis(profile, whole));
    graph.show(weights, { tree: profile.tree, samples, whole: whole.ns, upwards: profile.upwards });
    table.setRows(functions);
  });
  return element("div", {},
    panel("Time profile", timeChart("the samples over time", { height: () => 50, tool: "select", draw: (context, scale) => drawSamples(graph, context, scale) }), about),
    element("section", { className: "panel" }, title, graph.element, flame.shortened > 0 && element("p", { className: "faint" },
      `There are too many stacks to show each. Those of ${many(flame.shortened, "sample")} have lost frames, so a total may be too low.`)),
    panel("Functions", element("p", { className: "faint" }, "Click one to see its callers."), table.element));
}
