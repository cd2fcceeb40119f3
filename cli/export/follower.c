#include "cli/export/follower.h"

#include <stdlib.h>

#include "base/file.h"
#include "base/units.h"
#include "cli/target/recording.h"
#include "collector/merge.h"
#include "collector/wire/log.h"

/* A live target sends a recording. Each reply holds all its events up to some time. */
struct live_reader {
	struct recording_opts recording;
	const struct follower *follower;
	struct traces *traces;
	struct merge *merge;
	struct wire_log wire;
	struct event_batch batch;
	bool has_begun, has_told_loss;
	uint64_t whole_since_ns; /* at the first reply */
};

static int complain_of(const struct follower *follower, int err)
{
	const char *name = follower->member->target->name;

	if (err != -ECANCELED)
		return complain("cannot export %s: %s", name, strerror(-err));
	complain("the rest of %s is not exported", name);
	return STATUS_PARTIAL;
}

static int feed_reply(struct live_reader *reader, struct buffer *bytes)
{
	struct buffer *unread = &reader->wire.unread;

	if (unread->size) {
		buffer_append(unread, bytes->bytes, bytes->size);
	} else {
		buffer_finish(unread);
		*unread = *bytes;
		*bytes = (struct buffer){0};
	}

	int err = unread->failed ? -ENOMEM : wire_log_take(&reader->wire);

	buffer_trim(unread, 0);
	while (!err && merge_next(reader->merge, TIME_NEVER, &reader->batch))
		err = analyzer_feed(traces_analyzer(reader->traces), &reader->batch);
	return err ?: wire_log_tidy(&reader->wire) ?: traces_flush(reader->traces);
}

static int take_reply(struct recording_opts *recording, struct buffer *bytes)
{
	struct live_reader *reader = container_of(recording, struct live_reader, recording);
	const char *name = reader->follower->member->target->name;

	if (!bytes->size)
		return STATUS_DONE;

	const int err = feed_reply(reader, bytes);
	const uint64_t whole_since_ns =
		analyzer_run(traces_analyzer(reader->traces)).whole_since_ns;

	if (!reader->has_begun) {
		complain("exporting %s", name);
		reader->has_begun = true;
		reader->whole_since_ns = whole_since_ns;
	} else if (whole_since_ns > reader->whole_since_ns && !reader->has_told_loss) {
		complain("%s has lost events, so some spans are missing", name);
		reader->has_told_loss = true;
	}
	return err ? complain_of(reader->follower, err) : STATUS_DONE;
}

static int read_live(const struct follower *follower, struct traces *traces)
{
	struct target *target = follower->member->target;
	struct live_reader reader = {
		{target->name, -1, .stop = follower->stop, .take = take_reply},
		follower,
		traces,
		.wire.foreign_clock = true,
	};
	int err = merge_create(&reader.merge) ?: event_batch_init(&reader.batch, false);

	err = err ?: wire_log_init(&reader.wire, reader.merge, 0);

	const int status =
		err ? complain_of(follower, err) : target_record(target, &reader.recording);

	wire_log_finish(&reader.wire);
	event_batch_finish(&reader.batch);
	merge_destroy(reader.merge);
	return status;
}

struct saved_reader {
	const struct follower *follower;
	struct traces *traces;
	int err;
};

static int take_batch(void *context, const struct event_batch *batch)
{
	struct saved_reader *reader = context;

	reader->err = *reader->follower->stop
			      ? -ECANCELED
			      : analyzer_feed(traces_analyzer(reader->traces), batch)
					?: traces_flush(reader->traces);
	return reader->err != 0;
}

static int read_saved(const struct follower *follower, struct traces *traces)
{
	struct saved_reader reader = {follower, traces};
	const int status = input_read(follower->member->target->input, false, take_batch, &reader);

	return status ?: reader.err ? complain_of(follower, reader.err) : STATUS_DONE;
}

/* A log with no wall clock ends when its file was last written. Returns an exit status. */
static int place_in_time(const struct input *input, uint64_t *unix_ns_at_zero)
{
	struct input_survey survey;
	struct stat status;

	if (input_survey(input, &survey))
		return STATUS_FAILED;
	if (survey.unix_ns_at_zero != FIGURE_NONE) {
		*unix_ns_at_zero = survey.unix_ns_at_zero;
		return STATUS_DONE;
	}

	const uint64_t end_ns = input_is_at(input, input->name) && !stat(input->name, &status)
					? file_changed_ns(&status)
					: clock_read_ns(CLOCK_REALTIME);

	*unix_ns_at_zero = end_ns - survey.last_ns;
	complain("%s has no wall-clock time, so evtap assumes that it ends when the file was last "
		 "written, at %s UTC",
		 input->name, units_utc(end_ns, 0).text);
	return STATUS_DONE;
}

/* Says what the events lacked. Returns an exit status. */
static int judge(const struct follower *follower, struct traces *traces)
{
	const struct target *target = follower->member->target;
	struct snapshot *snapshot = NULL;
	const int err = analyzer_snapshot(traces_analyzer(traces), SCOPE_TOTALS, &snapshot);
	const int status = err ? complain_of(follower, err) : input_judge(target->name, snapshot);

	if (!err && snapshot->lost_events)
		complain("%s lost %s events, so some spans are missing", target->name,
			 units_exact(snapshot->lost_events).text);
	free(snapshot);
	return status;
}

static int export_target(struct follower *follower)
{
	const struct target *target = follower->member->target;
	struct traces *traces = NULL;

	follower->opts.is_saved = target->input;
	follower->opts.is_local = target->pid;
	if (target->input && place_in_time(target->input, &follower->opts.unix_ns_at_zero))
		return STATUS_FAILED;

	int err = traces_create(&follower->opts, &traces);
	int status = err ? STATUS_DONE : (target->input ? read_saved : read_live)(follower, traces);

	/* In a log that was not read to its end, a span that is open says nothing. */
	if (!err && !(target->input && status))
		err = traces_end(traces);
	status = status ?: err ? complain_of(follower, err) : judge(follower, traces);
	traces_destroy(traces);
	return status;
}

static void follow(void *context)
{
	struct follower *follower = context;

	follower->status = export_target(follower);
	follower->has_ended = true;
	bell_ring(follower->on_end);
}

int follower_start(struct follower *follower)
{
	const int err = thread_start(&follower->thread, "evtap-export", follow, follower);

	return err ? complain("cannot start a thread: %s", strerror(-err)) : STATUS_DONE;
}
