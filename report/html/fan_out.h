/* Passes each of the analyzer's calls on to the parts of the page that want it. */
#pragma once

#include "report/html/part.h"

#define OBSERVERS_MAX 16
#define OBSERVED_TYPES 1024 /* later types of event count as the last of these */

/* The observer's functions that parts can have, apart from `event`. */
#define FOR_EACH_PART_CALL(X)                                                                      \
	X(span_ended)                                                                              \
	X(thread_changing)                                                                         \
	X(thread_labelled)                                                                         \
	X(pause_changed) X(pause_completed) X(gc_phase_ended) X(sparks_counted) X(heap_sampled)

#define DECLARE_SET(function) uint16_t function;

/* Zeroed means none. Each set has a bit for each observer that wants such calls. */
struct observers {
	struct observer all[OBSERVERS_MAX];
	size_t count;
	uint16_t event[OBSERVED_TYPES];
	FOR_EACH_PART_CALL(DECLARE_SET)
};

void observers_add(struct observers *observers, const struct page_part *part, void *state,
		   const struct page_opts *opts);

/* One observer that calls all of these, also those added later. They must stay where they are. */
struct observer observers_join(struct observers *observers);
