#include "live/capture.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "analyzer/analyzer.h"
#include "base/error.h"

void capture_annotate(const struct capture *capture, struct snapshot *snapshot)
{
	uint64_t now_ns = analyzer_now_ns(capture->analyzer);

	snapshot->flight_bytes = capture->flight.size_bytes;
	snapshot->flight_ns = now_ns - min_u64(flight_since_ns(&capture->flight), now_ns);
	snapshot->offenders_reported = analyzer_offenders_reported(capture->analyzer);
	snapshot->offenders_skipped = analyzer_offenders_skipped(capture->analyzer);
}

/* The result is empty if the flight recorder has no event in that interval. */
static struct replay take_events(struct capture *capture, uint64_t from_ns, uint64_t to_ns)
{
	/* Cutting at `from_ns` needs a second analyzer, which a crowded one leaves no room for. */
	struct replay events = {.from_ns = analyzer_is_crowded(capture->analyzer) ? 0 : from_ns,
				.to_ns = to_ns};
	int err = flight_since_ns(&capture->flight) < to_ns
			  ? flight_clip(&capture->flight, from_ns, &events.clip)
			  : 0;

	if (err && !capture->said_busy) {
		capture->say("some snapshots have no eventlog: %s",
			     err == -EBUSY ? "earlier ones are still being written"
					   : errno_text(-err));
		capture->said_busy = true;
	}
	return events;
}

static void submit(struct capture *capture, struct snapshot *snapshot, struct replay events,
		   enum snapshot_cause cause)
{
	capture_annotate(capture, snapshot);
	writer_submit(capture->writer, &(struct writer_job){snapshot, events, cause});
}

static bool has_room(void *context)
{
	return writer_admit(((struct capture *)context)->writer, CAUSE_ROUTINE);
}

/* A span's stop is at the last instant of its snapshot. */
static void take_routine(void *capture, struct snapshot *snapshot)
{
	uint64_t to_ns = snapshot->end_ns + (*snapshot_text(snapshot, snapshot->subject) != 0);

	submit(capture, snapshot, take_events(capture, snapshot->start_ns, to_ns), CAUSE_ROUTINE);
}

struct snapshot_taker capture_taker(struct capture *capture)
{
	return (struct snapshot_taker){capture, has_room, take_routine};
}

static bool is_taken(const struct capture *capture, int err)
{
	if (err)
		capture->say("cannot take a snapshot: %s", errno_text(-err));
	return !err;
}

void capture_history(struct capture *capture, unsigned copies)
{
	struct snapshot *snapshot;

	if (!is_taken(capture, analyzer_snapshot(capture->analyzer, SCOPE_HISTORY, &snapshot)))
		return;
	while (--copies) {
		struct snapshot *copy =
			writer_admit(capture->writer, CAUSE_ASKED) ? malloc(snapshot->size) : NULL;

		if (copy)
			submit(capture, memcpy(copy, snapshot, snapshot->size),
			       take_events(capture, 0, snapshot->end_ns + 1), CAUSE_ASKED);
	}
	submit(capture, snapshot, take_events(capture, 0, snapshot->end_ns + 1), CAUSE_ASKED);
}

void capture_end(struct capture *capture, const char *crash)
{
	char idle[IDLE_TRIGGER_TEXT_MAX];
	struct snapshot *snapshot;

	for (size_t cursor = 0; analyzer_next_idle_trigger(capture->analyzer, &cursor, idle);)
		capture->say("%s", idle);
	if (!is_taken(capture, analyzer_snapshot(capture->analyzer, SCOPE_HISTORY, &snapshot)))
		return;
	capture_annotate(capture, snapshot);
	writer_submit(capture->writer,
		      &(struct writer_job){snapshot, take_events(capture, 0, snapshot->end_ns + 1),
					   crash ? CAUSE_CRASH : CAUSE_EXIT, crash});
}

static void capture_offence(struct capture *capture, struct snapshot *offence)
{
	struct replay events = take_events(capture, offence->start_ns, offence->end_ns);
	struct snapshot *history;

	if (replay_has_events(&events) && events.clip.start_ns <= offence->offender.start_ns &&
	    !analyzer_is_crowded(capture->analyzer)) {
		submit(capture, offence, events, CAUSE_TRIGGER);
		return;
	}
	offence->offender.from_history = true;
	if (is_taken(capture, analyzer_snapshot_offence(capture->analyzer, offence, &history)))
		submit(capture, history, events, CAUSE_TRIGGER);
	else
		replay_finish(&events);
	free(offence);
}

/* An offender that starts before this time is written now, before its events are overwritten. */
static uint64_t hurry_ns(const struct capture *capture)
{
	uint64_t since_ns = flight_since_ns(&capture->flight);

	if (since_ns == TIME_NEVER || !capture->flight.has_wrapped)
		return 0;
	return since_ns + (analyzer_now_ns(capture->analyzer) - since_ns) / 3;
}

static void capture_offences(struct capture *capture, bool last)
{
	struct snapshot *offence;

	while (capture->has_triggers &&
	       (offence = analyzer_take_offence(capture->analyzer,
						last ? TIME_NEVER : hurry_ns(capture))))
		capture_offence(capture, offence);
}

void capture_last_offences(struct capture *capture)
{
	capture_offences(capture, true);

	uint64_t skipped = analyzer_offenders_skipped(capture->analyzer);

	if (skipped)
		capture->say("a trigger's limit was passed %" PRIu64 " time%s with no snapshot",
			     skipped, skipped == 1 ? "" : "s");
}

int capture_feed(struct capture *capture, const struct event_batch *batch)
{
	/* A foreign clock's time, and so the first checkpoint's, starts with its first event. */
	if (!capture->has_time && batch->size) {
		struct event clock[1 + EVENT_OVERREAD / sizeof(struct event)] = {
			{((const struct event *)(void *)batch->bytes)->time_ns, EVENT_CLOCK,
			 CAP_NONE}};

		analyzer_feed(capture->analyzer,
			      &(struct event_batch){(uint8_t *)clock, sizeof(*clock)});
		capture->has_time = true;
	}
	flight_feed(&capture->flight, batch);

	int err = analyzer_feed(capture->analyzer, batch);

	capture_offences(capture, false);
	return err;
}

int capture_advance(struct capture *capture, uint64_t time_ns)
{
	int err = analyzer_advance(capture->analyzer, time_ns);

	capture->has_time = true;
	flight_feed(&capture->flight, &(struct event_batch){0});
	capture_offences(capture, false);
	return err;
}

void capture_size_flight(struct capture *capture, const struct settings *settings)
{
	const uint64_t share = settings->flight_bytes / max_u64(capture->flight_divisor, 1);

	flight_resize(&capture->flight, share ? max_u64(share, FLIGHT_BYTES_LEAST) : 0);
}

int capture_retune(struct capture *capture, const struct settings *settings)
{
	const struct analyzer_opts analysis = {
		.history_ns = settings->history_ns,
		.bucket_ns = settings->bucket_ns,
		.every_ns = settings->every_ns,
		.slow_ns = settings->slow_ns,
		.window = *settings->window ? settings->window : NULL,
	};
	int err = analyzer_retune(capture->analyzer, &analysis);

	capture_size_flight(capture, settings);
	capture->has_triggers = settings->triggers.count;
	return err ? err : analyzer_set_triggers(capture->analyzer, &settings->triggers);
}
