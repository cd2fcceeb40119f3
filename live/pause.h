/*
 * Tracing that is switched off for a while. Native events are then not recorded at all. Of what
 * still arrives, only names, the ends of threads and samples of memory go any further.
 */
#pragma once

#include "collector/collector.h"

/* Zeroed means not paused. */
struct pause {
	uint64_t until_ns; /* events before this time are left out */
	struct buffer kept;
};

static inline bool pause_is_on(const struct pause *pause)
{
	return pause->until_ns == TIME_NEVER;
}

/*
 * Each tells the sink, whose time is `sink_ns`, and returns its result. `collector` is NULL if the
 * events are on a foreign clock.
 */
int pause_begin(struct pause *pause, const struct collector_sink *sink, uint64_t sink_ns);
int pause_end(struct pause *pause, const struct collector_sink *sink, uint64_t sink_ns,
	      const struct collector *collector);

/* Passes on what is left of the batch. */
int pause_feed(struct pause *pause, const struct collector_sink *sink,
	       const struct event_batch *batch);

void pause_finish(struct pause *pause);
