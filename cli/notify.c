#include <limits.h>
#include <signal.h>

#include "base/clock.h"
#include "cli/command.h"
#include "cli/on_trigger/watcher.h"
#include "cli/target/merged.h"

#define CHECK_NS (100 * NS_PER_MS)

enum {
	OPTION_PROGRAM,
	OPTION_CHILDREN,
};

static int notify_run(const struct invocation *invocation)
{
	const struct trigger_watcher_opts opts = {invocation->options[OPTION_PROGRAM],
						  invocation->operands, invocation->operand_count,
						  invocation->options[OPTION_CHILDREN]};
	const struct timespec delay = clock_timespec(CHECK_NS);
	struct trigger_watcher *watcher;
	sigset_t stop_signals;

	if (!opts.program)
		return complain_of_usage(&notify_command, "notify needs --on-trigger PROGRAM");
	sigemptyset(&stop_signals);
	sigaddset(&stop_signals, SIGINT);
	sigaddset(&stop_signals, SIGTERM);
	pthread_sigmask(SIG_BLOCK, &stop_signals, NULL);

	const int status = trigger_watcher_create(&opts, &watcher);

	if (status)
		return status;
	complain("from now on, %s will run for each snapshot that a trigger writes", opts.program);
	while (!trigger_watcher_is_done(watcher) && sigtimedwait(&stop_signals, NULL, &delay) < 0)
		continue;
	trigger_watcher_destroy(watcher);
	return STATUS_DONE;
}

const struct command notify_command = {
	.name = "notify",
	.summary = "run your own program each time a trigger writes a snapshot",
	.synopsis = "TARGET... --on-trigger PROGRAM [OPTIONS]",
	.details = "Runs PROGRAM when the files of a snapshot are complete, for example to upload "
		   "them. Set the triggers with 'evtap run --trigger' or 'evtap set'.\n\n"
		   "TARGET is a pid, name:PROG or unit:NAME. A name: or unit: target does not have "
		   "to be running yet, and is followed until you stop evtap.\n",
	.examples = "  evtap notify unit:shop --on-trigger /usr/local/bin/post-snapshot\n",
	.options[OPTION_PROGRAM] = ON_TRIGGER_OPTION,
	.options[OPTION_CHILDREN] = CHILDREN_OPTION,
	.required_operand = "TARGET",
	.max_operands = INT_MAX,
	.run = notify_run,
};
