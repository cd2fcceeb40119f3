#include <limits.h>
#include <stdlib.h>

#include "cli/command.h"
#include "cli/target/local.h"
#include "cli/target/merged.h"
#include "cli/target/stream.h"
#include "report/report.h"
#include "report/text/table.h"
#include "report/text/thread_groups.h"
#include "report/text/thread_stacks.h"

enum {
	OPTION_JSON,
	OPTION_CHILDREN,
	OPTION_RANGE,
};

static int print_json(const struct snapshot *snapshot)
{
	struct json json = {stdout, snapshot, ""};

	flockfile(stdout);
	json_begin(&json, NULL, "{");
	report_json_heading(&json);
	thread_groups_put_json(&json);
	funlockfile(stdout);
	puts("}");
	return 0;
}

static int print_text(const struct snapshot *snapshot)
{
	struct phrase warning;
	uint64_t count = 0;
	bool has_mvar = false;

	snapshot_for_each (struct thread_group_row, group, snapshot, SNAPSHOT_THREAD_GROUPS) {
		count += group->count;
		has_mvar |= group->wait_reason == WAIT_REASON_MVAR;
	}
	table_write_paragraph(stdout, phrase("%s: %s alive", describe_program(snapshot).text,
					     describe_many(count, "thread").text)
					      .text);
	for (size_t cursor = 0; describe_warning(snapshot, &cursor, &warning);)
		table_write_paragraph(stdout, warning.text);

	int err = thread_groups_write_text(stdout, snapshot, SIZE_MAX);

	if (has_mvar)
		puts("\n"
		     "With -threaded, a thread that sleeps or waits for a socket also shows as "
		     "blocked on an MVar.");
	thread_stacks_write_text(stdout, snapshot);
	return err;
}

static int threads_run(const struct invocation *invocation)
{
	struct snapshot *snapshot = NULL;
	struct target *target = NULL;

	target_plan_streams(0);
	target_plan_figures_only();

	int status = target_open_operands(invocation, OPTION_CHILDREN, &target);

	if (!status)
		status = target_read_range(target, invocation, OPTION_RANGE);
	if (!status)
		status = target_measure(target, SCOPE_THREADS, 0, &snapshot);
	if (!status)
		status = finish_output(invocation->options[OPTION_JSON] ? print_json(snapshot)
									: print_text(snapshot));
	if (!status)
		status = target_judge(target, snapshot);
	free(snapshot);
	target_destroy(target);
	return status;
}

const struct command threads_command = {
	.name = "threads",
	.summary = "list the live threads, and where they are waiting",
	.synopsis = "TARGET... [OPTIONS]",
	.details = "Groups the threads by label, by state and by the span that forked them, and "
		   "prints the size and ages of each group. A * in a label stands for any number, "
		   "address or port. For a saved log, it lists the threads that were alive at the "
		   "end, or at --to. Several targets are added up.\n\n"
		   "For a running Haskell program, it also prints the stacks where the threads are "
		   "waiting. It does not stop the program.\n\n" TARGET_HELP,
	.examples = "  evtap threads name:service\n"
		    "  evtap threads 4242 --json | jq '.thread_groups[0]'\n"
		    "  evtap threads service.eventlog --to 14:03:20\n",
	.options[OPTION_JSON] = {"json", "print JSON, with times in nanoseconds"},
	.options[OPTION_CHILDREN] = CHILDREN_OPTION,
	RANGE_OPTIONS(OPTION_RANGE),
	.required_operand = "TARGET",
	.max_operands = INT_MAX,
	.names_code = true,
	.run = threads_run,
};
