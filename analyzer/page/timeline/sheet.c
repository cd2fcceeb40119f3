#include "analyzer/page/timeline/sheet.h"

#include <stdlib.h>

/* The page has times in this power of 2 parts of a bucket. Rounding errors do not add up. */
#define PRECISION_BITS 10

static size_t bucket_count(const struct share_sheet *sheet)
{
	return ((sheet->last_ns - sheet->first_ns) >> sheet->shift) + 1;
}

static size_t row_count(const struct share_sheet *sheet)
{
	return BUFFER_COUNT(&sheet->rows, struct row_of_cells *);
}

static struct row_of_cells *row_at(const struct share_sheet *sheet, size_t index)
{
	return BUFFER_ITEMS(&sheet->rows, struct row_of_cells *)[index];
}

void share_sheet_init(struct share_sheet *sheet, const struct page_opts *opts,
		      struct sheet_limits limits)
{
	*sheet = (struct share_sheet){limits, opts->first_ns,
				      max_u64(opts->first_ns, opts->last_ns)};
	while (bucket_count(sheet) > limits.buckets)
		sheet->shift++;
}

static void drop_last_row(struct share_sheet *sheet)
{
	struct row_of_cells *row = row_at(sheet, row_count(sheet) - 1);

	for (size_t state = 0; state < ROW_STATES; state++) {
		sheet->series_count -= row->cells[state] != NULL;
		free(row->cells[state]);
	}
	sheet->least_score = row->lane->score + 1;
	row->lane->row = NULL;
	row->lane->has_missed = true;
	free(row);
	sheet->rows.size -= sizeof(row);
}

void share_sheet_finish(struct share_sheet *sheet)
{
	while (row_count(sheet))
		drop_last_row(sheet);
	buffer_finish(&sheet->rows);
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

static void coarsen(struct share_sheet *sheet)
{
	for (size_t i = 0; i < row_count(sheet); i++) {
		uint64_t **cells = row_at(sheet, i)->cells;

		for (size_t state = 0; state < ROW_STATES; state++) {
			if (cells[state])
				cells[state] = halve(cells[state], bucket_count(sheet));
		}
	}
	sheet->shift++;
}

static int by_score(const void *a, const void *b)
{
	const struct lane *left = (*(struct row_of_cells *const *)a)->lane;
	const struct lane *right = (*(struct row_of_cells *const *)b)->lane;

	if (left->score != right->score)
		return left->score > right->score ? -1 : 1;
	return left->key < right->key ? -1 : 1;
}

void share_sheet_sort(struct share_sheet *sheet)
{
	if (row_count(sheet))
		qsort(sheet->rows.bytes, row_count(sheet), sizeof(struct row_of_cells *), by_score);
}

static void add_row(struct share_sheet *sheet, struct lane *lane, uint64_t from_ns)
{
	if (row_count(sheet) == sheet->limits.rows) {
		share_sheet_sort(sheet);
		while (row_count(sheet) > sheet->limits.rows / 2)
			drop_last_row(sheet);
	}

	struct row_of_cells *row = calloc(1, sizeof(*row));

	if (!row || !buffer_append(&sheet->rows, &row, sizeof(row))) {
		free(row);
		sheet->failed = true;
		return;
	}
	row->lane = lane;
	row->since_ns = lane->has_missed ? from_ns : 0;
	lane->row = row;
}

uint64_t *share_sheet_admit(struct share_sheet *sheet, struct lane *lane, unsigned state,
			    uint64_t from_ns)
{
	if (!lane->row && lane->score >= sheet->least_score)
		add_row(sheet, lane, from_ns);
	if (!lane->row) {
		lane->has_missed = true;
		return NULL;
	}
	while ((sheet->series_count + 1) * bucket_count(sheet) > sheet->limits.cells)
		coarsen(sheet);

	uint64_t *cells = calloc(bucket_count(sheet) + 1, sizeof(*cells));

	sheet->failed |= !cells;
	sheet->series_count += cells != NULL;
	return lane->row->cells[state] = cells;
}

static unsigned unit_shift(const struct share_sheet *sheet)
{
	return sheet->shift > PRECISION_BITS ? sheet->shift - PRECISION_BITS : 0;
}

/* Each value is doubled. One that is then odd is followed by how many buckets have it. */
static void pack_run(struct buffer *packed, uint64_t value, size_t length)
{
	if (length)
		packed_add(packed, 2 * value + (length > 1));
	if (length > 1)
		packed_add(packed, length);
}

static void pack_series(const struct share_sheet *sheet, const uint64_t *cells,
			struct buffer *packed)
{
	const unsigned shift = unit_shift(sheet);
	const size_t count = bucket_count(sheet);
	uint64_t ns = 0, sum = 0, told = 0, value = 0;
	size_t length = 0;

	for (size_t i = 0; i < count; i++, length++) {
		sum += ns += cells[i];

		uint64_t next = (sum >> shift) - told;

		told += next;
		if (next != value) {
			pack_run(packed, value, length);
			value = next;
			length = 0;
		}
	}
	pack_run(packed, value, length);
}

/* A row is its key, since_ns, a bit for each state that it has, and those states' series. */
static void pack_rows(const struct share_sheet *sheet, struct buffer *packed)
{
	packed->size = 0;
	for (size_t i = 0; i < row_count(sheet); i++) {
		const struct row_of_cells *row = row_at(sheet, i);
		unsigned states = 0;

		for (size_t state = 0; state < ROW_STATES; state++)
			states |= (row->cells[state] != NULL) << state;
		packed_add(packed, row->lane->key);
		packed_add(packed, row->since_ns);
		packed_add(packed, states);
		for (size_t state = 0; state < ROW_STATES; state++) {
			if (row->cells[state])
				pack_series(sheet, row->cells[state], packed);
		}
	}
}

size_t share_sheet_write(struct share_sheet *sheet, struct json *json, const char *key)
{
	struct buffer packed = {0};

	pack_rows(sheet, &packed);
	while (packed.size > sheet->limits.page_bytes && bucket_count(sheet) > 1) {
		coarsen(sheet);
		pack_rows(sheet, &packed);
	}
	json_begin(json, key, "{");
	json_figure(json, "bucket", UINT64_C(1) << sheet->shift);
	json_figure(json, "count", bucket_count(sheet));
	json_figure(json, "unit", UINT64_C(1) << unit_shift(sheet));
	json_packed(json, "rows", &packed);
	json_end(json, '}');

	size_t size = packed.size;

	sheet->failed |= packed.failed;
	buffer_finish(&packed);
	return size;
}
