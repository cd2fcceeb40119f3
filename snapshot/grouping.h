/* The self-profile: a snapshot's spans added up by a key. */
#pragma once

#include "snapshot/snapshot.h"

enum grouping_key {
	GROUPING_CATEGORY,
	GROUPING_NAME,
	GROUPING_DETAIL,   /* needs an analyzer with `by_detail` set */
	GROUPING_TEMPLATE, /* these two are for spans that were named so: see
			      cli/input/builds/lens.h */
	GROUPING_FILE,
	GROUPING_KEYS,
};

/* "category". */
const char *grouping_key_name(enum grouping_key key);

struct span_group {
	const char *name;    /* the snapshot's text; empty for the spans that have no such key */
	struct span_row sum; /* only its figures and recent_count are set */
	const struct span_row **spans; /* the largest self_ns first */
	size_t span_count;
};

/* It points into the snapshot, which must outlive it. */
struct grouping {
	enum grouping_key key;
	struct span_group *groups; /* the largest self_ns first */
	size_t count;
	struct span_row sum; /* of all the groups */
	uint64_t whole_ns; /* sum.self_ns plus the time outside any span: shares are out of this */
	const struct span_row **spans;
};

/* Returns 0 or -ENOMEM. Call grouping_finish() in both cases. */
int grouping_init(struct grouping *grouping, const struct snapshot *snapshot,
		  enum grouping_key key);
void grouping_finish(struct grouping *grouping);
