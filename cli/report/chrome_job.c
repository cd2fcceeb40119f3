#include "cli/report/chrome_job.h"

#include <stdlib.h>

#include "base/parse.h"
#include "cli/report/files.h"
#include "cli/report/options.h"
#include "cli/target/recording.h"
#include "report/chrome/chrome.h"

struct chrome_job {
	struct input input;
	struct analyzer_opts opts;
	uint64_t granularity_ns;
	struct chrome_writer *writer;
	struct analyzer *analyzer;
};

static int feed(void *context, const struct event_batch *batch)
{
	struct chrome_job *job = context;
	int err = analyzer_feed(job->analyzer, batch);

	return err ? err : analyzer_is_done(job->analyzer) || chrome_writer_error(job->writer);
}

static int write_trace(FILE *out, void *context)
{
	struct chrome_job *job = context;
	int err = chrome_writer_create(out, job->granularity_ns, job->opts, &job->writer);

	if (err)
		return err;
	job->analyzer = chrome_writer_analyzer(job->writer);
	return input_read(&job->input, false, feed, job) ? -ECANCELED
							 : chrome_writer_end(job->writer);
}

static int read_options(const struct invocation *invocation, struct chrome_job *job)
{
	const char *granularity = invocation->options[OPTION_GRANULARITY];

	for (int i = 0; i < OPTION_CHROME; i++) {
		if (invocation->options[i] && i != OPTION_OUT &&
		    (i < OPTION_RANGE || i > OPTION_FOR))
			return complain_of_usage(invocation->command,
						 "--%s cannot be used with --chrome",
						 invocation->command->options[i].name);
	}
	if (granularity && parse_duration(granularity, &job->granularity_ns))
		return invocation_refuse(invocation, OPTION_GRANULARITY, "a time, such as 500us");
	return STATUS_DONE;
}

int chrome_job_run(const struct invocation *invocation)
{
	struct chrome_job job = {.opts.matching_only = true};
	struct snapshot *snapshot = NULL;
	struct range range = {0};
	int status = read_options(invocation, &job);

	if (!status)
		status = target_open_input(invocation->operands[0], INPUT_EVENTLOG, invocation,
					   OPTION_FOR, &job.input);
	if (!status)
		status = range_read(invocation, OPTION_RANGE, &job.input, &range);
	job.opts.from_ns = range.from_ns;
	job.opts.to_ns = range.to_ns;
	if (!status)
		status = output_write(invocation->options[OPTION_OUT], &job.input, ".trace.json",
				      write_trace, &job);
	if (!status)
		status = analyzer_snapshot(job.analyzer, SCOPE_TOTALS, &snapshot)
				 ? complain("out of memory")
				 : input_judge(job.input.name, snapshot);
	free(snapshot);
	chrome_writer_destroy(job.writer);
	input_close(&job.input);
	return status;
}
