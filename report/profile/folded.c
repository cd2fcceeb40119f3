/* Folded stacks, as flamegraph.pl reads them: "outer;inner 12", a stack to a line. */
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "report/profile/profile.h"

/* The format has no escapes, so a semicolon is shown as other unsafe bytes are. */
static void write_name(FILE *out, const char *name)
{
	char piece[4 * FUNCTION_TEXT_MAX];

	for (;; name++) {
		const size_t size = strcspn(name, ";");

		snprintf(piece, sizeof(piece), "%.*s", (int)size, name);
		text_write(out, piece, TEXT_TERMINAL);
		if (!*(name += size))
			return;
		fputs("\\x3b", out);
	}
}

/* What the lightest sample weighs. A heavier one counts as several, so that widths go by time. */
static uint64_t find_unit_ns(const struct stack_profile *profile)
{
	uint64_t unit_ns = UINT64_MAX;

	buffer_for_each (const struct stack_row, stack, &profile->stacks)
		unit_ns = min_u64(unit_ns, stack->cpu_ns / (stack->samples ?: 1));
	return unit_ns;
}

int stack_profile_write_folded(FILE *out, const struct stack_profile *profile)
{
	const struct snapshot *snapshot = profile->snapshot;
	const uint64_t unit_ns = find_unit_ns(profile);

	buffer_for_each (const struct stack_row, stack, &profile->stacks) {
		size_t depth;
		const uint32_t *frames = stack_profile_frames(profile, stack, &depth);

		for (size_t i = 0; i < depth; i++) {
			const struct function_row *function =
				snapshot_function(snapshot, frames[i]);
			const bool is_span = function->flags & FUNCTION_IS_SPAN;

			fputs(i ? ";" : "", out);
			fputs(is_span ? "[" : "", out);
			write_name(out, snapshot_text(snapshot, function->name));
			fputs(is_span ? "]" : "", out);
		}
		fprintf(out, " %" PRIu64 "\n",
			unit_ns ? (stack->cpu_ns + unit_ns / 2) / unit_ns : stack->samples);
	}
	return 0;
}
