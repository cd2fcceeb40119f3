#include "report/check/check.h"

#include "base/parse.h"
#include "cli/command.h"
#include "cli/input/input.h"
#include "cli/target/recording.h"

#define LISTED_DEFAULT 10
#define LISTED_MAX 1000

enum {
	OPTION_LIMIT,
	OPTION_FOR,
};

static int feed(void *check, const struct event_batch *batch)
{
	return check_feed(check, batch);
}

static int check_input(const struct input *input, const struct check_opts *opts)
{
	static const int statuses[] = {
		[VERDICT_HEALTHY] = STATUS_DONE,
		[VERDICT_FAULTY] = STATUS_OVER,
		[VERDICT_INCOMPLETE] = STATUS_PARTIAL,
	};
	struct check *check;

	if (check_create(opts, &check))
		return complain("out of memory");

	int status = input_read(input, true, feed, check);

	if (!status && check_end(check, input->size))
		status = complain("out of memory");
	if (!status) {
		check_print(stdout, check, input->name);
		status = statuses[check_verdict(check)];
	}
	check_destroy(check);
	return status;
}

static int check_run(const struct invocation *invocation)
{
	const char *const *options = invocation->options;
	uint64_t listed = LISTED_DEFAULT;
	struct input input;

	if (options[OPTION_LIMIT] &&
	    (parse_count(options[OPTION_LIMIT], &listed) || listed > LISTED_MAX))
		return invocation_refuse(invocation, OPTION_LIMIT, "a number from 0 to %d",
					 LISTED_MAX);

	int status = target_open_input(invocation->operands[0], INPUT_EVENTLOG, invocation,
				       OPTION_FOR, &input);

	if (!status)
		status = check_input(&input, &(struct check_opts){listed});
	input_close(&input);
	return status;
}

const struct command check_command = {
	.name = "check",
	.summary = "find damage, unmatched spans and impossible events in a log",
	.synopsis = "TARGET [OPTIONS]",
	.details =
		"Lists each fault with its time and its offset in the file. A fault is a span with "
		"no start or no stop, or an event that breaks the rules of GHC's scheduler or "
		"garbage collector.\n\n"
		"The exit status is 0 if the log is healthy, 3 if it is cut short or damaged, and "
		"4 if it is complete but has faults.\n\n"
		"TARGET is a saved log, - for stdin, or a running process (a pid or name:PROG).\n",
	.examples = "  evtap check service.eventlog\n"
		    "  evtap check service.eventlog --start 'BEGIN ' --stop 'END '\n",
	.options[OPTION_LIMIT] =
		{"limit", "list up to N faults of each kind, and count the rest (default: 10)",
		 "N"},
	FOR_OPTION(OPTION_FOR),
	.required_operand = "TARGET",
	.max_operands = 1,
	.probes = true,
	.run = check_run,
};
