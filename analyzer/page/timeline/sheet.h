/*
 * The time that some lanes spent in each state, in buckets over the whole run. As lanes are added
 * the buckets double, and past a limit only the lanes with the highest scores keep a row.
 */
#pragma once

#include "analyzer/page/part.h"
#include "analyzer/page/timeline/stretch.h"

#define ROW_STATES CAP_STATES
#define ROW_LONGEST 12

/* A capability, a thread or a label. */
struct lane {
	uint64_t key, score;
	struct row_of_cells *row; /* or NULL */
	bool has_missed;          /* some of its time is in no row */
};

struct row_of_cells {
	struct lane *lane;
	uint64_t since_ns; /* its cells lack what came before this */

	/* Each bucket's time less that of the one before, so that any stretch costs four sums. */
	uint64_t *cells[ROW_STATES];
	struct stretch longest[ROW_LONGEST]; /* of pauses or spans: longest first */
};

struct sheet_limits {
	size_t rows, buckets, cells, page_bytes;
};

struct share_sheet {
	struct sheet_limits limits;
	uint64_t first_ns, last_ns;
	unsigned shift; /* a bucket is 2 to this power long */
	size_t series_count;
	uint64_t least_score; /* that earns a row */
	struct buffer rows;   /* of struct row_of_cells * */
	bool failed;
};

void share_sheet_init(struct share_sheet *sheet, const struct page_opts *opts,
		      struct sheet_limits limits);
void share_sheet_finish(struct share_sheet *sheet);

/* The lane's cells for a state, or NULL if it has earned no row. */
uint64_t *share_sheet_admit(struct share_sheet *sheet, struct lane *lane, unsigned state,
			    uint64_t from_ns);

/* Highest score first. */
void share_sheet_sort(struct share_sheet *sheet);

/* Returns about how many bytes it wrote. Nothing can be added afterwards. */
size_t share_sheet_write(struct share_sheet *sheet, struct json *json, const char *key);

static ALWAYS_INLINE void share_sheet_add(struct share_sheet *sheet, struct lane *lane,
					  unsigned state, const struct stretch *stretch)
{
	uint64_t *cells = lane->row ? lane->row->cells[state] : NULL;

	if (unlikely(!cells) && !(cells = share_sheet_admit(sheet, lane, state, stretch->from_ns)))
		return;

	uint64_t to = min_u64(stretch->to_ns, sheet->last_ns) - sheet->first_ns;
	uint64_t from = min_u64(max_u64(stretch->from_ns, sheet->first_ns) - sheet->first_ns, to);
	const unsigned shift = sheet->shift;
	const uint64_t size = UINT64_C(1) << shift;

	cells[from >> shift] += size - (from & (size - 1));
	cells[(from >> shift) + 1] += from & (size - 1);
	cells[to >> shift] -= size - (to & (size - 1));
	cells[(to >> shift) + 1] -= to & (size - 1);
}
