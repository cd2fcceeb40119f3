/* Merges streams into time order. Equal times keep the order of their bytes' offsets. */
#pragma once

#include "collector/stream.h"

struct merge;

int merge_create(struct merge **out);
void merge_destroy(struct merge *merge);

/*
 * The merge owns the stream. `format` must outlive the last commit to it; it is NULL for a stream
 * that only gets injected events.
 */
int merge_add_stream(struct merge *merge, const struct format *format, uint16_t cap,
		     struct stream **out);

/* Gives a stream up. It is freed once its events are taken. */
void merge_close_stream(struct merge *merge, struct stream *stream);

/* The memory that waiting events take. */
size_t merge_held_bytes(const struct merge *merge);

int event_batch_init(struct event_batch *batch, bool with_offsets);
void event_batch_finish(struct event_batch *batch);

/* Refills the batch with the next events earlier than `before_ns`. False if there are none. */
bool merge_next(struct merge *merge, uint64_t before_ns, struct event_batch *batch);
