#include "report/profile/profile.h"

#include <errno.h>
#include <string.h>

static bool is_inside(const struct snapshot *snapshot, const uint32_t *frames, size_t depth,
		      const char *span)
{
	for (size_t i = 0; i < depth; i++) {
		const struct function_row *function = snapshot_function(snapshot, frames[i]);

		if (function->flags & FUNCTION_IS_SPAN &&
		    !strcmp(snapshot_text(snapshot, function->name), span))
			return true;
	}
	return false;
}

int stack_profile_init(struct stack_profile *profile, const struct snapshot *snapshot,
		       const char *span)
{
	size_t count;

	*profile = (struct stack_profile){snapshot, span};
	for (const struct stack_row *stack =
		     snapshot_range(snapshot, SNAPSHOT_STACKS, snapshot->stacks, &count);
	     count--; stack++) {
		size_t depth;
		const uint32_t *frames = stack_profile_frames(profile, stack, &depth);

		if (!depth || depth != stack->frames.count ||
		    (span && !is_inside(snapshot, frames, depth, span)))
			continue;
		buffer_append(&profile->stacks, stack, sizeof(*stack));
		share_counter_add(&profile->shares, snapshot_rows(snapshot, SNAPSHOT_FUNCTIONS),
				  snapshot_count(snapshot, SNAPSHOT_FUNCTIONS), stack, frames);
	}
	share_counter_rank(&profile->shares, SIZE_MAX);
	return profile->stacks.failed || profile->shares.rows.failed ? -ENOMEM : 0;
}

void stack_profile_finish(struct stack_profile *profile)
{
	buffer_finish(&profile->stacks);
	share_counter_finish(&profile->shares);
}
