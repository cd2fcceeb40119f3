// The Time profile tab: stack samples over time, their flame graph, and the table of functions.
import { choice, dropDown } from "evtap/controls.js";
import { lowerBound } from "evtap/data.js";
import { button, element, fill, inexact, panel } from "evtap/dom.js";
import { duration, exact, harmless, instant, many, marked, percent } from "evtap/format.js";
import { SAMPLED, describeSamples, shorteningNote } from "evtap/profile/basis.js";
import { FlameGraph } from "evtap/profile/flame_graph.js";
import { chosenInstance } from "evtap/profile/links.js";
import { Profile, below, chosenFrame, frames, hasRuntime, runStacks, sampleNs, slots } from "evtap/profile/samples.js";
import { bind, go, onChange, setting } from "evtap/state.js";
import { Table } from "evtap/table.js";
import { colour } from "evtap/theme.js";
import { drawGrid } from "evtap/time_axis.js";
import { fitText, timeChart } from "evtap/time_chart.js";

/** @import { FunctionRow } from "evtap/profile/samples.js" */
/** @import { Scale } from "evtap/time_chart.js" */

/**
 * Changes the graph. Its zoom is to a node of the old one, so that goes.
 * @param {Record<string, string>} settings
 */
const turnTo = (settings) => go({ ...settings, frame: "" });

/** @param {number} index */
const nameOf = (index) => harmless(frames[index].name);

/**
 * Bars of the CPU time of all samples, and of those that the graph has or its search finds.
 * @param {FlameGraph} graph
 * @param {Scale} scale
 */
function sampleBars(graph, scale) {
  const [found, span, chosen] = [graph.found(), chosenFrame("in"), chosenFrame("function")];
  const lit = runStacks.map((stack) => below(stack.frames, span) && below(stack.frames, chosen) && (!found || stack.frames.some((index) => found[index])));
  const width = Math.max(4, Math.ceil((2 * Math.max(slots.ns, sampleNs)) / scale.nsPerPixel));
  const [parts, wholes, counts] = [0, 1, 2].map(() => new Float64Array(Math.ceil((scale.right - scale.left) / width) + 1));
  for (let slot = lowerBound(slots.times, scale.from); slots.times[slot] <= scale.to; slot++) {
    const i = Math.floor((scale.x(slots.times[slot]) - scale.left) / width);
    slots.each(slot, (stack, at) => {
      counts[i] += slots.numbers[at];
      wholes[i] += slots.numbers[at + 1];
      if (lit[stack]) parts[i] += slots.numbers[at + 1];
    });
  }
  return { width, parts, wholes, counts, part: found ? "the matches" : chosen !== null ? "the function" : span !== null ? "the span" : "the graph" };
}

/** @param {FlameGraph} graph */
function samplesOverTime(graph) {
  /** @type {ReturnType<typeof sampleBars>} */
  let bars;
  return timeChart("the samples over time", {
    height: () => 50,
    tool: "select",
    draw(context, scale) {
      const { width, parts, wholes, part } = (bars = sampleBars(graph, scale));
      const unit = (scale.height - 2) / Math.max(1, ...wholes);
      drawGrid(context, scale);
      [wholes, parts].forEach((sums, isPart) => {
        context.fillStyle = colour(isPart ? "accent" : "faint");
        fitText(context, isPart ? `in ${part}` : "all CPU time", 12, scale.height / 2 + (isPart ? 8 : -8), scale.left - 12);
        context.fillStyle = colour(isPart ? "accent" : "line");
        scale.clipped(context, () => sums.forEach((sum, i) => context.fillRect(scale.left + i * width, scale.height, width, -sum * unit)));
      });
    },
    describe(x, _y, scale) {
      const i = Math.floor((x - scale.left) / bars.width);
      const edges = [i, i + 1].map((edge) => instant(scale.time(scale.left + edge * bars.width), scale.nsPerPixel));
      return bars.counts[i] ? [many(bars.counts[i], "sample"), edges.join(" to "), `${marked(percent(bars.parts[i], bars.wholes[i]))} in ${bars.part}`] : null;
    },
  });
}

