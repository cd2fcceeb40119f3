/* The lines of snapshot/figure_table.h as data, and the rules for adding figures up. */
#pragma once

#include "snapshot/snapshot.h"

enum figure_unit {
	FIGURE_COUNT,
	FIGURE_NS,
	FIGURE_BYTES,
};

enum figure_source {
	FIGURE_DERIVED,
	FIGURE_COUNTED,
	FIGURE_PEAK,
};

/* How the figure of two rows becomes one. The rows may be of different processes, or labels. */
enum merge_rule {
	MERGE_SUM,  /* of those that are known */
	MERGE_MAX,  /* of those that are known */
	MERGE_PART, /* a part of the row's whole: the sum, if it is known for all of that time */
	MERGE_NONE, /* it becomes FIGURE_NONE, and the caller works it out again */
};

enum figure_color {
	FIGURE_COLOR_PLAIN,
	FIGURE_COLOR_RUN,
	FIGURE_COLOR_RUNNABLE,
	FIGURE_COLOR_GC,
	FIGURE_COLOR_BLOCKED,
	FIGURE_COLOR_WARNING,
};

enum figure_output {
	FOR_JSON, /* has every figure */
	FOR_TEXT,
	FOR_UNPAIRED,
	FOR_TOP,
	FOR_DIFF,
	FOR_METRICS,
	FOR_PAGE,
	FIGURE_OUTPUTS,
};

#define FIGURE_ORDERS 4

/* How one output shows a figure. */
struct figure_use {
	const char *name; /* NULL leaves it out; but in the JSON, it means the field's name */
	const char *help;
	int order;
	int drop_order;  /* as in a column of top */
	bool first_sort; /* likewise */
	bool rare;       /* zeros are left out, and so is a column of them */
	bool brief;      /* "12.3k", not "12,345" */
	bool gated;      /* a rise fails `diff --fail-over` */
};

struct figure {
	const char *field;
	size_t at; /* of a uint64_t in the row */
	enum figure_unit unit;
	enum merge_rule merge;
	enum figure_source source;
	unsigned index; /* in the analyzer's figures[], unless it is derived */
	uint32_t needs; /* snapshot flags without which it is not known */
	bool is_state;  /* the states add up to the row's whole, and show as shares of it */
	bool is_gauge;  /* a value at the end of the period, which may fall again */
	enum figure_color color;
	struct figure_use in[FIGURE_OUTPUTS];
};

/* The figures of one kind of row. */
struct figure_set {
	const struct figure *figures;
	size_t count;
	const char *path; /* where the JSON has them, such as ".gc" or ".spans[]" */
	uint32_t needs;   /* snapshot flags without which none is known */
	size_t whole_at;  /* of the figure that parts and states are out of, or 0 */
};

extern const struct figure_set span_figure_set, instance_figure_set, wait_figure_set,
	thread_figure_set, cap_figure_set, counter_figure_set, mark_figure_set,
	generation_figure_set;

/* The row of each of these is the struct snapshot itself. */
enum run_set {
	RUN_SET_HEAD,
	RUN_SET_PERIOD,
	RUN_SET_GC,
	RUN_SET_SYNCS,
	RUN_SET_CYCLES,
	RUN_SET_HEAP,
	RUN_SET_SPARKS,
	RUN_SETS,
};

extern const struct figure_set run_figure_sets[RUN_SETS];

/* NOLINTBEGIN(bugprone-macro-parentheses): the first argument is declared here */
#define for_each_run_set(set)                                                                      \
	for (const struct figure_set *set = run_figure_sets; set < run_figure_sets + RUN_SETS;     \
	     set++)

#define for_each_figure(each, set)                                                                 \
	for (const struct figure *each = (set)->figures; each < (set)->figures + (set)->count;     \
	     each++)

/* Only those that the output shows, in its order. */
#define for_each_figure_in(each, set, output)                                                      \
	for (const struct figure *each = NULL; (each = figure_next(set, output, each));)
/* NOLINTEND(bugprone-macro-parentheses) */

const struct figure *figure_next(const struct figure_set *set, enum figure_output output,
				 const struct figure *previous);

/* Its key in the JSON. */
static inline const char *figure_key(const struct figure *figure)
{
	return figure->in[FOR_JSON].name ? figure->in[FOR_JSON].name : figure->field;
}

static inline uint64_t figure_get(const struct figure *figure, const void *row)
{
	return *(const uint64_t *)((const char *)row + figure->at);
}

static inline uint64_t *figure_place(const struct figure *figure, void *row)
{
	return (uint64_t *)((char *)row + figure->at);
}

static inline uint64_t figure_set_whole(const struct figure_set *set, const void *row)
{
	return *(const uint64_t *)((const char *)row + set->whole_at);
}

/* Whether a snapshot with these flags can tell it. */
static inline bool figure_is_known(const struct figure_set *set, const struct figure *figure,
				   uint32_t flags)
{
	return !((set->needs | figure->needs) & ~flags);
}

/* Whether it grows with the amount of work, and never falls while a process runs. */
static inline bool figure_is_cumulative(const struct figure *figure)
{
	return (figure->merge == MERGE_SUM || figure->merge == MERGE_PART) &&
	       figure->source != FIGURE_PEAK && !figure->is_gauge;
}

/* Makes every figure FIGURE_NONE, which is the sum of no rows. */
void figure_set_clear(const struct figure_set *set, void *row);

/* Adds `row` to `sum`, each figure by its rule. */
void figure_set_merge(const struct figure_set *set, void *sum, const void *row);

/* Fills in the figures that the analyzer counts. */
void figure_set_copy_counted(const struct figure_set *set, void *row, const uint64_t *figures);

/* Adds up all the rows of a table. */
void figure_set_merge_table(const struct figure_set *set, void *sum,
			    const struct snapshot *snapshot, enum snapshot_table table);

/* So that a column of zeros is left out. */
static inline uint64_t unless_zero(uint64_t figure)
{
	return figure ? figure : FIGURE_NONE;
}

static inline uint64_t zero_if_unknown(uint64_t figure)
{
	return figure == FIGURE_NONE ? 0 : figure;
}

/* FIGURE_NONE only if neither is known. */
static inline uint64_t figure_sum(uint64_t a, uint64_t b)
{
	return a == FIGURE_NONE ? b : b == FIGURE_NONE ? a : a + b;
}

static inline void figure_add(uint64_t *sum, uint64_t figure)
{
	*sum = figure_sum(*sum, figure);
}

static inline void figure_raise(uint64_t *max, uint64_t figure)
{
	if (figure != FIGURE_NONE && (*max == FIGURE_NONE || *max < figure))
		*max = figure;
}

/* Of counters' values. The sum stops at either end of its range. */
static inline void level_add(int64_t *sum, int64_t value)
{
	if (__builtin_add_overflow(*sum, value, sum))
		*sum = value < 0 ? INT64_MIN : INT64_MAX;
}
