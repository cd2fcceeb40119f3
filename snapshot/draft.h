/* A snapshot while its tables grow. Failures show at the end, in draft_seal(). */
#pragma once

#include "base/names.h"
#include "snapshot/histogram.h"
#include "snapshot/snapshot.h"

#define ROWS_WITH_STRIPS 256

/* Says what the frames of some stacks stand for. A text may lie in `room`. */
struct frame_source {
	struct function_view (*describe)(const void *context, uint32_t frame,
					 char room[FUNCTION_ROOM]);
	const void *context;
};

struct draft {
	struct snapshot head;
	struct buffer tables[SNAPSHOT_TABLES];
	bool failed;

	/* draft_stacks.c */
	struct frame_source frames;
	struct map functions;    /* each index plus 1, by a hash of what tells it from the others */
	struct map known_frames; /* the same, by source and frame */
};

/* The row is of the table's own struct. */
void draft_add_row(struct draft *draft, enum snapshot_table table, const void *row);

/* Makes room at once for the spans, which may be very many. */
void draft_expect_spans(struct draft *draft, size_t count);

/* Also adds the row to a range, which starts zeroed. A range's rows must be added together. */
void draft_add_to_range(struct draft *draft, enum snapshot_table table, struct row_range *range,
			const void *row);

struct text_ref draft_add_text(struct draft *draft, struct strview text);
struct text_ref draft_add_words(struct draft *draft, struct strview text); /* a NUL is a space */
void draft_add_notice(struct draft *draft, struct strview text);

/* Each stores the bins and sets the percentiles. The maximum must be set already. */
void draft_add_durations(struct draft *draft, struct span_row *span, struct histogram *durations);
void draft_add_pauses(struct draft *draft, struct histogram *pauses);

/* A strip of head.bucket_count zeros; none if there are no buckets. */
struct strip_ref draft_add_strip(struct draft *draft);
struct strip_ref draft_add_levels(struct draft *draft); /* of NANs */

/* Valid until the next one is added. NULL if there is no such strip. */
float *draft_strip(struct draft *draft, struct strip_ref strip);

/* No allocation has failed so far. */
bool draft_is_sound(const struct draft *draft);

/* For a draft that will not be sealed. */
void draft_finish(struct draft *draft);

/* Finishes the draft. Returns 0 or -ENOMEM. */
int draft_seal(struct draft *draft, struct snapshot **out);
