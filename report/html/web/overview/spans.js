// The routes, or else the busiest spans; and under them the one that is chosen.
import { choice } from "evtap/controls.js";
import { section } from "evtap/data.js";
import { element, inexact } from "evtap/dom.js";
import { duration, exact, percent } from "evtap/format.js";
import { chosenSpan } from "evtap/overview/chosen.js";
import { all as findings } from "evtap/overview/findings.js";
import { key, ranked, rowName, sumColumn } from "evtap/overview/parts.js";
import { lossIn, scopedPanel, selectionTag } from "evtap/overview/scope.js";
import { STATES, samplingOf, spanSplit, splitBar } from "evtap/overview/states.js";
import { percentile, period, sums, tables, totals } from "evtap/overview/sums.js";
import { runStacks } from "evtap/profile/samples.js";
import { go, setting } from "evtap/state.js";
import { Table } from "evtap/table.js";
import { VIEWS } from "evtap/views.js";

/** @import { Panel } from "evtap/overview/parts.js" */
/** @import { About, Row } from "evtap/overview/sums.js" */
/** @import { Column } from "evtap/table.js" */

const PAGE = 8;

const routes = new Set(/** @type {{routes: (number | null)[]}} */ (section("instances")).routes);

/** @param {About} row */
const isRoute = (row) => routes.has(row.key);

const hasRoutes = tables.spans.rows.some(isRoute);
const hasBoth = hasRoutes && !tables.spans.rows.every(isRoute);

const ROUTES = tables.spans.rows.some((row) => isRoute(row) && /^(postgresql|redis)$/.test(row.category ?? "")) ? "Requests" : "Routes";

/** The states that any span was in. */
const statesMet = STATES.map((_, i) => sums("spans", { ...period(), first: 0, toEnd: true }).some((row) => spanSplit(row)?.[i]));

let loss = "";

/** @type {Column<Row>[]} */
const COLUMNS = [
  { title: "Name", value: (row) => rowName("spans", row) },
  { title: "count", value: ({ sum }) => sum.count, show: (count) => inexact(exact(count), loss, "≥"), hint: "How many ended" },
  sumColumn("errors", "errors", (count) => element("span", { className: count ? "failed" : "" }, exact(count)), "How many failed"),
  { title: "p50", value: (row) => percentile(row, 500), show: duration, hint: "Half took at most this long, to within 1%" },
  { title: "p99", value: (row) => percentile(row, 990), show: duration, hint: "99% took at most this long, to within 1%" },
  { title: "max", value: (row) => percentile(row, 1000), show: duration },
  { title: "total", value: ({ sum }) => sum.total, show: (ns) => inexact(duration(ns), loss, "≥"), hint: "Wall time added up: two at once count twice" },
  { title: "self", value: (row) => (row.hasThreads ? row.sum.self : null), show: (ns) => inexact(duration(ns), loss), hint: "Without the spans inside it" },
  { title: "split", value: (row) => spanSplit(row)?.[0] ?? null, show: (_, row) => splitBar(spanSplit(row), samplingOf(row)) },
  ...STATES.flatMap(([, title], i) => (statesMet[i] ? [/** @type {Column<Row>} */ ({
    title,
    value: (row) => (spanSplit(row) ? Number(spanSplit(row)?.[i]) / row.sum.total : null),
    show: (share, row) => inexact(percent(share, 1), samplingOf(row)),
  })] : [])),
  { title: "category", value: (row) => row.category ?? "" },
  sumColumn("cached", "cached", exact, "Answers that needed no span"),
  sumColumn("open", "open", exact, "Still open at the end"),
  sumColumn("abandoned", "abandoned", exact, "Their end was lost"),
  sumColumn("unmatched", "unmatched", exact, "Stops that closed nothing"),
  sumColumn("ambiguous", "ambiguous", exact, "The log does not tell which stop was theirs, so their lengths are unknown"),
];

// Any other figure that has a PAGE() in the figure table gets a plain column.
for (const name of tables.spans.figures) {
  if (name === "sampled" || name === "lateInner") continue; // these only correct other figures
  if ([...STATES.map(([, title]) => title), ...COLUMNS.map(({ title }) => title)].some((title) => title.toLowerCase() === name)) continue;
  COLUMNS.push(sumColumn(name.replace(/_ns$/, ""), name, name.endsWith("_ns") ? duration : exact));
}

/**
 * Until the reader chooses: the span of the first finding that has one, or else the busiest.
 * @param {Row[]} rows
 */
function firstChoice(rows) {
  const blamed = findings.map(({ outermost, span, category }) =>
    rows.find((row) => row.name === (outermost ?? span) && row.category === (category ?? row.category)));
  return blamed.find(Boolean) ?? rows.at(0);
}

function noSamples() {
  return element("p", { id: "no-samples", className: "faint" }, "There are no stack samples, so no flame graph. To take them, start the program with ",
    element("code", {}, "EVTAP_SAMPLE=100"), ".");
}

function foldingNote() {
  return tables.spans.others > 0 && element("p", { className: "faint" }, "Only the run's largest spans have rows here",
    tables.foldedNames > 0 && `, and the last ${exact(tables.foldedNames)} names to appear are "(other names)"`, ". ",
    element("code", {}, "evtap totals --all"), " lists them all.");
}

function noSpans() {
  const code = (/** @type {string} */ text) => element("code", {}, text);
  const advice = totals.rts
    ? ["To time your own work, mark it with ", code('traceEventIO "START name"'), " and ", code('"STOP name"'), "."]
    : ["If other processes do this one's work, ", code("evtap list"), " names them. To time your own C code, use ", code('EVTAP_SCOPE("name")'), "."];
  const isOnlyProfile = !totals.rts && !VIEWS.some(({ id }) => id === "timeline");
  return element("p", { id: "no-spans", className: "faint" }, "No requests or spans. ", ...(isOnlyProfile ? [] : advice));
}

/** @returns {Panel} */
export function spans() {
  /** @type {Row | undefined} */
  let chosen;
  let drawn = "";
  const table = new Table(COLUMNS, {
    name: "spans",
    page: PAGE,
    search: tables.spans.rows.length > PAGE,
    click: (row) => go({ span: String(row.key), "span-frame": "", instances: "" }),
    current: (row) => row === chosen,
    empty: "None in this stretch.",
  });
  const detail = chosenSpan();
  const list = !tables.spans.rows.length ? noSpans() : scopedPanel("spans", hasRoutes ? ROUTES : "Busiest spans", selectionTag(),
    element("div", { className: "tools wraps" },
      hasBoth && choice([["", ROUTES], ["all", "All spans"]], () => setting("spans"), (which) => go({ spans: which })),
      table.options.search && table.search, statesMet.some(Boolean) && key(STATES.filter((_, i) => statesMet[i]))),
    table.element, foldingNote());
  return {
    element: element("div", {}, list, detail.element, hasRoutes && !runStacks.length && noSamples()),
    update(within) {
      const wanted = JSON.stringify([within.first, within.last, setting("span"), setting("spans")]);
      if (wanted !== drawn) {
        const rows = ranked(sums("spans", within), (row) => row.sum.total);
        const listed = hasRoutes && setting("spans") !== "all" ? rows.filter(isRoute) : rows;
        for (const row of rows) row.sum.open = within.toEnd ? row.open ?? 0 : 0;
        chosen = rows.find((row) => String(row.key) === setting("span")) ?? firstChoice(listed);
        loss = lossIn(within);
        table.setRows(listed);
      }
      drawn = wanted;
      detail.update(chosen, within);
    },
  };
}
