#include <limits.h>

#include "cli/command.h"
#include "cli/on_trigger/parent.h"
#include "cli/on_trigger/watcher.h"
#include "cli/run/launch.h"
#include "cli/run/supervise.h"

enum {
	OPTION_TOP,
	OPTION_ON_TRIGGER,
};

static int run_run(const struct invocation *invocation)
{
	const char *on_trigger = invocation->options[OPTION_ON_TRIGGER];
	int status = on_trigger ? on_trigger_fork(on_trigger) : -1;

	if (status >= 0)
		return status;
	status = launch_prepare();
	if (status)
		return status;
	if (invocation->options[OPTION_TOP])
		return supervise(invocation->operands);
	return launch_exec(invocation->operands);
}

const struct command run_command = {
	.name = "run",
	.summary = "start a program and trace it",
	.synopsis = "[OPTIONS] -- CMD [ARG...]",
	.details = "Runs CMD with libevtap.so preloaded. CMD needs no changes: evtap traces its "
		   "requests, queries and child processes, and the threads, GC and heap of a "
		   "Haskell program. Add --top to watch it live, or run 'evtap top' or 'evtap "
		   "totals' in another terminal. When CMD exits, evtap writes a snapshot: a "
		   "picture and the totals.\n\n"
		   "Tracing starts when CMD serves requests, marks a span or runs GHC's runtime. "
		   "To trace any other program, such as a client, add --sample.\n\n"
		   "The exit status is that of CMD, or 127 if CMD is not found, or 126 if it "
		   "cannot be run. A statically linked GHC program is traced from outside; to get "
		   "a snapshot of it, send the signal to evtap.\n",
	.examples = "  evtap run --top -- ./service --port 8080\n"
		    "  evtap run --record job.eventlog -- ./job\n"
		    "  evtap run --trigger 'GET *>250ms' --out /var/log/service -- ./service\n",
	.options[OPTION_TOP] =
		{"top", "open the live view at CMD's first event; CMD's output is printed when you "
			"quit the view, and CMD keeps running until you press Ctrl-C"},
	.options[OPTION_ON_TRIGGER] = ON_TRIGGER_OPTION,
	.required_operand = "CMD",
	.max_operands = INT_MAX,
	.starts_program = true,
	.run = run_run,
};
