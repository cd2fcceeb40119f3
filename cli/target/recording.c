#include "cli/target/recording.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/scratch.h"
#include "cli/compression/codec.h"
#include "cli/prefix_options.h"
#include "cli/probe_options.h"
#include "cli/target/local.h"
#include "cli/target/stream.h"
#include "eventlog/run.h"
#include "live/old_recordings.h"
#include "live/record_file.h"
#include "live/socket/client.h"
#include "report/text/describe.h"

static int open_output(struct recording_opts *opts)
{
	const enum compression compression = compression_of_path(opts->name);

	opts->fd = record_file_open(opts->name, target_local_say);
	if (opts->fd < 0)
		return opts->fd;
	return compression && !(opts->compressed = codec_compress(opts->fd, compression)) ? -errno
											  : 0;
}

static int write_bytes(struct recording_opts *opts, struct buffer *bytes)
{
	int err = opts->fd < 0 ? open_output(opts) : 0;

	if (!err && !opts->compressed)
		err = file_write_all(opts->fd, bytes->bytes, bytes->size);
	else if (!err && bytes->size && !fwrite(bytes->bytes, bytes->size, 1, opts->compressed))
		err = -errno;

	bytes->size = 0;
	return err ? complain("cannot write %s: %s", opts->name, strerror(-err)) : STATUS_DONE;
}

static int record_live(struct target *target, struct recording_opts *opts)
{
	struct request request = {opts->past ? REQUEST_PAST_EVENTS : REQUEST_EVENTS,
				  opts->length_ns};
	bool begun = false;

	if (!target->client)
		return complain("a recording needs exactly one process, and %s matches several or "
				"none; give a pid",
				target->name);
	for (int more = 1; more;) {
		struct buffer bytes = {0};

		if (opts->stop && *opts->stop)
			request = (struct request){REQUEST_EVENTS, EVENTS_END_NOW};
		more = client_events(target->client, request, &bytes);
		if (more == -ETIMEDOUT && request.argument != EVENTS_END_NOW)
			continue;
		if (more == -ENOTSUP)
			return complain("%s keeps no past events, because its flight recorder is "
					"off; give --for TIME to use the next events",
					target->name);
		if (more == -ENODATA)
			return complain("the flight recorder of %s is too small for its threads "
					"and open spans; give --for TIME, or raise its size with "
					"'evtap set PID flight=SIZE'",
					target->name);
		if (more < 0 && !begun)
			return target->kind->explain(target, more);
		if (more < 0) {
			complain("%s %s: the recording is cut short, and has only the events "
				 "before that",
				 target->name,
				 more == -ESRCH ? "ended abruptly" : "does not answer");
			return STATUS_PARTIAL;
		}
		begun = true;

		int status = (opts->take ?: write_bytes)(opts, &bytes);

		buffer_finish(&bytes);
		if (status)
			return status;
	}
	return STATUS_DONE;
}

/* A saved log goes through an analyzer, which knows what is open where the stretch starts. */
struct excerpt {
	struct recording_opts *opts;
	struct range range;
	struct analyzer *analyzer;
	struct recorder recorder;
	struct buffer bytes, expanded;
	int status;
};

/* Takes the events before `time_ns` off the front of the batch. */
static struct event_batch take_before(struct event_batch *batch, uint64_t time_ns)
{
	struct event_batch front = *batch;

	event_batch_for_each (event, batch) {
		if (event->time_ns >= time_ns) {
			front.size = (const uint8_t *)event - batch->bytes;
			break;
		}
	}
	batch->bytes += front.size;
	batch->size -= front.size;
	return front;
}

/* Whether some run has entries both before `time_ns` and from then on. */
static bool cuts_a_run(const struct event_batch *batch, uint64_t time_ns)
{
	event_batch_for_each (event, batch) {
		if (event->time_ns >= time_ns || event_end_ns(event) >= time_ns)
			return event->time_ns < time_ns;
	}
	return false;
}

static int write_excerpt(struct excerpt *excerpt, bool last)
{
	int err = recorder_take(&excerpt->recorder, last, &excerpt->bytes);

	if (!err)
		excerpt->status = write_bytes(excerpt->opts, &excerpt->bytes);
	return err ? err : excerpt->status;
}

