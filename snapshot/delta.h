/*
 * A delta is what one row's figures gained in a stretch of time, packed into a few bytes. Deltas of
 * one kind and key add up, so joining the deltas of two stretches gives those of both.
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
	DELTA_COUNTER,             /* by name index */
	DELTA_MARK,                /* by name index */
	DELTA_WAIT,                /* by a struct wait_key */
	DELTA_KINDS,               /* that have rows by key */
	DELTA_STACK = DELTA_KINDS, /* its text is its frames: see stack_read_delta() */
};

/*
 * The indices of each kind's figures come in three groups: sums; from KIND_MAXIMA on, those of
 * which the largest is kept; and from KIND_LATEST on, those of which the latest that is not 0 is
 * kept. Most come from snapshot/figure_table.h. Those named here only serve to work out others.
 */
/* clang-format off */
#define FIGURE_INDEX(index, ...) index,
#define FIGURE_SKIP(...)
#define FIGURE_SUMS(kind) kind##_FIGURE_LIST(FIGURE_INDEX, FIGURE_SKIP, FIGURE_SKIP)
#define FIGURE_PEAKS(kind) \
	kind##_MAXIMA, kind##_LAST_SUM = kind##_MAXIMA - 1, \
	kind##_FIGURE_LIST(FIGURE_SKIP, FIGURE_INDEX, FIGURE_SKIP)

/* The histogram of a run has the lengths of its pauses, and that of a span has its own. */
enum run_figure {
	FIGURE_SUMS(RUN)
	RUN_LOSSES,
	RUN_IN_SPANS_NS, /* with at least one open */
	RUN_CPU_READ_NS, /* the time that the readings of CPU time cover */
	RUN_CPU_WAITS_MISSED,
	FIGURE_PEAKS(RUN)
	RUN_FIGURES,
};

enum span_figure {
	FIGURE_SUMS(SPAN)
	/* What sampling has explained of SPAN_UNKNOWN_NS, perhaps of that in an earlier delta. */
	SPAN_SAMPLED_NS,
	/* Of SPAN_SELF_NS, likewise: calls that were found to be inside the span as they ended. */
	SPAN_LATE_INNER_NS,
	FIGURE_PEAKS(SPAN)
	SPAN_FIGURES,
};

enum generation_figure { FIGURE_SUMS(GENERATION) FIGURE_PEAKS(GENERATION) GENERATION_FIGURES };
enum mark_figure { FIGURE_SUMS(MARK) FIGURE_PEAKS(MARK) MARK_FIGURES };

enum stack_figure { STACK_SAMPLES, STACK_CPU_NS, STACK_FIGURES };

enum thread_figure {
	FIGURE_SUMS(THREAD)
	THREAD_COUNT, /* 1 in a thread's first delta */
	FIGURE_PEAKS(THREAD)
	THREAD_BORN_NS,     /* plus 1 */
	THREAD_FINISHED_NS, /* plus 1 */
	THREAD_FORGOTTEN,   /* the analyzer no longer follows it, finished or not */
	THREAD_FIGURES,
};

enum cap_figure {
	FIGURE_SUMS(CAP)
	CAP_OFF_NS, /* disabled, or tracing was paused */
	FIGURE_PEAKS(CAP)
	CAP_FIGURES,
};

enum wait_figure {
	FIGURE_SUMS(WAIT)
	FIGURE_PEAKS(WAIT)
	WAIT_CONVOY, /* its longest wait in microseconds, then 32 bits for its threads */
	WAIT_FIGURES,
};

/* Values are biased by COUNTER_BIAS, so that they order as unsigned numbers. */
enum counter_figure {
	FIGURE_SUMS(COUNTER)
	FIGURE_PEAKS(COUNTER)
	COUNTER_MAX,
	COUNTER_INVERTED_MIN,
	COUNTER_LATEST,
	COUNTER_LAST_HIGH = COUNTER_LATEST, /* two halves, each plus 1 */
	COUNTER_LAST_LOW,
	COUNTER_FIGURES,
};
/* clang-format on */

#define COUNTER_BIAS (UINT64_C(1) << 63)

static inline int64_t counter_last(const uint64_t *figures)
{
	return (int64_t)((figures[COUNTER_LAST_HIGH] - 1) << 32 | (figures[COUNTER_LAST_LOW] - 1));
}

static inline int64_t counter_min(const uint64_t *figures)
{
	return (int64_t)(~figures[COUNTER_INVERTED_MIN] ^ COUNTER_BIAS);
}

static inline int64_t counter_max(const uint64_t *figures)
{
	return (int64_t)(figures[COUNTER_MAX] ^ COUNTER_BIAS);
}

#define DELTA_FIGURES_MAX RUN_FIGURES

/* The one row for all the threads that have no row of their own. */
#define THREAD_KEY_OTHERS (UINT64_C(1) << 33)

static inline uint64_t thread_key(uint32_t id, bool native)
{
	return id | (uint64_t)native << 32;
}

/* What a key stands for. Members that its kind does not have are zero. */
struct delta_subject {
	struct strview name, category; /* a wait's name is that of its span */
	bool has_states,
		has_threads; /* of a span: whether its split, and its self time, are known */
	uint64_t open;       /* spans */
	unsigned places;     /* of a counter's values */
	uint64_t added_ns;   /* when a capability was added */
	struct strview outermost, waker; /* of a wait */
	struct wait_row wait;            /* only in_span, reason and waker_kind */
};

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
