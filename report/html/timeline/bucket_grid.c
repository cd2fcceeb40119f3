#include "report/html/timeline/bucket_grid.h"

#include <stdlib.h>

/* The page gets times in units of 1/1024 bucket. Rounding errors do not add up. */
#define PRECISION_BITS 10

static size_t row_count(const struct bucket_grid *grid)
{
	return BUFFER_COUNT(&grid->rows, struct grid_row *);
}

static struct grid_row *row_at(const struct bucket_grid *grid, size_t index)
{
	return BUFFER_ITEMS(&grid->rows, struct grid_row *)[index];
}

void bucket_grid_init(struct bucket_grid *grid, const struct page_opts *opts,
		      struct grid_limits limits)
{
	uint64_t last_ns = max_u64(opts->first_ns, opts->last_ns), bucket_ns = 1;

	while ((last_ns - opts->first_ns) / bucket_ns >= limits.buckets)
		bucket_ns *= 2;
	*grid = (struct bucket_grid){
		limits,
		{opts->first_ns, last_ns, bucket_ns, (last_ns - opts->first_ns) / bucket_ns + 1}};
}

static void drop_last_row(struct bucket_grid *grid)
{
	struct grid_row *row = row_at(grid, row_count(grid) - 1);

	for (size_t state = 0; state < ROW_STATES; state++) {
		grid->series_count -= row->cells[state] != NULL;
		free(row->cells[state]);
	}
	grid->least_score = row->track->score + 1;
	row->track->row = NULL;
	row->track->has_missed = true;
	free(row);
	grid->rows.size -= sizeof(row);
}

void bucket_grid_finish(struct bucket_grid *grid)
{
	while (row_count(grid))
		drop_last_row(grid);
	buffer_finish(&grid->rows);
}

/* `cells` has one more than `count`. */
static uint64_t *halve(uint64_t *cells, size_t count)
{
	size_t halved = (count + 1) / 2;
	uint64_t ns = 0, before = 0;

	for (size_t i = 0; i < halved; i++) {
		uint64_t pair = ns += cells[2 * i];

		pair += ns += cells[2 * i + 1];
		cells[i] = pair - before;
		before = pair;
	}
	cells[halved] = -before;

	uint64_t *smaller = realloc(cells, (halved + 1) * sizeof(*cells));

	return smaller ? smaller : cells;
}

static void coarsen(struct bucket_grid *grid)
{
	for (size_t i = 0; i < row_count(grid); i++) {
		uint64_t **cells = row_at(grid, i)->cells;

		for (size_t state = 0; state < ROW_STATES; state++) {
			if (cells[state])
				cells[state] = halve(cells[state], grid->axis.count);
		}
	}
	grid->axis.bucket_ns *= 2;
	grid->axis.count = (grid->axis.count + 1) / 2;
}

static int by_score(const void *a, const void *b)
{
	const struct track *left = (*(struct grid_row *const *)a)->track;
	const struct track *right = (*(struct grid_row *const *)b)->track;

	if (left->score != right->score)
		return left->score > right->score ? -1 : 1;
	return left->key < right->key ? -1 : 1;
}

void bucket_grid_sort(struct bucket_grid *grid)
{
	buffer_sort(&grid->rows, sizeof(struct grid_row *), by_score);
}

static void add_row(struct bucket_grid *grid, struct track *track, uint64_t from_ns)
{
	if (row_count(grid) == grid->limits.rows) {
		bucket_grid_sort(grid);
		while (row_count(grid) > grid->limits.rows / 2)
			drop_last_row(grid);
	}

	struct grid_row *row = calloc(1, sizeof(*row));

	if (!row || !buffer_append(&grid->rows, &row, sizeof(row))) {
		free(row);
		grid->failed = true;
		return;
	}
	row->track = track;
	row->since_ns = track->has_missed ? from_ns : 0;
	track->row = row;
}

uint64_t *bucket_grid_new_series(struct bucket_grid *grid, struct track *track, unsigned state,
				 uint64_t from_ns)
{
	if (!track->row && track->score >= grid->least_score)
		add_row(grid, track, from_ns);
	if (!track->row) {
		track->has_missed = true;
		return NULL;
	}
	while ((grid->series_count + 1) * grid->axis.count > grid->limits.cells)
		coarsen(grid);

	uint64_t *cells = calloc(grid->axis.count + 1, sizeof(*cells));

	grid->failed |= !cells;
	grid->series_count += cells != NULL;
	return track->row->cells[state] = cells;
}

static unsigned unit_shift(const struct bucket_grid *grid)
{
	return __builtin_ctzll(max_u64(grid->axis.bucket_ns >> PRECISION_BITS, 1));
}

/* Packs twice the value, plus 1 if the length of its run follows. */
static void pack_run(struct buffer *packed, uint64_t value, size_t length)
{
	if (length)
		packed_add(packed, 2 * value + (length > 1));
	if (length > 1)
		packed_add(packed, length);
}

static void pack_series(const struct bucket_grid *grid, const uint64_t *cells,
			struct buffer *packed)
{
	const unsigned shift = unit_shift(grid);
	const size_t count = grid->axis.count;
	uint64_t ns = 0, sum = 0, packed_sum = 0, value = 0;
	size_t length = 0;

	for (size_t i = 0; i < count; i++, length++) {
		sum += ns += cells[i];

		uint64_t next = (sum >> shift) - packed_sum;

		packed_sum += next;
		if (next != value) {
			pack_run(packed, value, length);
			value = next;
			length = 0;
		}
	}
	pack_run(packed, value, length);
}

/* A row is its key, since_ns, a bit for each state that it has, and those states' series. */
static void pack_rows(const struct bucket_grid *grid, struct buffer *packed)
{
	packed->size = 0;
	for (size_t i = 0; i < row_count(grid); i++) {
		const struct grid_row *row = row_at(grid, i);
		unsigned states = 0;

		for (size_t state = 0; state < ROW_STATES; state++)
			states |= (row->cells[state] != NULL) << state;
		PACKED_ADD(packed, row->track->key, row->since_ns, states);
		for (size_t state = 0; state < ROW_STATES; state++) {
			if (row->cells[state])
				pack_series(grid, row->cells[state], packed);
		}
	}
}

size_t bucket_grid_write(struct bucket_grid *grid, struct json *json, const char *key)
{
	struct buffer packed = {0};

	pack_rows(grid, &packed);
	while (packed.size > grid->limits.page_bytes && grid->axis.count > 1) {
		coarsen(grid);
		pack_rows(grid, &packed);
	}

	size_t size = packed.size;

	json_begin(json, key, "{");
	json_figure(json, "bucket", grid->axis.bucket_ns);
	json_figure(json, "count", grid->axis.count);
	json_figure(json, "unit", UINT64_C(1) << unit_shift(grid));
	grid->failed |= json_packed_finish(json, "rows", &packed) != 0;
	json_end(json, '}');
	return size;
}
