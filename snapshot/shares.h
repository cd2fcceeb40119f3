/* Each function's share of some stacks. */
#pragma once

#include "base/buffer.h"
#include "base/map.h"
#include "snapshot/snapshot.h"

/* Zeroed means empty. */
struct share_counter {
	uint64_t samples, cpu_ns;
	struct buffer rows; /* of struct share_row; check its `failed` */
	struct map places;  /* in `rows`, by function */
	uint32_t stacks;
	const struct function_row *functions; /* as they were last given */
};

/* `frames` are the stack's, as indices of `functions`. */
void share_counter_add(struct share_counter *counter, const struct function_row *functions,
		       size_t function_count, const struct stack_row *stack,
		       const uint32_t *frames);

/*
 * Ends the counting. The rows that stay are among the `most` largest by self time, or by total
 * time, where the program's own functions go ahead of the libraries' that are in every stack.
 */
void share_counter_rank(struct share_counter *counter, size_t most);

void share_counter_finish(struct share_counter *counter);
