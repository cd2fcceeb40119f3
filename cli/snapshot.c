#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "cli/command.h"
#include "cli/report/page_job.h"
#include "cli/save.h"
#include "cli/target/merged.h"
#include "cli/target/stream.h"

enum {
	OPTION_OUT,
	OPTION_CHILDREN,
	OPTION_HTML,
	OPTION_FOR,
	OPTION_RANGE,
};

/* Makes the page from the target's log, or else from the eventlog that was just saved. */
static int add_page(const struct invocation *invocation, const struct target *target,
		    const struct snapshot *snapshot, struct snapshot_paths *paths)
{
	struct page_opts opts = {
		.source = target->input ? invocation->operands[0] : paths->events,
		.program = snapshot_text(snapshot, snapshot->program),
	};
	const struct snapshot *figures;
	struct input saved = {0};
	struct page *page = NULL;

	if (!target->input && !*paths->events)
		return complain("the snapshot has no web page: --html needs a saved log, or a "
				"single process with its flight recorder on");

	int status =
		target->input ? STATUS_DONE : input_open(paths->events, INPUT_EVENTLOG, &saved);
	if (!status)
		status = page_job_measure(invocation, OPTION_RANGE,
					  target->input ? target->input : &saved, &opts, &page,
					  &figures);

	int err = status ? 0 : save_page(invocation->options[OPTION_OUT], page, paths);
	if (err)
		status = complain("cannot write %s: %s", paths->page, strerror(-err));
	if (!status)
		puts(paths->page);
	page_destroy(page);
	input_close(&saved);
	return status;
}

static int save_and_name(const struct invocation *invocation, struct target *target,
			 const struct snapshot *snapshot)
{
	const char *folder = invocation->options[OPTION_OUT];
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
	if (events_err || paths.files.events_err)
		complain("the snapshot has no eventlog: %s",
			 strerror(events_err ? -events_err : -paths.files.events_err));

	int status = invocation->options[OPTION_HTML]
			     ? add_page(invocation, target, snapshot, &paths)
			     : STATUS_DONE;
	return status ? status : finish_output(0);
}

static int snapshot_run(const struct invocation *invocation)
{
	struct snapshot *snapshot = NULL;
	struct target *target = NULL;
	uint64_t length_ns = 0;

	int status = invocation_duration(invocation, OPTION_FOR, &length_ns);
	target_plan_streams(length_ns);
	if (!status)
		status = target_open_operands(invocation, OPTION_CHILDREN, &target);
	if (!status)
		status = target_read_range(target, invocation, OPTION_RANGE);
	if (!status)
		status = target_measure(target, SCOPE_HISTORY, length_ns, &snapshot);
	if (!status)
		status = save_and_name(invocation, target, snapshot);
	if (!status)
		status = target_judge(target, snapshot);
	free(snapshot);
	target_destroy(target);
	return status;
}

const struct command snapshot_command = {
	.name = "snapshot",
	.summary = "save the recent past of a process as a picture, totals and a log",
	.synopsis = "TARGET... [OPTIONS]",
	.details = "Writes a picture, PROG.PID.K.timed.svg, and the totals, PROG.PID.K.totals.txt, "
		   "and prints their names. K counts up, so no file is overwritten. They cover the "
		   "history of a process (by default the last 60s), or the whole of a saved log. "
		   "For a single process, PROG.PID.K.eventlog also has the most recent events, "
		   "from its flight recorder. The files belong to you, and the process gets no "
		   "signal.\n\n" TARGET_HELP,
	.examples = "  evtap snapshot name:service --html\n"
		    "  xdg-open \"$(evtap snapshot 4242 -o /tmp/pictures | head -1)\"\n",
	.options[OPTION_OUT] = {"out", "write the files in DIR (default: the current folder)",
				"DIR", 'o'},
	.options[OPTION_CHILDREN] = CHILDREN_OPTION,
	.options[OPTION_HTML] = {"html", "also write a web page, PROG.PID.K.html"},
	.options[OPTION_FOR] = {"for", FOR_HELP, "TIME"},
	RANGE_OPTIONS(OPTION_RANGE),
	.required_operand = "TARGET",
	.max_operands = INT_MAX,
	.reveals = true,
	.probes = true,
	.names_code = true,
	.run = snapshot_run,
};
