/* Turns the events of a heap profile, of any breakdown, into samples for the observer. */
#pragma once

#include "analyzer/heap/definitions.h"
#include "analyzer/observer.h"

#define BAND_CELLS 24

struct band {
	struct name name;     /* a label, or with a category a stack's ids */
	uint32_t slot;        /* in `values`, if the entry there is of this band */
	uint32_t seen_in;     /* the sample that gave latest_bytes, counting from 1 */
	uint64_t first_bytes; /* in the first sample of all */
	uint64_t latest_bytes, peak_bytes;
	float cells[BAND_CELLS]; /* each adds up samples_per_cell samples */
};

struct heap_profile {
	/* decoder.c */
	struct buffer begin; /* the first EVENT_HEAP_PROFILE_BEGIN, or empty */
	struct names bands;
	struct definitions definitions;
	struct buffer values; /* of the sample under way */
	struct buffer stack_text;
	uint64_t sample_ns;
	bool in_sample;
	bool marks_ends; /* the log has EVENT_HEAP_SAMPLE_END */

	/* growth.c */
	uint32_t sample_count, samples_per_cell;
	uint64_t first_ns, latest_ns;
	double cell_times[BAND_CELLS]; /* added up as a band's cells are */
	struct buffer picked;          /* of band numbers; empty after each sample */
};

void heap_init(struct analyzer *analyzer);
void heap_finish(struct analyzer *analyzer);
void heap_on_event(struct analyzer *analyzer, const struct event *event);
void heap_end(struct analyzer *analyzer);

/* Appends the events that a recording which starts now would lack. */
void heap_write_checkpoint(struct analyzer *analyzer, struct buffer *events);

/* With -hi a band's label is an address. NULL for any other label. */
const struct event *heap_find_info_table(struct heap_profile *heap, const struct name *band);
