/* Gets a snapshot with stack samples from any target, in the least intrusive way that gives some.
 */
#pragma once

#include "cli/target/target.h"

struct sampling_plan {
	const struct invocation *invocation;
	int children_option, range_option;
	uint64_t length_ns; /* of --for; or 0 */
};

/* Opens the operands. Returns an exit status. The caller releases both results, even on failure. */
int target_sample(const struct sampling_plan *plan, struct target **target,
		  struct snapshot **snapshot);