/**
 * @param {HTMLElement} control
 * @param {() => boolean} applies
 */
const shownIf = (control, applies) => bind(control, () => {
  control.hidden = !applies();
});

function controls() {
  const spans = frames.flatMap(({ kind, module }, index) =>
    (kind === "span" ? [/** @type {[string, string]} */ ([String(index), nameOf(index) + (module && ` (${harmless(module)})`)])] : []));
  return element("span", { className: "controls" },
    spans.length > 0 && dropDown("in", "Span", [["", "The whole program"], ...spans.sort((a, b) => (a[1] < b[1] ? -1 : 1))], (span) => turnTo({ in: span, instance: "" })),
    choice([["", "Callees"], ["up", "Callers"]], () => setting("calls"), (calls) => turnTo({ calls })),
    hasRuntime && choice([["", "With GC"], ["hidden", "Program only"]], () => setting("runtime"), (runtime) => turnTo({ runtime })),
    shownIf(button("All functions", "", () => turnTo({ function: "", calls: "" })), () => chosenFrame("function") !== null));
}

function chosenProfile() {
  return new Profile({
    span: chosenFrame("in"),
    instance: chosenInstance(),
    chosen: chosenFrame("function"),
    upwards: setting("calls") === "up",
    hidesRuntime: setting("runtime") === "hidden",
  });
}

/** @param {Profile} profile */
function graphTitle({ chosen, upwards }) {
  if (chosen === null) return [upwards ? "Functions by their own time, with their callers below" : "Flame graph, with callers above"];
  return [upwards ? "Callers of " : "Callees of ", element("q", {}, nameOf(chosen))];
}

export function create() {
  let [profile, wholeNs, shape, period] = [chosenProfile(), 0, "", ""];
  const graph = new FlameGraph("the flame graph", profile.tree, duration, "frame");
  const share = (/** @type {number | null} */ ns) => inexact(percent(ns, wholeNs), SAMPLED);
  const time = (/** @type {number | null} */ ns) => inexact(duration(ns), SAMPLED);
  /** @type {Table<FunctionRow>} */
  const table = new Table([
    { title: "Function", value: (row) => row.name, characters: 80 },
    { title: "Self", value: (row) => row.self, show: share, hint: "In its own code" },
    { title: "Total", value: (row) => row.total, show: share, hint: "With all that it calls" },
    { title: "Self time", value: (row) => row.self, show: time },
    { title: "Total time", value: (row) => row.total, show: time },
    { title: "Samples", value: (row) => row.samples, show: exact, hint: "In its own code" },
    { title: "Source", value: (row) => row.place },
  ], {
    name: "functions",
    search: true,
    current: (row) => row.index === profile.chosen,
    click(row) {
      turnTo({ function: String(row.index), calls: "up", "frame-search": "" });
      scrollTo(0, 0);
    },
  });
  const [about, title] = [element("p", { id: "basis", className: "basis" }), element("h2")];
  graph.tools.prepend(controls());
  onChange(() => {
    const wanted = JSON.stringify([...["in", "function", "calls", "runtime"].map((name) => setting(name)), chosenInstance() && setting("instance")]);
    if (!about.offsetParent || (wanted === shape && period === setting("selection"))) return;
    if (wanted !== shape) profile = chosenProfile();
    [shape, period] = [wanted, setting("selection")];
    const { weights, samples, whole, functions } = profile.measure();
    wholeNs = whole.ns;
    fill(title, ...graphTitle(profile));
    fill(about, ...describeSamples(profile, whole));
    graph.show(weights, { tree: profile.tree, samples, whole: whole.ns, upwards: profile.upwards });
    table.setRows(functions);
  });
  return element("div", {},
    panel("Time profile", samplesOverTime(graph), about),
    element("section", { className: "panel" }, title, graph.element, shorteningNote()),
    panel("Functions", element("p", { className: "faint" }, "Click one to see its callers."), table.element));
}
