/*
 * Which code a finding names for some stacks: the innermost function of the program's own that is
 * in half of the samples, or else any such function. Its callee is the innermost one below it that
 * is in half of its samples.
 */
#pragma once

#include "snapshot/snapshot.h"

#define HOT_CODE_LEAST_SAMPLES 5

struct hot_code {
	const struct function_row *function; /* NULL if none stands out */
	uint64_t ns;                         /* of the stacks that have it */
	const struct function_row *callee;   /* that has most of those, or NULL */
};

struct hot_code find_hot_code(const struct snapshot *snapshot, const struct instance_row *instance);
