#include "live/suspension.h"

#include <errno.h>

#include "eventlog/run.h"

static int pass_on(struct suspension *suspension, const struct collector_sink *sink)
{
	struct buffer *kept = &suspension->kept;
	struct event_batch batch = {buffer_reserve(kept, EVENT_OVERREAD) ? kept->bytes : NULL,
				    kept->size};

	kept->size = 0;
	return kept->failed ? -ENOMEM : sink->feed(sink->context, &batch);
}

static int tell(struct suspension *suspension, const struct collector_sink *sink, uint64_t time_ns,
		enum loss_cause cause)
{
	event_add(&suspension->kept, time_ns, CAP_NONE, PAYLOAD(lost, cause));
	return pass_on(suspension, sink);
}

int suspension_begin(struct suspension *suspension, const struct collector_sink *sink,
		     uint64_t sink_ns)
{
	suspension->until_ns = TIME_NEVER;
	return tell(suspension, sink, sink_ns, LOSS_PAUSED);
}

/* A start from before the pause may still be on its way, and its stop was never recorded. */
int suspension_end(struct suspension *suspension, const struct collector_sink *sink,
		   uint64_t sink_ns, const struct collector *collector)
{
	suspension->until_ns = collector ? collector_now_ns(collector) : 0;
	return tell(suspension, sink, sink_ns, LOSS_RESUMED);
}

static bool is_needed_later(const struct event *event)
{
	switch (event->type) {
	case EVENT_STOP_THREAD:
		return as_stop_thread(event).status == STOP_FINISHED;
	case EVENT_THREAD_LABEL:
	case EVENT_CAP_CREATE:
	case EVENT_CAP_DISABLE:
	case EVENT_CAP_ENABLE:
	case EVENT_RTS_IDENTIFIER:
	case EVENT_RTS_SETUP:
	case EVENT_HEAP_INFO:
	case EVENT_PROGRAM_ARGS:
	case EVENT_PROCESS_ID:
	case EVENT_WALL_CLOCK:
	case EVENT_RESIDENT:
	case EVENT_CODE_OBJECT:
	case EVENT_FUNCTION:
	case EVENT_HEAP_PROFILE_BEGIN ... EVENT_HEAP_BIO_SAMPLE_BEGIN: /* no census is left half */
		return true;
	default:
		return event->type >= EVENT_FORMAT_VERSION && event->type < EVENT_CLOCK;
	}
}

int suspension_feed(struct suspension *suspension, const struct collector_sink *sink,
		    const struct event_batch *batch)
{
	if (((const struct event *)(void *)batch->bytes)->time_ns >= suspension->until_ns)
		return sink->feed(sink->context, batch);

	struct buffer room = {0};
	const struct event_batch singles = event_batch_expand(batch, &room);

	event_batch_for_each (event, &singles) {
		if (event->time_ns >= suspension->until_ns || is_needed_later(event))
			buffer_append(&suspension->kept, event, event_stride(event->size));
	}
	suspension->kept.failed |= room.failed;
	buffer_finish(&room);
	return pass_on(suspension, sink);
}

void suspension_finish(struct suspension *suspension)
{
	buffer_finish(&suspension->kept);
}
