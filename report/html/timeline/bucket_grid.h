/*
 * The time that some tracks spent in each state, in buckets over the whole run. As tracks are added
 * the buckets double, and past a limit only the tracks with the highest scores keep a row.
 */
#pragma once

#include "base/buckets.h"
#include "report/html/part.h"
#include "report/html/timeline/segment.h"

#define ROW_STATES CAP_STATES
#define ROW_LONGEST 12

/* A capability, a thread or a label. */
struct track {
	uint64_t key, score;
	struct grid_row *row; /* or NULL */
	bool has_missed;      /* some of its time is in no row */
};

struct grid_row {
	struct track *track;
	uint64_t since_ns; /* its cells lack what came before this */

	uint64_t *cells[ROW_STATES];         /* for bucket_steps_add() */
	struct segment longest[ROW_LONGEST]; /* of pauses or spans: longest first */
};

struct grid_limits {
	size_t rows, buckets, cells, page_bytes;
};

struct bucket_grid {
	struct grid_limits limits;
	struct bucket_axis axis; /* a bucket's length is a power of 2 */
	size_t series_count;
	uint64_t least_score; /* that a track needs to get a row */
	struct buffer rows;   /* of struct grid_row * */
	bool failed;
};

void bucket_grid_init(struct bucket_grid *grid, const struct page_opts *opts,
		      struct grid_limits limits);
void bucket_grid_finish(struct bucket_grid *grid);

/* The track's cells for a state, or NULL if its score is too low for a row. */
uint64_t *bucket_grid_new_series(struct bucket_grid *grid, struct track *track, unsigned state,
				 uint64_t from_ns);

/* Highest score first. */
void bucket_grid_sort(struct bucket_grid *grid);

/* Returns about how many bytes it wrote. Nothing can be added afterwards. */
size_t bucket_grid_write(struct bucket_grid *grid, struct json *json, const char *key);

static ALWAYS_INLINE void bucket_grid_add(struct bucket_grid *grid, struct track *track,
					  unsigned state, const struct segment *segment)
{
	uint64_t *cells = track->row ? track->row->cells[state] : NULL;

	if (likely(cells) || (cells = bucket_grid_new_series(grid, track, state, segment->from_ns)))
		bucket_steps_add(&grid->axis, cells, segment->from_ns, segment->to_ns);
}
