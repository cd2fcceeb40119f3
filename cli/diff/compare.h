/* Sets two snapshots side by side, and judges the changes. docs/diff.md gives the rules. */
#pragma once

#include "base/buffer.h"
#include "snapshot/snapshot.h"

enum side {
	OLD,
	NEW,
	SIDES
};

enum unit {
	UNIT_COUNT,
	UNIT_NS,
	UNIT_BYTES,
};

enum figure_trait {
	FIGURE_GATED = 1 << 0,
	FIGURE_ADDS_UP = 1 << 1,  /* it grows with the amount of work */
	FIGURE_PER_SPAN = 1 << 2, /* a change in it is felt once for each of the row's spans */
};

struct figure {
	const char *key, *title;
	size_t at; /* of a uint64_t, in the row's struct */
	enum unit unit;
	unsigned traits;
};

/* Rows are ordered by the first of these. */
enum span_change {
	CHANGE_TOTAL,
	CHANGE_COUNT,
	CHANGE_P50,
	CHANGE_P99,
	SPAN_CHANGES,
};

struct change {
	const struct figure *figure;
	uint64_t values[SIDES]; /* each may be FIGURE_NONE */
	bool over;              /* it fails the gate */
};

struct span_pair {
	const struct span_row *rows[SIDES]; /* one is NULL for a span that is new or gone */
	const char *name, *category;
	bool folded;
	struct change changes[SPAN_CHANGES];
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
