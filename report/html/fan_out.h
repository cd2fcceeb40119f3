/* Passes each of the analyzer's calls on to the parts of the page that want it. */
#pragma once

#include "report/html/part.h"

#define OBSERVERS_MAX 16
#define OBSERVED_TYPES 1024 /* later types of event count as the last of these */

/* The observer's functions that parts can have, apart from `event`: name, arguments, parameters. */
/* clang-format off */
#define FOR_EACH_PART_CALL(X) \
	X(span_ended, (span, end), const struct span_view *span, enum span_end end) \
	X(thread_changing, (thread, next), const struct thread_view *thread, enum thread_state next) \
	X(thread_labelled, (id, native, label), uint32_t id, bool native, struct strview label) \
	X(wait_counted, (wait), const struct wait_view *wait) \
	X(pause_changed, (pause), const struct pause_view *pause) \
	X(pause_completed, (pause), const struct pause_view *pause) \
	X(gc_phase_ended, (cap, phase, start_ns), uint16_t cap, enum gc_phase phase, uint64_t start_ns) \
	X(sparks_counted, (sparks), const struct spark_view *sparks) \
	X(heap_sampled, (sample), const struct heap_sample *sample) \
	X(stack_sampled, (stack), const struct sampled_stack *stack)
/* clang-format on */

#define DECLARE_SET(function, ...) uint16_t function;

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
