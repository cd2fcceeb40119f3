/* clang-format off */
/*
 * The table of figures. One line gives a figure its field in the snapshot, its key in the JSON and
 * in saved totals, its rule for merging, and its place in every other output.
 *
 *   COUNTED(INDEX, key, unit, merge, ...)   the analyzer adds to figures[INDEX]
 *   PEAK(INDEX, key, unit, merge, ...)      the analyzer keeps its largest value there
 *   DERIVED(key, unit, merge, ...)          it is worked out when a snapshot is built
 *
 * `unit` and `merge` are from enum figure_unit and enum merge_rule, without their prefix. Then come
 * other members of struct figure (see snapshot/figure.h), and the outputs that show it:
 *
 *   JSON(order, key)                      its place in the JSON, or a key other than its field
 *   TEXT(order, title)                    a column in `evtap totals`
 *   UNPAIRED(title)                       a column in its table of unpaired spans
 *   TOP(order, title, drop_order, help)   a column in `evtap top`
 *   DIFF(order, title)                    `evtap diff` compares it (spans, GC and heap)
 *   METRIC(name, help)                    a Prometheus metric (spans and the whole process)
 *   PAGE(name)                            the page adds it up for a selection. A PEAK's name
 *                                         starts with "max" or "last"; a new time's ends in "_ns"
 *
 * An output lists its figures by `order`, from 0 to 3, and then as they stand here.
 * To add a figure: add its line, count it in the analyzer, and define it in the manual.
 */
#pragma once

