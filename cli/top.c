#include <limits.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/target/merged.h"
#include "cli/target/stream.h"
#include "cli/top/watch.h"

enum {
	OPTION_INTERVAL,
	OPTION_OUT,
	OPTION_CHILDREN,
	OPTION_RANGE,
};

/* `out` stays NULL if the user quits without choosing. */
static int choose_target(const struct invocation *invocation, struct target **out)
{
	static char picked[16]; /* it must outlive the target */
	pid_t pid;

	target_plan_streams(TIME_NEVER);
	if (invocation->operand_count)
		return target_open_operands(invocation, OPTION_CHILDREN, out);

	int status = pick_process(&pid);
	if (status || !pid)
		return status;
	snprintf(picked, sizeof(picked), "%d", pid);
	return target_open_merged(&(char *){picked}, 1,
				  &(struct group_opts){invocation->options[OPTION_CHILDREN]}, out);
}

static int top_run(const struct invocation *invocation)
{
	struct watch_opts opts = {WATCH_INTERVAL_NS, invocation->options[OPTION_OUT]};
	struct target *target = NULL;
	struct snapshot *first;

	int status = invocation_duration(invocation, OPTION_INTERVAL, &opts.interval_ns);
	if (!status)
		status = isatty(STDOUT_FILENO) ? terminal_find() : complain(NO_TERMINAL);
	if (!status)
		status = choose_target(invocation, &target);
	if (!target)
		return status;

	status = target_read_range(target, invocation, OPTION_RANGE);
	if (!status)
		status = target_measure(target, SCOPE_VIEW, 0, &first);
	if (!status)
		status = watch(target, first, &opts);
	target_destroy(target);
	return status;
}

const struct command top_command = {
	.name = "top",
	.summary = "watch a process live, or browse a saved log",
	.synopsis = "[TARGET...] [--children] [-d TIME] [-o DIR]",
	.details = "Shows spans, threads, capabilities, GC, counters, marks and waits.\n"
		   "Enter opens a row, Esc goes back, and F1 lists the keys.\n"
		   "With no TARGET, it takes the only traced process, or lets you "
		   "choose.\n\n" TARGET_HELP,
	.examples = "  evtap top\n"
		    "  evtap top name:service -d 2s\n"
		    "  evtap top unit:web\n"
		    "  evtap top service.eventlog --last 30s\n",
	.options[OPTION_INTERVAL] = {"interval", "the time between updates (default: 500ms)",
				     "TIME", 'd'},
	.options[OPTION_OUT] =
		{"out",
		 "the folder for snapshots that you take in the view (default: the current folder)",
		 "DIR", 'o'},
	.options[OPTION_CHILDREN] = CHILDREN_OPTION,
	RANGE_OPTIONS(OPTION_RANGE),
	.max_operands = INT_MAX,
	.reveals = true,
	.probes = true,
	.names_code = true,
	.run = top_run,
};
