#include <stdlib.h>

#include "analyzer/report/report.h"
#include "cli/command.h"
#include "cli/target/target.h"

enum {
	OPTION_JSON,
	OPTION_FOR,
	OPTION_RANGE,
};

static int totals_run(const struct invocation *invocation)
{
	struct snapshot *snapshot = NULL;
	struct target *target = NULL;
	uint64_t length_ns = 0;

	int status = invocation_duration(invocation, OPTION_FOR, &length_ns);
	if (!status)
		status = target_open(invocation->operands[0], &target);
	if (!status)
		status = target_read_range(target, invocation, OPTION_RANGE);
	if (!status)
		status = target_measure(target, SCOPE_TOTALS, length_ns, &snapshot);
	if (!status) {
		int err = invocation->options[OPTION_JSON] ? report_json(stdout, snapshot)
							   : report_text(stdout, snapshot);

		status = finish_output(err);
	}
	if (!status)
		status = input_judge(target->name, snapshot);
	free(snapshot);
	target_destroy(target);
	return status;
}

const struct command totals_command = {
	.name = "totals",
	.summary = "print the totals of a process or a saved log",
	.synopsis = "TARGET [--json] [--for TIME] [--from T] [--to T]",
	.details =
		"Prints the figures for spans, threads, GC and heap. For a process they run from\n"
		"its start, and take in every event up to now.\n\n" TARGET_HELP,
	.examples = "  evtap totals name:service\n"
		    "  evtap totals 4242 --for 5s --json | jq '.spans[0]'\n"
		    "  zcat service.eventlog.gz | evtap totals -\n",
	.options[OPTION_JSON] = {"json", "print JSON, with times in nanoseconds"},
	.options[OPTION_FOR] = {"for", "wait so long, and cover only that period", "TIME"},
	RANGE_OPTIONS(OPTION_RANGE),
	.required_operand = "TARGET",
	.max_operands = 1,
	.run = totals_run,
};
