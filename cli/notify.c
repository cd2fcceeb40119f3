#include <limits.h>
#include <signal.h>

#include "base/clock.h"
#include "cli/command.h"
#include "cli/on_trigger/watcher.h"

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
		return complain_of_usage(&notify_command, "--on-trigger PROGRAM is missing");
	sigemptyset(&stop_signals);
	sigaddset(&stop_signals, SIGINT);
	sigaddset(&stop_signals, SIGTERM);
	pthread_sigmask(SIG_BLOCK, &stop_signals, NULL);

	const int status = trigger_watcher_create(&opts, &watcher);

	if (status)
		return status;
	complain("running %s for each trigger's snapshot from now on", opts.program);
	while (!trigger_watcher_is_done(watcher) && sigtimedwait(&stop_signals, NULL, &delay) < 0)
		continue;
	trigger_watcher_destroy(watcher);
	return STATUS_DONE;
}

const struct command notify_command = {
	.name = "notify",
	.summary = "run a program of yours for each snapshot that a trigger writes",
	.synopsis = "TARGET... [--children] --on-trigger PROGRAM",
	.details =
		"Runs PROGRAM, with no shell, once a snapshot's files are complete. Its one\n"
		"argument is the picture's path, and the other files lie beside that. A name or\n"
		"a unit need not be running yet, and is followed until evtap is interrupted.\n\n"
		"TARGET is a pid, name:PROG or unit:NAME.\n",
	.examples = "  evtap notify unit:shop --on-trigger /usr/local/bin/post-snapshot\n",
	.options[OPTION_PROGRAM] = ON_TRIGGER_OPTION,
	.options[OPTION_CHILDREN] = {"children", "take in each process's descendants"},
	.required_operand = "TARGET",
	.max_operands = INT_MAX,
	.run = notify_run,
};