/* The states that are counted follow the order of enum wait. run_ns is what they leave. */
#define SPAN_FIGURE_LIST(COUNTED, PEAK, DERIVED) \
	COUNTED(SPAN_COUNT, count, COUNT, SUM, TEXT(0, "count"), DIFF(1, "count"), PAGE("count"), \
		TOP(0, "COUNT", 10, "how many have ended")) \
	COUNTED(SPAN_ERRORS, errors, COUNT, SUM, .color = FIGURE_COLOR_WARNING, JSON(1, NULL), \
		TEXT(0, "errors", .rare = true), PAGE("errors"), \
		TOP(0, "ERRORS", 2, "how many of those failed", .rare = true), \
		METRIC("span_errors_total", "Number of spans that failed.")) \
	PEAK(SPAN_BURST_ERRORS, burst_errors, COUNT, SUM, JSON(1, NULL)) \
	COUNTED(SPAN_TOTAL_NS, total_ns, NS, SUM, TEXT(1, "total"), PAGE("total"), \
		DIFF(0, "total", .gated = true), \
		TOP(0, "TOTAL", 1, "their time added up; two at once count twice", .first_sort = true), \
		METRIC("span_seconds_total", "Total time in spans, including those that are still open.")) \
	COUNTED(SPAN_SELF_NS, self_ns, NS, PART, TEXT(1, "self"), PAGE("self"), \
		TOP(0, "SELF", 6, "time as their thread's newest open span")) \
	COUNTED(SPAN_ACTIVE_NS, active_ns, NS, SUM) \
	DERIVED(run_ns, NS, PART, .is_state = true, .color = FIGURE_COLOR_RUN, TEXT(2, "running"), \
		TOP(1, "RUN%", 7, "of TOTAL: running"), \
		METRIC("span_state_seconds_total", "Time in spans, by what their thread was doing.")) \
	COUNTED(SPAN_RUNNABLE_NS, runnable_ns, NS, PART, .is_state = true, \
		.color = FIGURE_COLOR_RUNNABLE, TEXT(2, "runnable"), PAGE("runnable"), \
		TOP(1, "RDY%", 7, "of TOTAL: runnable, and waiting for a turn")) \
	COUNTED(SPAN_GC_NS, gc_ns, NS, PART, .is_state = true, \
		.color = FIGURE_COLOR_GC, TEXT(2, "GC"), PAGE("gc"), \
		TOP(1, "GC%", 7, "of TOTAL: stopped for garbage collection")) \
	COUNTED(SPAN_BLOCKED_NS, blocked_ns, NS, PART, .is_state = true, \
		.color = FIGURE_COLOR_BLOCKED, TEXT(2, "blocked"), PAGE("blocked"), \
		TOP(1, "BLK%", 7, "of TOTAL: blocked, as on I/O or an MVar")) \
	COUNTED(SPAN_FOREIGN_NS, foreign_ns, NS, PART, .is_state = true, \
		TEXT(2, "foreign", .rare = true), PAGE("foreign"), \
		TOP(1, "FFI%", 7, "of TOTAL: in a safe foreign call", .rare = true)) \
	COUNTED(SPAN_UNKNOWN_NS, unknown_ns, NS, PART, .is_state = true, \
		TEXT(2, "unknown", .rare = true), PAGE("unknown"), \
		TOP(1, "UNK%", 7, "of TOTAL: a native thread's state was not seen", .rare = true)) \
	DERIVED(p5_ns, NS, NONE) \
	DERIVED(p50_ns, NS, NONE, TEXT(1, "p50"), DIFF(1, "p50", .gated = true), \
		TOP(0, "P50", 4, "half took at most this long")) \
	DERIVED(p99_ns, NS, NONE, TEXT(1, "p99"), DIFF(1, "p99"), \
		TOP(0, "P99", 3, "99% took at most this long")) \
	DERIVED(p999_ns, NS, NONE, TOP(0, "P999", 13, "99.9% took at most this long")) \
	PEAK(SPAN_MAX_NS, max_ns, NS, MAX, TEXT(1, "max"), PAGE("max"), \
		TOP(0, "MAX", 11, "the longest")) \
	COUNTED(SPAN_CACHE_HITS, cache_hits, COUNT, SUM, PAGE("cached"), \
		TEXT(0, "cached", .rare = true, .brief = true), \
		TOP(3, "HITS", 12, "answers from a cache, which needed no span", .rare = true)) \
	DERIVED(open, COUNT, SUM, .is_gauge = true, UNPAIRED("still open"), \
		TOP(2, "OPEN", 9, "started and not yet stopped"), \
		METRIC("spans_open", "Number of spans that have started and not yet ended.")) \
	COUNTED(SPAN_ABANDONED, abandoned, COUNT, SUM, .color = FIGURE_COLOR_WARNING, \
		UNPAIRED("abandoned"), PAGE("abandoned"), \
		TOP(3, "ABAND", 6, "abandoned: started and never stopped", .rare = true), \
		METRIC("spans_abandoned_total", "Number of spans whose end was lost or never came.")) \
	COUNTED(SPAN_UNMATCHED_STOPS, unmatched_stops, COUNT, SUM, .color = FIGURE_COLOR_WARNING, \
		UNPAIRED("unmatched stops"), PAGE("unmatched"), \
		TOP(3, "STRAY", 6, "stops that matched no start", .rare = true)) \
	COUNTED(SPAN_AMBIGUOUS, ambiguous, COUNT, SUM, UNPAIRED("length unknown"), \
		PAGE("ambiguous"))

/* How one span's length splits, in the same order as above. */
#define INSTANCE_FIGURE_LIST(COUNTED, PEAK, DERIVED) \
	DERIVED(run_ns, NS, NONE, .color = FIGURE_COLOR_RUN, TEXT(0, "running", .rare = true), \
		TOP(0, "RUN", 2, "running")) \
	DERIVED(runnable_ns, NS, NONE, .color = FIGURE_COLOR_RUNNABLE, \
		TEXT(0, "runnable", .rare = true), \
		TOP(0, "READY", 3, "runnable, and waiting for a turn")) \
	DERIVED(gc_ns, NS, NONE, .color = FIGURE_COLOR_GC, TEXT(0, "GC", .rare = true), \
		TOP(0, "GC", 3, "stopped for garbage collection")) \
	DERIVED(blocked_ns, NS, NONE, .color = FIGURE_COLOR_BLOCKED, \
		TEXT(0, "blocked", .rare = true), TOP(0, "BLOCKED", 2, "as on I/O or an MVar")) \
	DERIVED(foreign_ns, NS, NONE, TEXT(0, "foreign", .rare = true), \
		TOP(0, "FOREIGN", 3, "in a safe foreign call", .rare = true)) \
	DERIVED(unknown_ns, NS, NONE, TEXT(0, "unknown", .rare = true), \
		TOP(0, "UNKNOWN", 3, "its native thread's state was not seen", .rare = true))

