#pragma once

#include "analyzer/observer.h"
#include "report/html/part.h"

#define OBSERVERS_MAX 16
#define OBSERVED_TYPES 1024 /* later types of event count as the last of these */

/*
 * Zeroed means none. Each set has a bit for each observer that has such a function. A function
 * with no set here is not called.
 */
struct observers {
	struct observer all[OBSERVERS_MAX];
	size_t count;
	uint16_t span_ended, thread_changing, thread_labelled, cap_collected, pause_changed;
	uint16_t event[OBSERVED_TYPES];
};

/* It is told of the types of event that its part wants. */
void observers_add(struct observers *observers, const struct observer *observer,
		   const struct page_part *part, const struct page_opts *opts);

/* One observer that calls all of these, which must stay where they are. */
struct observer observers_join(struct observers *observers);
