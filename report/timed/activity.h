/* The figures of a log, or of one window in it: a row for each key, over equal buckets of time. */
#pragma once

#include "analyzer/observer.h"
#include "base/buckets.h"
#include "base/spool.h"
#include "report/timed/row.h"

struct activity {
	struct bucket_axis axis; /* has one bucket if none were asked for */
	uint64_t *edges;         /* at each bucket's start, a clock that stands still during GC */
	struct spool rows;       /* by series, then by id as a signed number */
	const struct analyzer *analyzer; /* has the labels */
	struct buffer ranks;             /* of uint32_t: each label's place in the order of names */
};

/* Nanoseconds by bucket. Only those from `first` up to `end` have been touched. */
struct bucket_times {
	uint64_t *ns;
	uint32_t first, end;
};

/* Free `ns`. False when memory runs out. */
bool bucket_times_init(struct bucket_times *cells, const struct activity *activity);
void bucket_times_add_row(struct bucket_times *cells, const struct activity *activity,
			  const struct row *row);
void bucket_times_clear(struct bucket_times *cells);

/* Never 0. */
static inline uint64_t activity_bucket_ns(const struct activity *activity, uint32_t bucket)
{
	uint64_t ns =
		bucket + 1 < activity->axis.count ? 0 : bucket_length_ns(&activity->axis, bucket);

	return ns ? ns : activity->axis.bucket_ns;
}

static inline struct strview activity_label(const struct activity *activity, uint32_t series)
{
	return analyzer_label(activity->analyzer, series - SERIES_LABELS)->text;
}

/* In the order of names: GC, the labels, the time that they leave uncovered, the threads. */
static inline uint64_t activity_rank(const struct activity *activity, uint32_t series)
{
	if (series >= SERIES_LABELS)
		return 1 + BUFFER_ITEMS(&activity->ranks, uint32_t)[series - SERIES_LABELS];
	return series == SERIES_GC ? 0 : BUFFER_COUNT(&activity->ranks, uint32_t) + series;
}

/* Brings the ranks up to date. Returns 0 or -ENOMEM. */
int activity_rank_labels(struct activity *activity);

/* A row's name, which lies in `room` and may hold any bytes. "" if `room` has failed. */
const char *activity_row_name(const struct activity *activity, const struct row *row,
			      struct buffer *room);
