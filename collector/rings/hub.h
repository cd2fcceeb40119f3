/*
 * Empties a family's rings into an output for each of its processes. The hub and the sessions of
 * all its outputs belong to one thread. Times are CLOCK_MONOTONIC.
 */
#pragma once

#include "collector/rings/reader.h"

struct ring_hub {
	struct ring_reader reader;
	struct request_names request_names;
	struct code_library code;
	struct unwind_tables unwind_tables;
	struct ring_clock tsc, monotonic;
	bool per_cpu;
	bool closing, has_ended; /* the last reads have begun; and are over */
	uint64_t surveyed_ns, tsc_checked_ns;
	uint64_t idle_ns;    /* when we last caught up */
	uint64_t slots_read; /* since then */
	uint64_t heard_ns;   /* when there last were any */
	uint64_t rings_known[RING_COUNT / 64];
	struct sampling_pace sampling_pace;
	uint32_t droppers_left; /* how many more this read will tell of */
};

/* Before anything is recorded in the memory. `filter` is NULL, or outlives the hub. */
int ring_hub_create(struct ring_view view, const struct function_filter *filter,
		    struct ring_hub **out);
void ring_hub_destroy(struct ring_hub *hub);

/* Notes how far each ring goes. Every member with an entry up to there has published its slot. */
void ring_hub_survey(struct ring_hub *hub);

/*
 * Reads on towards that. Returns how long the next survey can wait. With `last` it holds nothing
 * back, and must be repeated until `has_ended`.
 */
uint64_t ring_hub_read(struct ring_hub *hub, bool last);

/* No more goes to the output, or else from that member. */
void ring_hub_drop_output(struct ring_hub *hub, struct ring_output *output);
void ring_hub_drop_member(struct ring_hub *hub, uint32_t member);

/* A source for this process's own private rings, which it has just joined. */
int ring_hub_create_source(const struct function_filter *filter, const char *program,
			   struct source **out);
