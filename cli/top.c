#include <unistd.h>

#include "cli/command.h"
#include "cli/top/picker.h"
#include "cli/top/watch.h"

enum {
	OPTION_INTERVAL,
	OPTION_OUT,
};

/* `out` stays NULL if the user would rather not choose. */
static int choose_target(const struct invocation *invocation, struct target **out)
{
	pid_t pid;

	if (invocation->operand_count)
		return target_open(invocation->operands[0], out);

	int status = pick_process(&pid);
	return status || !pid ? status : target_open_pid(pid, out);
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

	status = target_measure(target, SCOPE_VIEW, 0, &first);
	if (!status)
		status = watch(target, first, &opts);
	target_destroy(target);
	return status;
}

const struct command top_command = {
	.name = "top",
	.summary = "watch a process live, or browse a saved log",
	.synopsis = "[TARGET] [-d TIME] [-o DIR]",
	.details =
		"Shows spans, threads, capabilities, GC, counters and marks. F1 lists the keys.\n"
		"With no TARGET, it takes the only traced process, or lets you "
		"choose.\n\n" TARGET_HELP,
	.examples = "  evtap top\n"
		    "  evtap top name:service -d 2s\n"
		    "  evtap top service.eventlog\n",
	.options[OPTION_INTERVAL] = {"interval", "time between updates [500ms]", "TIME", 'd'},
	.options[OPTION_OUT] = {"out", "folder that the snapshot key writes in [.]", "DIR", 'o'},
	.max_operands = 1,
	.run = top_run,
};
