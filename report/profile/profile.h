/* A snapshot's sampled stacks, or those inside one span, and the formats that they are written in.
 */
#pragma once

#include <stdio.h>

#include "snapshot/shares.h"

struct stack_profile {
	const struct snapshot *snapshot;
	const char *span;            /* NULL for the whole process */
	struct buffer stacks;        /* of struct stack_row, the most CPU time first */
	struct share_counter shares; /* ranked */
};

/* Returns 0 or -ENOMEM. Finish it either way. */
int stack_profile_init(struct stack_profile *profile, const struct snapshot *snapshot,
		       const char *span);
void stack_profile_finish(struct stack_profile *profile);

/* The stack's frames, for snapshot_function(): the spans, and then the functions. */
static inline const uint32_t *stack_profile_frames(const struct stack_profile *profile,
						   const struct stack_row *stack, size_t *depth)
{
	return snapshot_range(profile->snapshot, SNAPSHOT_FRAMES, stack->frames, depth);
}

/* Errors show in ferror(out), or as a negative errno. */
int stack_profile_write_text(FILE *out, const struct stack_profile *profile, size_t most_functions);
int stack_profile_write_json(FILE *out, const struct stack_profile *profile);
int stack_profile_write_folded(FILE *out, const struct stack_profile *profile);
int stack_profile_write_pprof(FILE *out, const struct stack_profile *profile);
int stack_profile_write_speedscope(FILE *out, const struct stack_profile *profile);
