/* Puts sampled stacks in a draft, where frames with one name become one function. */
#pragma once

#include "snapshot/draft.h"
#include "snapshot/stack_tally.h"

#define INSTANCE_STACKS 128
#define PROCESS_STACKS_MAX 32768

/* The function's index in the draft, to which it is added if it is new. */
uint32_t draft_add_function(struct draft *draft, struct function_view function);

/* Its texts last until the draft gets another. */
struct function_view draft_describe_function(const struct draft *draft, uint32_t index);

/* Gives a stack, whose frames `draft->frames` describes, the draft's frames. False without memory.
 */
bool draft_name_stack(struct draft *draft, const struct sampled_stack *stack,
		      struct sampled_stack *named);

/* The same, and adds it to a tally. */
void draft_gather_stack(struct draft *draft, const struct sampled_stack *stack,
			struct stack_tally *gathered);
void draft_gather_tally(struct draft *draft, const struct stack_tally *from,
			struct stack_tally *gathered);

/* The same, for stacks of a snapshot. This changes `draft->frames`. */
void draft_gather_rows(struct draft *draft, const struct snapshot *snapshot,
		       struct row_range stacks, struct stack_tally *gathered);

/* Both finish the tally. The second also gives the span rows their functions, so it comes later. */
void draft_set_instance_stacks(struct draft *draft, struct instance_row *instance,
			       struct stack_tally *gathered);
void draft_set_process_stacks(struct draft *draft, struct stack_tally *gathered);