#define WAIT_FIGURE_LIST(COUNTED, PEAK, DERIVED) \
	COUNTED(WAIT_COUNT, count, COUNT, SUM, TEXT(0, "waits"), PAGE("count")) \
	COUNTED(WAIT_TOTAL_NS, total_ns, NS, SUM, TEXT(0, "total"), PAGE("total")) \
	PEAK(WAIT_MAX_NS, max_ns, NS, MAX, TEXT(0, "max"), PAGE("max"))

/* A Haskell thread has the first two, and a native thread the last. */
#define THREAD_FIGURE_LIST(COUNTED, PEAK, DERIVED) \
	COUNTED(THREAD_RUN_NS, run_ns, NS, SUM, PAGE("running"), \
		TOP(0, "RUN", 2, "time on a capability", .first_sort = true)) \
	COUNTED(THREAD_FOREIGN_NS, foreign_ns, NS, SUM, PAGE("foreign"), \
		TOP(0, "FOREIGN", 7, "time in safe foreign calls", .rare = true)) \
	COUNTED(THREAD_SPAN_NS, span_ns, NS, SUM, PAGE("inSpans"), \
		TOP(0, "SPANS", 6, "time with a span open", .first_sort = true, .rare = true))

/* period_ns is the time for which it existed, and was enabled and traced. */
#define CAP_FIGURE_LIST(COUNTED, PEAK, DERIVED) \
	DERIVED(period_ns, NS, SUM, JSON(0, "enabled_ns")) \
	COUNTED(CAP_RUN_NS, run_ns, NS, SUM, .needs = SNAPSHOT_HAS_SCHEDULER, PAGE("running")) \
	COUNTED(CAP_GC_NS, gc_ns, NS, SUM, .needs = SNAPSHOT_HAS_GC, PAGE("gc")) \
	COUNTED(CAP_ALLOCATED, allocated_bytes, BYTES, SUM, PAGE("allocated"))

#define COUNTER_FIGURE_LIST(COUNTED, PEAK, DERIVED) \
	COUNTED(COUNTER_UPDATES, updates, COUNT, SUM, TEXT(0, "updates", .brief = true), \
		PAGE("count"), TOP(0, "UPDATES", 4, "how many times it was set"))

#define MARK_FIGURE_LIST(COUNTED, PEAK, DERIVED) \
	COUNTED(MARK_COUNT, count, COUNT, SUM, TEXT(0, "count"), PAGE("count"), \
		TOP(0, "COUNT", 1, "how many times it came", .first_sort = true)) \
	PEAK(MARK_LAST_NS, last_ns, NS, MAX, TEXT(0, "last at"), PAGE("last"), \
		TOP(0, "LAST", 3, "when it last came, from the start"))

#define GENERATION_FIGURE_LIST(COUNTED, PEAK, DERIVED) \
	COUNTED(GENERATION_COUNT, count, COUNT, SUM, PAGE("count")) \
	COUNTED(GENERATION_PARALLEL, parallel_count, COUNT, SUM, PAGE("parallel")) \
	COUNTED(GENERATION_NS, total_ns, NS, SUM, PAGE("total")) \
	PEAK(GENERATION_MAX_NS, max_ns, NS, MAX, PAGE("max")) \
	COUNTED(GENERATION_COPIED, copied_bytes, BYTES, SUM)

/* The rest are of the whole process. */
#define HEAD_FIGURE_LIST(COUNTED, PEAK, DERIVED) \
	COUNTED(RUN_EVENTS, events, COUNT, SUM, PAGE("events"), \
		METRIC("events_total", "Number of events that evtap has read.")) \
	COUNTED(RUN_LOST_EVENTS, lost_events, COUNT, SUM, PAGE("lostEvents"), \
		METRIC("lost_events_total", "Number of events that were dropped because a buffer was full.")) \
	COUNTED(RUN_LOST_BYTES, lost_bytes, BYTES, SUM, JSON(1, NULL), PAGE("lostBytes"), \
		METRIC("lost_bytes_total", "Bytes of a log that were damaged or missed.")) \
	COUNTED(RUN_LATE_EVENTS, late_events, COUNT, SUM, PAGE("lateEvents"), \
		METRIC("late_events_total", "Number of events that arrived too late to be put in time order."))

