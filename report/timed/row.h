/* All or part of the time charged to one key: GC, a thread, or a label with a subscript. */
#pragma once

#include "base/names.h"
#include "base/varint.h"

enum series {
	SERIES_GC,
	SERIES_UNCOVERED, /* no span is open, and there is no GC */
	SERIES_THREADS,
	SERIES_LABELS, /* and upwards, by the label's index */
};

enum row_flag {
	ROW_EXISTS = 1 << 0, /* it has at least one interval, which may be empty */
	ROW_FINALIZER = 1 << 1,
};

struct row {
	uint32_t series, flags;
	uint64_t id;                   /* a thread's, or a subscript */
	uint64_t total_ns, start_ns;   /* the start of the first interval */
	uint64_t born_ns, finished_ns; /* each plus 1; 0 if it was not seen */
	struct strview labels;         /* a thread's, oldest first, each ending in NUL */
	struct strview fills;          /* each a packed struct bucket_fill */
};

/* `amount` ns in one bucket; or, with a count, so many buckets filled `amount` times over. */
struct bucket_fill {
	uint32_t bucket, count;
	bool skips_gc;
	uint64_t amount;
};

#define BUCKET_FILL_MAX_BYTES (3 * VARINT_MAX)

static inline uint8_t *bucket_fill_put(uint8_t *at, struct bucket_fill fill)
{
	at = varint_put(varint_put(at, fill.bucket), fill.count << 1 | fill.skips_gc);
	return varint_put(at, fill.amount);
}

static inline struct bucket_fill bucket_fill_take(const uint8_t **at)
{
	uint32_t bucket = varint_take(at), shape = varint_take(at);

	return (struct bucket_fill){bucket, shape >> 1, shape & 1, varint_take(at)};
}

static inline size_t row_max_bytes(const struct row *row)
{
	return (size_t)8 * VARINT_MAX + row->labels.size + row->fills.size;
}

uint8_t *row_put(uint8_t *at, const struct row *row);

/* The row points into the record, which must have a strview's padding. */
void row_take(struct strview record, struct row *row);

/* Adds text and a NUL. A NUL within the text becomes an escape. */
void label_append(struct buffer *out, struct strview text);

/* Adds to a thread's labels, merging repeats. Past some kilobytes, the oldest go. */
void thread_labels_add(struct buffer *labels, struct strview later);
