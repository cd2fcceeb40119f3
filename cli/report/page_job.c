#include "cli/report/page_job.h"

#include <errno.h>
#include <string.h>

#include "cli/report/files.h"
#include "cli/report/options.h"
#include "cli/report/page_options.h"
#include "cli/target/recording.h"
#include "cli/text_filter.h"
#include "collector/log/flushes.h"

static int feed(void *page, const struct event_batch *batch)
{
	int err = page_feed(page, batch);

	return err ? err : page_is_done(page);
}

/* A failure of the page's own file shows only when that is closed. */
static int explain_spool_error(int err)
{
	if (err && err != -ENOMEM)
		complain("cannot keep the samples in a temporary file; set TMPDIR to another "
			 "folder");
	return err;
}

static int write_page(FILE *out, void *page)
{
	return explain_spool_error(page_write(page, out));
}

static int write_heap(FILE *out, void *page)
{
	return explain_spool_error(page_write_heap(page, out));
}

static int read_range(const struct invocation *invocation, int range_option,
		      const struct input *input, struct page_opts *opts)
{
	struct input_survey survey = {0};
	struct range range = {0};
	int status = range_read(invocation, range_option, input, &range);

	if (!status)
		status = input_read_slow(&opts->slow_ns);
	if (!status)
		status = input_survey(input, &survey);
	opts->from_ns = range.from_ns;
	opts->to_ns = range.to_ns;
	opts->first_ns = max_u64(survey.first_ns, range.from_ns);
	opts->last_ns = min_u64(survey.last_ns, range.to_ns ? range.to_ns : TIME_NEVER);
	/* An .hp file has no flushes. Any other failure is reported when the log is read. */
	if (!status)
		log_flushes_read(input->fd, &opts->flushes);
	return status;
}

int page_job_measure(const struct invocation *invocation, int range_option,
		     const struct input *input, struct page_opts *opts, struct page **page,
		     const struct snapshot **snapshot)
{
	int status = read_range(invocation, range_option, input, opts);
	int err = status ? 0 : page_create(opts, page);

	if (!err && !status)
		status = input_read(input, false, feed, *page);
	if (!err && !status)
		status = text_filter_judge(opts->traces.included)
				 ?: text_filter_judge(opts->traces.excluded);
	if (!err && !status)
		err = page_end(*page, snapshot);
	return err ? complain("cannot make a page of %s: %s", input->name, strerror(-err)) : status;
}

static int make_page(const struct invocation *invocation, const struct input *input,
		     struct page_opts *opts)
{
	const struct snapshot *snapshot = NULL;
	bool json = invocation->options[OPTION_JSON];
	struct page *page = NULL;
	int status = page_job_measure(invocation, OPTION_RANGE, input, opts, &page, &snapshot);

	if (!status)
		status = output_write(invocation->options[OPTION_OUT], input,
				      json ? ".json" : ".html", json ? write_heap : write_page,
				      page);
	if (!status)
		status = input_judge(input->name, snapshot);
	page_destroy(page);
	return status;
}

int page_job_run(const struct invocation *invocation)
{
	struct page_opts opts = {
		.source = invocation->operands[0],
	};
	struct input input = {0};
	int status = page_options_read(invocation, &opts);

	if (!status)
		status = target_open_input(opts.source, INPUT_EVENTS, invocation, OPTION_FOR,
					   &input);
	opts.is_heap_profile = input.kind == INPUT_HEAP_PROFILE;
	if (opts.heap.bands || opts.heap.order)
		opts.first_view = "heap";
	if (!status)
		status = make_page(invocation, &input, &opts);
	input_close(&input);
	buffer_finish(&opts.flushes);
	page_options_finish(&opts);
	return status;
}
