/* Fills batches on a thread of its own, while the caller works on earlier ones. */
#pragma once

#include "collector/merge.h"

struct read_ahead;

/* Returns 1 with the batch filled, 0 at the end, or a negative errno. */
typedef int batch_filler(void *context, struct event_batch *batch);

int read_ahead_create(batch_filler *fill, void *context, bool with_offsets,
		      struct read_ahead **out);
void read_ahead_destroy(struct read_ahead *ahead);

/* What the filler returned, and its batch, which is valid until the next call. */
int read_ahead_next(struct read_ahead *ahead, const struct event_batch **batch);
