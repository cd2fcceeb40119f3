#include "live/recorder.h"

#include <errno.h>

#include "eventlog/run.h"

#define WAITING_MAX (8 << 20)
#define CLOCK_EVERY_NS NS_PER_S

static void add_described(struct recorder *recorder, int err, struct buffer *events)
{
	recorder->writer.out.failed |= err != 0;
	log_writer_add(&recorder->writer, &(struct event_batch){events->bytes, events->size}, 0);
	buffer_finish(events);
}

void recorder_init(struct recorder *recorder, struct analyzer *analyzer)
{
	struct buffer events = {0};

	*recorder = (struct recorder){.analyzer = analyzer, .floor_ns = analyzer_now_ns(analyzer)};
	log_writer_init(&recorder->writer, recorder->floor_ns);
	add_described(recorder, analyzer_write_checkpoint(analyzer, &events), &events);
}

void recorder_finish(struct recorder *recorder)
{
	log_writer_finish(&recorder->writer);
	*recorder = (struct recorder){0};
}

static void put_loss(struct recorder *recorder, uint64_t time_ns)
{
	log_writer_put(&recorder->writer, time_ns,
		       PAYLOAD(lost, LOSS_RECORDING, .events = recorder->dropped));
	recorder->dropped = 0;
}

/* How many traced events it holds, or says were lost. */
static uint64_t count_of(const struct event *event)
{
	struct run_reader reader = run_read(event);
	union run_event room;
	uint64_t count = 0;

	if (event->type == EVENT_LOST)
		return event_is_whole(event) ? as_lost(event).events : 0;
	if (event->type != EVENT_NATIVE_RUN)
		return event_is_traced(event->type);
	while (run_next(&reader, &room))
		count++;
	return count;
}

void recorder_feed(struct recorder *recorder, const struct event_batch *batch)
{
	if (!recorder_is_on(recorder))
		return;
	if (!recorder->dropping && !recorder->unbounded &&
	    recorder_waiting(recorder) > WAITING_MAX) {
		recorder->dropping = true;
		put_loss(recorder, recorder->writer.last_ns);
	}
	if (!recorder->dropping) {
		log_writer_add(&recorder->writer, batch, recorder->floor_ns);
		return;
	}
	event_batch_for_each (event, batch)
		recorder->dropped += count_of(event);
}

void recorder_advance(struct recorder *recorder)
{
	if (recorder_is_on(recorder))
		recorder->floor_ns = analyzer_now_ns(recorder->analyzer);
}

int recorder_take(struct recorder *recorder, bool last, struct buffer *bytes)
{
	struct log_writer *writer = &recorder->writer;
	struct buffer names = {0}, spare = *bytes;

	recorder_advance(recorder);
	if (recorder->dropping) {
		put_loss(recorder, recorder->floor_ns);
		add_described(recorder, analyzer_write_names(recorder->analyzer, &names), &names);
		recorder->dropping = false;
	}
	if (recorder->floor_ns > writer->last_ns + (last ? 0 : CLOCK_EVERY_NS))
		log_writer_put(writer, recorder->floor_ns, PAYLOAD(clock));
	(last ? log_writer_end : log_writer_flush)(writer);
	*bytes = writer->out;
	writer->out = spare;
	if (last)
		recorder_finish(recorder);
	return bytes->failed ? -ENOMEM : 0;
}
