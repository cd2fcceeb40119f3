/* `evtap totals --by ATTRIBUTE`, which reads each member's events. */
#pragma once

#include "cli/target/target.h"

struct by_attribute_opts {
	const char *name;
	uint64_t length_ns; /* of live targets: the coming period, not the flight recorder */
	size_t most_rows;   /* in the text */
	bool as_json;
};

/* Returns an exit status, and has complained unless it is 0. */
int by_attribute_print(struct target *target, const struct by_attribute_opts *opts);
