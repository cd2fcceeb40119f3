/*
 * What happened in a stretch of time, as packed deltas. Deltas of one kind and key add up, so
 * the deltas of two stretches, end to end, are those of both.
 */
#pragma once

#include "base/names.h"
#include "snapshot/histogram.h"

enum delta_kind {
	DELTA_RUN,    /* key 0 */
	DELTA_SPAN,   /* by label index */
	DELTA_THREAD, /* by thread_key(); its text is the thread's label */
	DELTA_CAP,
	DELTA_GENERATION,
	DELTA_COUNTER, /* by name index */
	DELTA_MARK,    /* by name index */
	DELTA_WAIT,    /* by a struct wait_key */
	DELTA_KINDS,
};

/*
 * The figures of each kind come in three groups: sums; from KIND_MAXIMA on, those of which the
 * largest is kept; and from KIND_LATEST on, those of which the latest that is not 0 is kept.
 */
enum run_figure {
	RUN_EVENTS,
	RUN_LOST_EVENTS,
	RUN_LOST_BYTES,
	RUN_LOSSES,
	RUN_LATE_EVENTS,
	RUN_UNTRACED_NS,
	RUN_IN_SPANS_NS, /* with at least one open */
	RUN_STOPPED_NS,
	RUN_SYNC_NS,
	RUN_PAUSES, /* the histogram has their lengths */
	RUN_NONMOVING_SYNCS,
	RUN_NONMOVING_SYNC_NS,
	RUN_NONMOVING_CYCLES,
	RUN_NONMOVING_CYCLE_NS,
	RUN_ALLOCATED,
	RUN_COPIED,
	RUN_PARALLEL_COPIED,
	RUN_BALANCED,
	RUN_LIVE_SAMPLES,
	RUN_SPARKS_CREATED, /* these six in the order of EVENT_SPARK_COUNTERS */
	RUN_SPARKS_DUD,
	RUN_SPARKS_OVERFLOWED,
	RUN_SPARKS_CONVERTED,
	RUN_SPARKS_COLLECTED,
	RUN_SPARKS_FIZZLED,
	RUN_MAXIMA,
	RUN_MAX_PAUSE_NS = RUN_MAXIMA,
	RUN_MAX_NONMOVING_SYNC_NS,
	RUN_MAX_NONMOVING_CYCLE_NS,
	RUN_MAX_LIVE,
	RUN_MAX_SLOP,
	RUN_MAX_SIZE,
	RUN_FIGURES,
};

enum span_figure {
	SPAN_COUNT, /* the histogram has their lengths */
	SPAN_TOTAL_NS,
	SPAN_SELF_NS,
	SPAN_ACTIVE_NS,
	SPAN_RUNNABLE_NS, /* these three in the order of enum wait */
	SPAN_GC_NS,
	SPAN_BLOCKED_NS,
	SPAN_CACHE_HITS,
	SPAN_ABANDONED,
	SPAN_UNMATCHED_STOPS,
	SPAN_MAXIMA,
	SPAN_MAX_NS = SPAN_MAXIMA,
	SPAN_FIGURES,
};

enum thread_figure {
	THREAD_RUN_NS,
	THREAD_SPAN_NS,
	THREAD_COUNT, /* 1 in a thread's first delta */
	THREAD_MAXIMA,
	THREAD_BORN_NS = THREAD_MAXIMA, /* plus 1, as is the next */
	THREAD_FINISHED_NS,
	THREAD_FORGOTTEN, /* the analyzer has let it go, finished or not */
	THREAD_FIGURES,
};

enum cap_figure {
	CAP_RUN_NS,
	CAP_GC_NS,
	CAP_ALLOCATED,
	CAP_OFF_NS, /* disabled, or tracing was paused */
	CAP_FIGURES,
};

enum generation_figure {
	GENERATION_COUNT,
	GENERATION_PARALLEL,
	GENERATION_NS,
	GENERATION_MAXIMA,
	GENERATION_MAX_NS = GENERATION_MAXIMA,
	GENERATION_FIGURES,
};

/* Values are biased by COUNTER_BIAS, so that they order as unsigned numbers. */
enum counter_figure {
	COUNTER_UPDATES,
	COUNTER_MAXIMA,
	COUNTER_MAX = COUNTER_MAXIMA,
	COUNTER_INVERTED_MIN,
	COUNTER_LATEST,
	COUNTER_LAST_HIGH = COUNTER_LATEST, /* two halves, each plus 1 */
	COUNTER_LAST_LOW,
	COUNTER_FIGURES,
};

#define COUNTER_BIAS (UINT64_C(1) << 63)

static inline int64_t counter_last(const uint64_t *figures)
{
	return (int64_t)((figures[COUNTER_LAST_HIGH] - 1) << 32 | (figures[COUNTER_LAST_LOW] - 1));
}

enum mark_figure {
	MARK_COUNT,
	MARK_MAXIMA,
	MARK_LAST_NS = MARK_MAXIMA,
	MARK_FIGURES,
};

enum wait_figure {
	WAIT_COUNT,
	WAIT_TOTAL_NS,
	WAIT_MAXIMA,
	WAIT_MAX_NS = WAIT_MAXIMA,
	WAIT_CONVOY, /* its longest wait in microseconds, then 32 bits for its threads */
	WAIT_FIGURES,
};

#define DELTA_FIGURES_MAX RUN_FIGURES

/* The row into which threads fold. */
#define THREAD_KEY_OTHERS (UINT64_C(1) << 33)

static inline uint64_t thread_key(uint32_t id, bool native)
{
	return id | (uint64_t)native << 32;
}

struct figure_delta {
	enum delta_kind kind;
	uint64_t key;
	uint64_t figures[DELTA_FIGURES_MAX];
	struct strview text;
	const uint8_t *histogram, *histogram_end;
};

size_t delta_figure_count(enum delta_kind kind);

/* Appends a delta, and leaves the figures and the histogram empty. The latter may be NULL. */
void delta_drain(struct buffer *out, enum delta_kind kind, uint64_t key, uint64_t *figures,
		 struct strview text, struct histogram *histogram);

/* Reads the delta at *cursor, which starts at 0. False at the end. */
bool delta_next(const struct buffer *deltas, size_t *cursor, struct figure_delta *delta);

void delta_add_figures(enum delta_kind kind, uint64_t *sum, const uint64_t *figures);
