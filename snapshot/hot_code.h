/* Which code to name for some stacks. docs/profile.md gives the rule. */
#pragma once

#include "snapshot/snapshot.h"

#define HOT_CODE_LEAST_SAMPLES 5

struct hot_code {
	const struct function_row *function; /* NULL if none stands out */
	uint64_t ns;                         /* of the stacks that have it */
	const struct function_row *callee;   /* that has most of those, or NULL */
};

struct hot_code find_hot_code(const struct snapshot *snapshot, const struct instance_row *instance);
