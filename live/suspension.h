/*
 * Tracing that is switched off for a while. Native events are then not recorded at all. Of what
 * still arrives, only names, the ends of threads and samples of memory go any further.
 */
#pragma once

#include "collector/collector.h"

/* Zeroed means not paused. */
struct suspension {
	uint64_t until_ns; /* events before this time are left out */
	struct buffer kept;
};

static inline bool suspension_is_on(const struct suspension *suspension)
{
	return suspension->until_ns == TIME_NEVER;
}

/*
 * Each tells the sink, whose time is `sink_ns`, and returns its result. `collector` is NULL if the
 * events are on a foreign clock.
 */
int suspension_begin(struct suspension *suspension, const struct collector_sink *sink,
		     uint64_t sink_ns);
int suspension_end(struct suspension *suspension, const struct collector_sink *sink,
		   uint64_t sink_ns, const struct collector *collector);

/* Passes on what is left of the batch. */
int suspension_feed(struct suspension *suspension, const struct collector_sink *sink,
		    const struct event_batch *batch);

void suspension_finish(struct suspension *suspension);