static int take_batch(void *context, const struct event_batch *whole)
{
	struct excerpt *excerpt = context;
	struct event_batch rest =
		cuts_a_run(whole, excerpt->range.from_ns) || cuts_a_run(whole, excerpt->range.to_ns)
			? event_batch_expand(whole, &excerpt->expanded)
			: *whole;
	struct event_batch before = take_before(&rest, excerpt->range.from_ns);
	int err = excerpt->expanded.failed ? -ENOMEM : analyzer_feed(excerpt->analyzer, &before);

	if (err || !rest.size)
		return err;
	if (!recorder_is_on(&excerpt->recorder)) {
		uint64_t first_ns = ((const struct event *)(void *)rest.bytes)->time_ns;
		bool late = analyzer_now_ns(excerpt->analyzer);

		analyzer_advance(excerpt->analyzer, late ? excerpt->range.from_ns : first_ns);
		recorder_init(&excerpt->recorder, excerpt->analyzer);
	}

	struct event_batch inside =
		take_before(&rest, excerpt->range.to_ns ? excerpt->range.to_ns : TIME_NEVER);

	err = analyzer_feed(excerpt->analyzer, &inside);
	recorder_feed(&excerpt->recorder, &inside);
	if (!err && rest.size)
		err = analyzer_advance(excerpt->analyzer, excerpt->range.to_ns);
	if (!err && recorder_waiting(&excerpt->recorder) > RECORDER_PORTION)
		err = write_excerpt(excerpt, false);
	return err ? err : rest.size != 0;
}

static int record_log(struct target *target, struct recording_opts *opts)
{
	struct excerpt excerpt = {.opts = opts, .range = target->range};
	struct snapshot *snapshot = NULL;

	if (opts->length_ns)
		return complain_of_usage(
			NULL, "--for needs a running process, and %s is a saved log", target->name);
	if (opts->fd < 0 && input_is_at(target->input, opts->name))
		return complain("%s is the log that is being read: write to another file",
				opts->name);
	if (opts->fd < 0 && !access(opts->name, F_OK) &&
	    input_is_at(target->input, phrase("%s" RECORD_OLD_SUFFIX, opts->name).text))
		return complain("%s would be renamed over the log that is being read; write to "
				"another file",
				opts->name);

	int err = analyzer_create(&(struct analyzer_opts){0}, &excerpt.analyzer);
	int status = err ? STATUS_DONE : input_read(target->input, false, take_batch, &excerpt);

	if (!err && !status && !excerpt.status) {
		if (!recorder_is_on(&excerpt.recorder))
			recorder_init(&excerpt.recorder, excerpt.analyzer);
		err = write_excerpt(&excerpt, true);
	}
	status = status ? status : excerpt.status;
	if (!err && !status)
		err = analyzer_snapshot(excerpt.analyzer, SCOPE_TOTALS, &snapshot);
	if (!status)
		status = err ? complain("out of memory") : input_judge(target->name, snapshot);
	free(snapshot);
	buffer_finish(&excerpt.bytes);
	buffer_finish(&excerpt.expanded);
	recorder_finish(&excerpt.recorder);
	analyzer_destroy(excerpt.analyzer);
	return status;
}

int target_record(struct target *target, struct recording_opts *opts)
{
	int status = target->input ? record_log(target, opts) : record_live(target, opts);

	if (opts->compressed && fclose(opts->compressed) && status != STATUS_FAILED)
		status = complain("cannot write %s: %s", opts->name, strerror(errno));
	opts->compressed = NULL;
	return status;
}

int target_open_input(const char *text, unsigned kinds, const struct invocation *invocation,
		      int for_option, struct input *input)
{
	uint64_t length_ns = 0;
	int status = invocation_duration(invocation, for_option, &length_ns);

	if (status)
		return status;
	target_plan_streams(length_ns);
	prefix_options_plan_own_analysis();

	bool is_stream = target_is_stream(text), is_saved = !is_stream && target_is_path(text);

	if (is_saved && length_ns)
		return complain_of_usage(
			NULL, "--for needs a running process, and %s is a saved log", text);
	if (is_saved)
		return input_open(text, kinds, input);

	struct recording_opts opts = {"a temporary file", scratch_open(), length_ns,
				      !length_ns && !is_stream && !probes_are_wanted()};
	struct target *target = NULL;

	status = opts.fd < 0 ? complain("cannot make a temporary file: %s", strerror(-opts.fd))
			     : target_open(text, &target);

	if (target)
		status = target_record(target, &opts);
	target_destroy(target);
	*input = (struct input){text, opts.fd, opts.fd < 0 ? 0 : lseek(opts.fd, 0, SEEK_CUR),
				INPUT_EVENTLOG};
	if (status == STATUS_DONE || status == STATUS_PARTIAL)
		return STATUS_DONE;
	input_close(input);
	return status;
}