#define PERIOD_FIGURE_LIST(COUNTED, PEAK, DERIVED) \
	COUNTED(RUN_UNTRACED_NS, paused_ns, NS, MAX, PAGE("untraced")) \
	COUNTED(RUN_STALLS, stall_count, COUNT, SUM, \
		METRIC("stalls_total", "Times that a thread delayed other threads by not yielding.")) \
	COUNTED(RUN_STALLED_NS, stalled_ns, NS, SUM, \
		METRIC("stalled_seconds_total", "Total duration of stalls, in which a thread delayed others by not yielding.")) \
	DERIVED(outside_spans_ns, NS, SUM) \
	COUNTED(RUN_CPU_NS, cpu_ns, NS, SUM, DIFF(0, "CPU time", .gated = true)) \
	COUNTED(RUN_CPU_WAIT_NS, cpu_wait_ns, NS, SUM, DIFF(1, "waiting for a CPU"))

#define GC_FIGURE_LIST(COUNTED, PEAK, DERIVED) \
	DERIVED(count, COUNT, SUM, DIFF(1, "collections")) \
	DERIVED(total_ns, NS, SUM, DIFF(0, "GC time", .gated = true)) \
	COUNTED(RUN_STOPPED_NS, stopped_ns, NS, SUM, DIFF(1, "stopped for GC"), PAGE("stopped")) \
	PEAK(RUN_MAX_PAUSE_NS, max_pause_ns, NS, MAX, DIFF(2, "longest pause"), PAGE("max")) \
	DERIVED(p50_pause_ns, NS, NONE) \
	DERIVED(p99_pause_ns, NS, NONE, DIFF(1, "p99 pause")) \
	DERIVED(p999_pause_ns, NS, NONE) \
	COUNTED(RUN_SYNC_NS, sync_ns, NS, SUM, JSON(1, NULL), PAGE("sync"), \
		METRIC("gc_sync_seconds_total", "Total time that garbage collections waited for threads to stop.")) \
	PEAK(RUN_MAX_SYNC_NS, max_sync_ns, NS, MAX, JSON(1, NULL), PAGE("maxWait")) \
	COUNTED(RUN_PAUSES, pause_count, COUNT, SUM, JSON(0, "pauses"), PAGE("count")) \
	COUNTED(RUN_IDLE_COLLECTIONS, idle_count, COUNT, SUM, JSON(1, NULL), \
		.needs = SNAPSHOT_HAS_SCHEDULER) \
	COUNTED(RUN_IDLE_NS, idle_ns, NS, SUM, JSON(1, NULL), .needs = SNAPSHOT_HAS_SCHEDULER) \
	DERIVED(mutator_ns, NS, SUM, JSON(1, NULL))

/* The two phases of the non-moving collector. Both are a struct phase_figures. */
#define SYNC_FIGURE_LIST(COUNTED, PEAK, DERIVED) \
	COUNTED(RUN_NONMOVING_SYNCS, count, COUNT, SUM, PAGE("syncs")) \
	COUNTED(RUN_NONMOVING_SYNC_NS, total_ns, NS, SUM, PAGE("syncTime")) \
	PEAK(RUN_MAX_NONMOVING_SYNC_NS, max_ns, NS, MAX, PAGE("maxSync"))

#define CYCLE_FIGURE_LIST(COUNTED, PEAK, DERIVED) \
	COUNTED(RUN_NONMOVING_CYCLES, count, COUNT, SUM, PAGE("cycles")) \
	COUNTED(RUN_NONMOVING_CYCLE_NS, total_ns, NS, SUM, PAGE("cycleTime")) \
	PEAK(RUN_MAX_NONMOVING_CYCLE_NS, max_ns, NS, MAX, PAGE("maxCycle"))

