#include "cli/target/target.h"

#include <stdlib.h>

#include "cli/probe_options.h"
#include "cli/symbols_option.h"
#include "cli/target/merged.h"
#include "cli/target/selector.h"
#include "cli/target/stream.h"
#include "collector/wire/endpoint.h"

bool target_is_path(const char *text)
{
	return *text && selector_kind_of(text) == SELECT_NOTHING && !endpoint_is_meant(text);
}

int target_open(const char *text, struct target **out)
{
	if (selector_kind_of(text) != SELECT_NOTHING)
		return target_open_merged((char *const *)&text, 1,
					  &(struct group_opts){.single = true}, out);
	if (!*text)
		return complain_of_usage(NULL, "the TARGET is empty");
	return target_is_stream(text) ? target_open_stream(text, out) : target_open_log(text, out);
}

int target_open_operands(const struct invocation *invocation, int children_option,
			 struct target **out)
{
	const struct group_opts opts = {invocation->options[children_option], .single = true};

	return target_open_merged(invocation->operands, invocation->operand_count, &opts, out);
}

void target_destroy(struct target *target)
{
	if (target)
		target->kind->destroy(target);
}

int target_measure(struct target *target, enum snapshot_scope scope, uint64_t length_ns,
		   struct snapshot **out)
{
	const struct target_kind *kind = target->kind;

	/* Probes see only what happens after they are set. */
	if (!length_ns && scope != SCOPE_VIEW && probes_are_wanted())
		length_ns = PROBES_LONGEST_NS;
	for (size_t i = 0; length_ns && target_part(target, i); i++)
		if (!target_part(target, i)->kind->live)
			return complain_of_usage(
				NULL, "--for needs a running process, and %s is a saved log",
				target_part(target, i)->name);

	int err = length_ns ? kind->period(target, length_ns, out)
			    : kind->snapshot(target, scope, TARGET_TIMEOUT_MS, out);

	if (err)
		return kind->explain(target, err);
	symbols_option_rename(out);
	if (!symbols_option_check())
		return STATUS_DONE;
	free(*out);
	*out = NULL;
	return STATUS_FAILED;
}

static int read_range(struct target *target, const struct invocation *invocation, int first_option)
{
	if (target->input)
		return range_read(invocation, first_option, target->input, &target->range);
	if (range_is_given(invocation, first_option))
		return complain_of_usage(
			invocation->command,
			"--from, --to and --last are for a saved log; for %s, use --for",
			target->name);
	return STATUS_DONE;
}

int target_read_range(struct target *target, const struct invocation *invocation, int first_option)
{
	int status = STATUS_DONE;

	for (size_t i = 0; !status && target_part(target, i); i++)
		status = read_range(target_part(target, i), invocation, first_option);
	return status;
}
