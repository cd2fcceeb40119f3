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
	.summary = "start a program with tracing on",
	.synopsis = "[SETTINGS] [--top] [--on-trigger PROGRAM] -- CMD [ARG...]",
	.details =
		"Runs CMD with libevtap.so preloaded, and exits as CMD does. The status is\n"
		"127 if it is not found, and 126 if it cannot be run. A statically linked GHC\n"
		"program is tapped from outside instead; send the snapshot signal to evtap.\n\n"
		"With --top, CMD's output is held while the view is open, and printed after it.\n"
		"Quitting the view leaves CMD running in the foreground; Ctrl-C interrupts CMD.\n",
	.examples = "  evtap run --top -- ./service --port 8080\n"
		    "  evtap run --every 1m --out /var/log/service -- ./service\n",
	.options[OPTION_TOP] = {"top", "open the live view once there is something to trace"},
	.options[OPTION_ON_TRIGGER] = ON_TRIGGER_OPTION,
	.required_operand = "CMD",
	.max_operands = INT_MAX,
	.starts_program = true,
	.run = run_run,
};
