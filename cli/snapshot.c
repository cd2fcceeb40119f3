#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "cli/command.h"
#include "cli/save.h"
#include "cli/target/merged.h"
#include "cli/target/stream.h"

enum {
	OPTION_OUT,
	OPTION_CHILDREN,
	OPTION_RANGE,
};

static int save_and_name(const char *folder, struct target *target, const struct snapshot *snapshot)
{
	struct snapshot_paths paths;
	struct buffer events = {0};
	int events_err = save_fetch_events(target, &events);

	int err = save_snapshot(folder, snapshot, &events, &paths);
	buffer_finish(&events);
	if (err)
		return complain("cannot write a snapshot in %s: %s",
				folder ? folder : "this folder", strerror(-err));
	printf("%s\n%s\n", paths.svg, paths.text);
	if (*paths.events)
		puts(paths.events);
	if (events_err || paths.events_err)
		complain("the snapshot has no eventlog: %s",
			 strerror(events_err ? -events_err : -paths.events_err));
	return finish_output(0);
}

static int snapshot_run(const struct invocation *invocation)
{
	struct snapshot *snapshot = NULL;
	struct target *target = NULL;

	target_plan_streams(0);

	int status = target_open_operands(invocation, OPTION_CHILDREN, &target);
	if (!status)
		status = target_read_range(target, invocation, OPTION_RANGE);
	if (!status)
		status = target_measure(target, SCOPE_HISTORY, 0, &snapshot);
	if (!status)
		status = save_and_name(invocation->options[OPTION_OUT], target, snapshot);
	if (!status)
		status = target_judge(target, snapshot);
	free(snapshot);
	target_destroy(target);
	return status;
}

const struct command snapshot_command = {
	.name = "snapshot",
	.summary = "write a picture and totals of the recent past, or of a log",
	.synopsis = "TARGET... [--children] [-o DIR]",
	.details =
		"Writes PROG.PID.K.timed.svg and PROG.PID.K.totals.txt, and prints their names.\n"
		"They cover a process's rolling history, or the whole of a log. Of one process,\n"
		"PROG.PID.K.eventlog has what its flight recorder holds. The files are\n"
		"yours, nothing is overwritten, and the process gets no signal.\n\n" TARGET_HELP,
	.examples = "  evtap snapshot name:service\n"
		    "  xdg-open \"$(evtap snapshot 4242 -o /tmp/pictures | head -1)\"\n",
	.options[OPTION_OUT] = {"out", "write in this folder, not the current one", "DIR", 'o'},
	.options[OPTION_CHILDREN] = CHILDREN_OPTION,
	RANGE_OPTIONS(OPTION_RANGE),
	.required_operand = "TARGET",
	.max_operands = INT_MAX,
	.run = snapshot_run,
};
