#include "collector/collector.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/clock.h"
#include "collector/read_ahead.h"
#include "collector/samples/frames.h"

#define LONGEST_POLL_DELAY_NS NS_PER_S
#define SPRINT_AFTER_POLLS 4 /* in a row that left more: one or two may be a passing burst */
#define SPRINT_NS (100 * NS_PER_MS)

struct collector {
	MAILBOX(struct source) new_sources; /* the collector sleeps on its bell */
	uint64_t origin_ns;
	bool foreign_clock;

	struct cds_list_head sources;
	struct merge *merge;
	struct event_batch batch;
	uint64_t polled_ns, watermark_ns, drained_ns, next_poll_ns;
	unsigned polls_behind;
	uint64_t stopped_ns; /* the clock goes no further */
	bool exhausted, ended, fed;
	struct source_tuning tuning;
	struct code_library code; /* if no source has one */
};

int collector_create(uint64_t origin_ns, bool foreign_clock, struct collector **out)
{
	struct collector *collector = calloc(1, sizeof(*collector));

	if (!collector)
		return -ENOMEM;
	CDS_INIT_LIST_HEAD(&collector->sources);
	collector->origin_ns = origin_ns;
	collector->stopped_ns = TIME_NEVER;
	collector->foreign_clock = foreign_clock;
	if (merge_create(&collector->merge) || event_batch_init(&collector->batch, false)) {
		collector_destroy(collector);
		return -ENOMEM;
	}
	*out = collector;
	return 0;
}

static void take_new_sources(struct collector *collector)
{
	for (struct source *source; (source = mailbox_take(&collector->new_sources));) {
		cds_list_add_tail(&source->in_collector, &collector->sources);
		if (source->retune)
			source->retune(source, collector->tuning);
	}
}

void collector_retune(struct collector *collector, struct source_tuning tuning)
{
	struct source *source;

	collector->tuning = tuning;
	take_new_sources(collector);
	cds_list_for_each_entry (source, &collector->sources, in_collector) {
		if (source->retune)
			source->retune(source, tuning);
	}
}

const struct ghc_memory *collector_ghc_memory(struct collector *collector)
{
	const struct ghc_memory *memory = NULL;
	struct source *source;

	cds_list_for_each_entry (source, &collector->sources, in_collector) {
		if (!memory && !source->done && source->ghc_memory)
			memory = source->ghc_memory(source);
	}
	return memory;
}

struct code_library *collector_code_library(struct collector *collector)
{
	struct source *source;

	cds_list_for_each_entry (source, &collector->sources, in_collector) {
		if (source->code)
			return source->code;
	}
	return &collector->code;
}

void collector_stop_clock(struct collector *collector, uint64_t clock_ns)
{
	collector->stopped_ns = MAX(MAX(clock_ns, collector->origin_ns) - collector->origin_ns,
				    collector->drained_ns);
}

void collector_destroy(struct collector *collector)
{
	struct source *source, *next;

	if (!collector)
		return;
	take_new_sources(collector);
	cds_list_for_each_entry_safe (source, next, &collector->sources, in_collector)
		source->destroy(source);
	event_batch_finish(&collector->batch);
	code_library_finish(&collector->code);
	merge_destroy(collector->merge);
	free(collector);
}

void collector_add_source(struct collector *collector, struct source *source)
{
	mailbox_send(&collector->new_sources, source);
}

void collector_wake(struct collector *collector)
{
	bell_ring(&collector->new_sources.box.bell);
}

uint64_t collector_origin_ns(const struct collector *collector)
{
	return collector->origin_ns;
}

uint64_t collector_now_ns(const struct collector *collector)
{
	return MIN(clock_now_ns() - collector->origin_ns, collector->stopped_ns);
}

int collector_poll(struct collector *collector, bool last)
{
	uint64_t now_ns = collector_now_ns(collector);
	struct source_poll poll = {
		.merge = collector->merge,
		.origin_ns = collector->origin_ns,
		.now_ns = now_ns,
		.last = last,
		.watermark_ns = collector->foreign_clock ? TIME_NEVER : now_ns,
		.poll_delay_ns = LONGEST_POLL_DELAY_NS,
	};
	struct source *source;
	int failure = 0;

	collector->ended = last;
	take_new_sources(collector);
	cds_list_for_each_entry (source, &collector->sources, in_collector) {
		int result = source->done ? 0 : source->poll(source, &poll);

		if (result == SOURCE_MORE)
			collector->ended = false;
		else if (result || last)
			source->done = true;
		if (result < 0)
			failure = result;
	}
	collector->watermark_ns = collector->ended && !collector->foreign_clock
					  ? collector_now_ns(collector)
					  : poll.watermark_ns;
	collector->polled_ns = now_ns;
	collector->polls_behind =
		poll.poll_delay_ns ? 0 : MIN(collector->polls_behind + 1, SPRINT_AFTER_POLLS);
	collector->exhausted |= poll.exhausted || failure;
	collector->next_poll_ns = now_ns + poll.poll_delay_ns;
	return failure;
}

