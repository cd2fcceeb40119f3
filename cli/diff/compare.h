/* Sets two groups of runs side by side, and judges the changes. */
#pragma once

#include <stdio.h>

#include "base/buffer.h"
#include "snapshot/figure.h"

enum side {
	OLD,
	NEW,
	SIDES
};

#define RUNS_MAX 100 /* of a side */

struct compared_run {
	const char *name;
	const struct snapshot *snapshot;
	uint64_t work; /* its count of the span that --per names */
};

struct run_group {
	struct compared_run runs[RUNS_MAX];
	size_t count;
	uint64_t work, length_ns; /* the medians, which comparison_make() sets */
};

/* NOLINTBEGIN(bugprone-macro-parentheses): `run` is declared here */
#define for_each_run(run, group)                                                                   \
	for (const struct compared_run *run = (group)->runs; run < (group)->runs + (group)->count; \
	     run++)
/* NOLINTEND(bugprone-macro-parentheses) */

struct change {
	const struct figure *figure;
	uint64_t values[SIDES]; /* the median of each side's runs, or FIGURE_NONE */
	bool over;              /* it fails the gate */
	bool is_noise;          /* it would, but for the noise */
	const struct figure_set *set;
	double spread; /* how far apart the medians of equal sides may lie */
	double delay;  /* how much of a rise may come from other programs on the machine */
};

#define SPAN_CHANGES_MAX 8 /* how many span figures may have a DIFF() */

/* Of spans or of pauses: the medians of one side's runs. What is not known is 0. */
struct durations {
	double count, total_ns, p50_ns, max_ns;
	double active_ns; /* with at least one under way */
	double p5_ns;
};

struct span_pair {
	bool is_in[SIDES];
	const char *name, *category;
	bool folded;
	struct durations durations[SIDES];
	struct change changes[SPAN_CHANGES_MAX]; /* pairs are ordered by the first */
	size_t change_count;
};

struct band_pair {
	const char *name, *module;
	struct change change; /* not known on a side that does not list the band */
	bool is_large;
};

struct function_pair {
	const char *name;
	struct change change;    /* of its self time */
	uint64_t samples[SIDES]; /* of all the runs */
};

/* Set the first group, and leave the rest zero. */
struct comparison {
	struct run_group sides[SIDES];
	double threshold_percent; /* below 0 for no gate */
	uint64_t floor_ns;        /* 0 for the defaults */
	bool is_strict;           /* nothing counts as noise */
	const char *per;          /* NULL, or the span whose count measures the work */

	struct snapshot heads[SIDES]; /* only the medians of the figures. `end_ns` is the length */
	struct buffer spans;          /* of struct span_pair, largest change first */
	struct buffer run;            /* of struct change, likewise */
	struct buffer bands; /* of struct band_pair, likewise; none unless both have a profile */
	struct buffer functions;       /* of struct function_pair, likewise: those that grew */
	struct change other_functions; /* together. No `figure` unless all runs have samples */
	bool others_grew;
	size_t gated, over; /* how many figures the gate could judge, and how many failed it */
	size_t gated_times; /* of those, the elapsed and the CPU time */
	size_t noisy;
};

static inline const char *side_name(enum side side)
{
	return side == OLD ? "old" : "new";
}

static inline const char *span_pair_presence(const struct span_pair *pair)
{
	return !pair->is_in[OLD] ? "new" : !pair->is_in[NEW] ? "gone" : "both";
}

static inline bool run_group_is_complete(const struct run_group *group)
{
	for_each_run (run, group) {
		if (!snapshot_is_complete(run->snapshot))
			return false;
	}
	return true;
}

static inline bool comparison_is_complete(const struct comparison *comparison)
{
	return run_group_is_complete(&comparison->sides[OLD]) &&
	       run_group_is_complete(&comparison->sides[NEW]);
}

/* Returns 0 or -ENOMEM. */
int comparison_make(struct comparison *comparison);
void comparison_finish(struct comparison *comparison);
void comparison_pair_bands(struct comparison *comparison);
void comparison_pair_functions(struct comparison *comparison);

/* With --per, a run's sums are scaled to OLD's amount of work. */
uint64_t comparison_scale(const struct comparison *comparison, const struct compared_run *run,
			  uint64_t sum);

static inline bool change_is_known(const struct change *change)
{
	return change->values[OLD] != FIGURE_NONE && change->values[NEW] != FIGURE_NONE;
}

/* Whether it is of this field of its row. */
#define CHANGE_IS_OF(change, type, field) ((change)->figure->at == offsetof(type, field))

/* NAN if a side is not known, and infinite for a rise from 0. */
double change_percent(const struct change *change);

/* How far apart the sides are. One that is not known counts as 0. */
uint64_t change_size(const struct change *change);

/* Errors show in ferror(out), or as a negative errno. */
int comparison_print_text(FILE *out, const struct comparison *comparison);
int comparison_print_json(FILE *out, const struct comparison *comparison);

/* Names each figure that failed the gate, on stderr. */
void comparison_complain(const struct comparison *comparison);
