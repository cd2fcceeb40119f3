#include <limits.h>
#include <stdlib.h>

#include "cli/command.h"
#include "cli/members.h"
#include "cli/target/merged.h"
#include "cli/target/stream.h"

enum {
	OPTION_JSON,
	OPTION_FOR,
	OPTION_CHILDREN,
	OPTION_RANGE,
};

static int totals_run(const struct invocation *invocation)
{
	struct snapshot *snapshot = NULL;
	struct target *target = NULL;
	uint64_t length_ns = 0;

	int status = invocation_duration(invocation, OPTION_FOR, &length_ns);
	target_plan_streams(length_ns);
	if (!status)
		status = target_open_operands(invocation, OPTION_CHILDREN, &target);
	if (!status)
		status = target_read_range(target, invocation, OPTION_RANGE);
	if (!status)
		status = target_measure(target, SCOPE_TOTALS, length_ns, &snapshot);
	if (!status) {
		int err = invocation->options[OPTION_JSON]
				  ? members_report_json(stdout, target, snapshot)
				  : members_report_text(stdout, target, snapshot);

		status = finish_output(err);
	}
	if (!status)
		status = target_judge(target, snapshot);
	free(snapshot);
	target_destroy(target);
	return status;
}

const struct command totals_command = {
	.name = "totals",
	.summary = "print the totals of a process or a saved log",
	.synopsis = "TARGET... [--children] [--json] [--for TIME]",
	.details =
		"Prints the figures for spans, threads, GC and heap. For a process they run from\n"
		"its start, and take in every event up to now. Several targets are "
		"merged.\n\n" TARGET_HELP,
	.examples = "  evtap totals name:service\n"
		    "  evtap totals 4242 --for 5s --json | jq '.spans[0]'\n"
		    "  evtap totals name:server --children\n"
		    "  zcat service.eventlog.gz | evtap totals -\n",
	.options[OPTION_JSON] = {"json", "print JSON, with times in nanoseconds"},
	.options[OPTION_FOR] = {"for", "wait so long, and cover only that period", "TIME"},
	.options[OPTION_CHILDREN] = CHILDREN_OPTION,
	RANGE_OPTIONS(OPTION_RANGE),
	.required_operand = "TARGET",
	.max_operands = INT_MAX,
	.run = totals_run,
};