#define HEAP_FIGURE_LIST(COUNTED, PEAK, DERIVED) \
	COUNTED(RUN_ALLOCATED, allocated_bytes, BYTES, SUM, PAGE("allocated"), \
		DIFF(0, "allocated", .gated = true), \
		METRIC("heap_allocated_bytes_total", "Bytes allocated, as of the last collection.")) \
	DERIVED(allocation_rate, BYTES, NONE) \
	COUNTED(RUN_COPIED, copied_bytes, BYTES, SUM, DIFF(0, "copied during GC"), PAGE("copied"), \
		METRIC("heap_copied_bytes_total", "Bytes copied by the garbage collector.")) \
	COUNTED(RUN_PARALLEL_COPIED, parallel_copied_bytes, BYTES, SUM, JSON(1, NULL), \
		PAGE("parallelCopied")) \
	COUNTED(RUN_BALANCED, balanced_bytes, BYTES, SUM, JSON(1, NULL), PAGE("balanced")) \
	PEAK(RUN_MAX_LIVE, max_live_bytes, BYTES, SUM, PAGE("maxLive"), \
		DIFF(0, "maximum residency", .gated = true)) \
	COUNTED(RUN_LIVE_SAMPLES, live_samples, COUNT, SUM, PAGE("liveSamples")) \
	PEAK(RUN_MAX_SLOP, max_slop_bytes, BYTES, SUM, PAGE("maxSlop")) \
	PEAK(RUN_MAX_SIZE, max_size_bytes, BYTES, SUM, DIFF(0, "maximum size"), PAGE("maxSize")) \
	DERIVED(live_bytes, BYTES, SUM, .is_gauge = true, \
		METRIC("heap_live_bytes", "Live data at the last major collection.")) \
	DERIVED(size_bytes, BYTES, SUM, .is_gauge = true, \
		METRIC("heap_size_bytes", "The heap's size at the last collection."))

/* In the order of the fields of EVENT_SPARK_COUNTERS. */
#define SPARK_FIGURE_LIST(COUNTED, PEAK, DERIVED) \
	COUNTED(RUN_SPARKS_CREATED, created, COUNT, SUM, PAGE("created")) \
	COUNTED(RUN_SPARKS_DUD, dud, COUNT, SUM, JSON(2, NULL), PAGE("dud")) \
	COUNTED(RUN_SPARKS_OVERFLOWED, overflowed, COUNT, SUM, JSON(1, NULL), PAGE("overflowed")) \
	COUNTED(RUN_SPARKS_CONVERTED, converted, COUNT, SUM, PAGE("converted")) \
	COUNTED(RUN_SPARKS_COLLECTED, collected, COUNT, SUM, JSON(2, NULL), PAGE("collected")) \
	COUNTED(RUN_SPARKS_FIZZLED, fizzled, COUNT, SUM, JSON(2, NULL), PAGE("fizzled"))

#define ALL_FIGURE_LISTS(...) \
	SPAN_FIGURE_LIST(__VA_ARGS__) INSTANCE_FIGURE_LIST(__VA_ARGS__) \
	WAIT_FIGURE_LIST(__VA_ARGS__) THREAD_FIGURE_LIST(__VA_ARGS__) CAP_FIGURE_LIST(__VA_ARGS__) \
	COUNTER_FIGURE_LIST(__VA_ARGS__) MARK_FIGURE_LIST(__VA_ARGS__) \
	GENERATION_FIGURE_LIST(__VA_ARGS__) RUN_FIGURE_LIST(__VA_ARGS__)

#define RUN_FIGURE_LIST(...) \
	HEAD_FIGURE_LIST(__VA_ARGS__) PERIOD_FIGURE_LIST(__VA_ARGS__) GC_FIGURE_LIST(__VA_ARGS__) \
	SYNC_FIGURE_LIST(__VA_ARGS__) CYCLE_FIGURE_LIST(__VA_ARGS__) \
	HEAP_FIGURE_LIST(__VA_ARGS__) SPARK_FIGURE_LIST(__VA_ARGS__)

/* The fields of a struct. */
#define FIGURE_FIELDS(list) list(FIGURE_COUNTED_FIELD, FIGURE_COUNTED_FIELD, FIGURE_DERIVED_FIELD)
#define FIGURE_COUNTED_FIELD(index, key, ...) uint64_t key;
#define FIGURE_DERIVED_FIELD(key, ...) uint64_t key;

#define FIGURE_LIST_LENGTH(list) sizeof((char[]){list(FIGURE_ZERO, FIGURE_ZERO, FIGURE_ZERO)})
#define FIGURE_ZERO(...) 0,

/* clang-format on */