bool collector_is_behind(const struct collector *collector)
{
	return collector->polls_behind;
}

bool collector_is_exhausted(const struct collector *collector)
{
	return collector->exhausted;
}

bool collector_has_ended(const struct collector *collector)
{
	return collector->ended;
}

static int feed_before(struct collector *collector, uint64_t before_ns,
		       const struct collector_sink *sink)
{
	int err = 0;

	while (!err && merge_next(collector->merge, before_ns, &collector->batch)) {
		collector->fed = true;
		err = sink->feed(sink->context, &collector->batch);
	}
	return err;
}

static int drain_foreign(struct collector *collector, const struct collector_sink *sink)
{
	uint64_t time_ns = collector->ended ? TIME_NEVER : collector->watermark_ns;
	int err = feed_before(collector, time_ns, sink);

	if (!collector->polls_behind)
		collector->drained_ns = collector->polled_ns;
	return err || !collector->fed || time_ns == TIME_NEVER
		       ? err
		       : sink->advance(sink->context, time_ns);
}

int collector_drain(struct collector *collector, uint64_t limit_ns,
		    const struct collector_sink *sink)
{
	if (collector->foreign_clock)
		return drain_foreign(collector, sink);

	uint64_t time_ns = MAX(collector->drained_ns, MIN(limit_ns, collector->watermark_ns));
	/* At the end nothing is left behind, even if a source's clock ran ahead of ours. */
	int err = feed_before(
		collector, collector->ended && limit_ns == TIME_NEVER ? TIME_NEVER : time_ns, sink);

	collector->drained_ns = time_ns;
	return err ? err : sink->advance(sink->context, time_ns);
}

/* While this lasts, only the read-ahead thread uses the sources and the merge. */
struct sprint {
	struct collector *collector;
	uint64_t limit_ns, until_ns;
	int failure;
};

static int fill_ahead(void *context, struct event_batch *batch)
{
	struct sprint *sprint = context;
	struct collector *collector = sprint->collector;

	while (!merge_next(collector->merge, MIN(sprint->limit_ns, collector->watermark_ns),
			   batch)) {
		if (sprint->failure || !collector->polls_behind ||
		    collector->polled_ns > sprint->until_ns ||
		    collector->watermark_ns >= sprint->limit_ns)
			return 0;
		sprint->failure = collector_poll(collector, false);
	}
	collector->fed = true;
	return 1;
}

int collector_sprint(struct collector *collector, uint64_t limit_ns,
		     const struct collector_sink *sink, int *poll_failure)
{
	struct sprint sprint = {collector, collector->foreign_clock ? TIME_NEVER : limit_ns,
				collector->polled_ns + SPRINT_NS};
	const struct event_batch *batch;
	struct read_ahead *ahead;
	int err = 0;

	*poll_failure = 0;
	/* If the thread can't start, ordinary polls work off the backlog. */
	if (collector->polls_behind < SPRINT_AFTER_POLLS ||
	    read_ahead_create(fill_ahead, &sprint, false, &ahead))
		return 0;
	while (!err && read_ahead_next(ahead, &batch))
		err = sink->feed(sink->context, batch);
	read_ahead_destroy(ahead);
	*poll_failure = sprint.failure;
	return err;
}

uint64_t collector_drained_ns(const struct collector *collector)
{
	return collector->drained_ns;
}

uint64_t collector_next_poll_ns(const struct collector *collector)
{
	return collector->next_poll_ns;
}

void collector_sleep(struct collector *collector, uint64_t until_ns)
{
	until_ns = MIN(until_ns, collector->next_poll_ns);
	collector->next_poll_ns = collector_now_ns(collector) + LONGEST_POLL_DELAY_NS;
	if (until_ns > collector_now_ns(collector))
		bell_wait(&collector->new_sources.box.bell, collector->origin_ns + until_ns);
}

void collector_doze(struct collector *collector, uint64_t length_ns)
{
	bell_wait(&collector->new_sources.box.bell, clock_now_ns() + length_ns);
}
