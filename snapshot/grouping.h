/* The self-profile: a snapshot's spans added up by a key, as docs/self-profile.md defines it. */
#pragma once

#include "snapshot/snapshot.h"

enum grouping_key {
	GROUPING_CATEGORY,
	GROUPING_NAME,
	GROUPING_DETAIL, /* for a snapshot of an analyzer that went `by_detail` */
	GROUPING_KEYS,
};

/* "category". */
const char *grouping_key_name(enum grouping_key key);

struct span_group {
	const char *name; /* the snapshot's text; empty for the spans that have no such key */
	uint64_t self_ns; /* FIGURE_NONE unless it is known for all of its spans */
	uint64_t total_ns, count, cache_hits, open, recent_count;
	const struct span_row **spans; /* the largest self_ns first */
	size_t span_count;
};

/* It points into the snapshot, which must outlive it. */
struct grouping {
	enum grouping_key key;
	struct span_group *groups; /* the largest self_ns first */
	size_t count;
	uint64_t self_ns;  /* of all the groups, or FIGURE_NONE */
	uint64_t whole_ns; /* that, and the time outside any span: what a share is out of */
	const struct span_row **spans;
};

/* Returns 0 or -ENOMEM. Either way it is to be finished. */
int grouping_init(struct grouping *grouping, const struct snapshot *snapshot,
		  enum grouping_key key);
void grouping_finish(struct grouping *grouping);
