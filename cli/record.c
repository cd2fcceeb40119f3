#include <string.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/report/files.h"
#include "cli/target/recording.h"
#include "cli/target/stream.h"
#include "live/record_file.h"

enum {
	OPTION_OUT,
	OPTION_FOR,
	OPTION_RANGE,
};

static atomic_bool interrupted;

static void on_interrupt(int number UNUSED)
{
	interrupted = true;
}

static int record_run(const struct invocation *invocation)
{
	const char *path = invocation->options[OPTION_OUT];
	struct recording_opts opts = {.name = path, .fd = -1, .stop = &interrupted};
	struct target *target = NULL;

	if (!path)
		return complain_of_usage(invocation->command,
					 "record needs -o FILE, or -o - for stdout");
	if (!strcmp(path, "-")) {
		if (isatty(STDOUT_FILENO))
			return complain("stdout is a terminal: pipe the recording somewhere, or "
					"name a file");
		opts.name = "stdout";
		opts.fd = dup(STDOUT_FILENO);
	}

	int status = output_check_name(path)
			     ?: invocation_duration(invocation, OPTION_FOR, &opts.length_ns);

	if (opts.length_ns)
		target_plan_streams(opts.length_ns);
	if (!status)
		status = target_open(invocation->operands[0], &target);
	if (!status)
		status = target_read_range(target, invocation, OPTION_RANGE);
	if (!status) {
		if (target->kind->live)
			catch_interruptions(on_interrupt);
		status = target_record(target, &opts);
	}
	if (opts.fd >= 0 && close(opts.fd) && !status)
		status = complain("cannot write %s: %s", opts.name, strerror(errno));
	target_destroy(target);
	return status;
}

const struct command record_command = {
	.name = "record",
	.summary = "save the events of a process to a file, or cut out part of a log",
	.synopsis = "TARGET -o FILE [OPTIONS]",
	.details = "Records until the target ends, the time of --for has passed, or you press "
		   "Ctrl-C. You can start at any time: the file includes the names and spans that "
		   "are already in use. It is an eventlog, which evtap, ghc-events and ThreadScope "
		   "can open.\n\n" TARGET_HELP,
	.examples = "  evtap record name:service -o incident.eventlog --for 30s\n"
		    "  evtap record 4242 -o - | ghc-events inc /dev/stdin\n"
		    "  evtap record big.eventlog --from 14:03:20 --to 14:03:25 -o small.eventlog\n",
	.options[OPTION_OUT] = {"out",
				"write to FILE, or to stdout for -; a name that ends in .zst, .gz "
				"or .xz is compressed, and an existing file is renamed to FILE.old",
				"FILE", 'o'},
	.options[OPTION_FOR] = {"for", "record a running process for TIME from now, then stop",
				"TIME"},
	RANGE_OPTIONS(OPTION_RANGE),
	.required_operand = "TARGET",
	.max_operands = 1,
	.reveals = true,
	.probes = true,
	.run = record_run,
};
