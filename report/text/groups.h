/* The self-profile table, as text and as JSON. Each returns 0 or -ENOMEM. */
#pragma once

#include <stdio.h>

#include "snapshot/grouping.h"

struct groups_opts {
	enum grouping_key key;
	size_t most_groups; /* in the text */
	/* A span with so much self time is listed under its group; FIGURE_NONE lists none. */
	uint64_t listed_from_ns;
};

int report_groups_text(FILE *out, const struct snapshot *snapshot, const struct groups_opts *opts);
int report_groups_json(FILE *out, const struct snapshot *snapshot, const struct groups_opts *opts);
