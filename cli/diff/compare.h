/* Sets two snapshots side by side, and judges the changes. docs/diff.md gives the rules. */
#pragma once

#include <stdio.h>

#include "base/buffer.h"
#include "snapshot/figure.h"

enum side {
	OLD,
	NEW,
	SIDES
};

struct change {
	const struct figure *figure;
	uint64_t values[SIDES]; /* each may be FIGURE_NONE */
	bool over;              /* it fails the gate */
	const struct figure_set *set;
};

#define SPAN_CHANGES_MAX 8 /* how many span figures may have a DIFF() */

struct span_pair {
	const struct span_row *rows[SIDES]; /* one is NULL for a span that is new or gone */
	const char *name, *category;
	bool folded;
	struct change changes[SPAN_CHANGES_MAX]; /* pairs are ordered by the first */
	size_t change_count;
};

struct band_pair {
	const char *name, *module;
	struct change change; /* not known on a side that does not list the band */
	bool is_large;
};

/* Set the first group, and leave the rest zero. */
struct comparison {
	const char *names[SIDES];
	const struct snapshot *snapshots[SIDES];
	double threshold_percent; /* below 0 for no gate */
	uint64_t floor_ns;
	const char *per; /* NULL, or the span whose count measures the work */
	uint64_t work[SIDES];

	struct buffer spans; /* of struct span_pair, largest change first */
	struct buffer run;   /* of struct change, likewise */
	struct buffer bands; /* of struct band_pair, likewise; none unless both have a profile */
	size_t gated, over;  /* how many figures the gate could judge, and how many failed it */
};

static inline const char *side_name(enum side side)
{
	return side == OLD ? "old" : "new";
}

static inline const char *span_pair_presence(const struct span_pair *pair)
{
	return !pair->rows[OLD] ? "new" : !pair->rows[NEW] ? "gone" : "both";
}

/* Returns 0 or -ENOMEM. */
int comparison_make(struct comparison *comparison);
void comparison_finish(struct comparison *comparison);
void comparison_pair_bands(struct comparison *comparison);

/* NAN if a side is not known, and infinite for a rise from 0. */
double change_percent(const struct change *change);

/* How far apart the sides are. One that is not known counts as 0. */
uint64_t change_size(const struct change *change);

/* Errors show in ferror(out), or as a negative errno. */
int comparison_print_text(FILE *out, const struct comparison *comparison);
int comparison_print_json(FILE *out, const struct comparison *comparison);

/* Names each figure that failed the gate, on stderr. */
void comparison_complain(const struct comparison *comparison);
