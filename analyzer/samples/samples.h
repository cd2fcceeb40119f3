/* Stack samples, for the process and for the spans that they fall in. */
#pragma once

#include "analyzer/state.h"

void samples_on_event(struct analyzer *analyzer, struct stack_sample_fields sample);

/* Starts a stack with the spans that the thread works for. `thread` may be NULL. */
void samples_begin(struct analyzer *analyzer, const struct traced_thread *thread, uint64_t cpu_ns,
		   struct sampled_stack *stack);

/* Counts that stack, once its functions have been pushed. */
void samples_add(struct analyzer *analyzer, const struct traced_thread *thread,
		 const struct sampled_stack *stack);

/* Adds to the stacks of a span, which are NULL until it has any. `from` may be NULL. */
void samples_merge(struct stack_tally **stacks, const struct stack_tally *from);
void samples_release(struct stack_tally *stacks);
