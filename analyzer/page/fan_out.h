#pragma once

#include "analyzer/observer.h"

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

/* `wants` chooses the types of event that it is told of; NULL means all. */
void observers_add(struct observers *observers, const struct observer *observer,
		   bool (*wants)(uint16_t type));

/* One observer that calls all of these, which must stay where they are. */
struct observer observers_join(struct observers *observers);
