#include "report/html/heap/bands.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "base/units.h"
#include "report/html/heap/call_tree.h"

#define MOST_COLUMNS 1000
#define MOST_ROWS 2000
#define ROWS_BYTES 900000

#define ROW_TEXT_BYTES 145 /* its keys and figures */
#define PEAK_SHARE 0.1     /* a brief band counts as if it had held this much of its peak */
#define LARGEST 9e18

/* Bytes for each column: a zigzag delta; or 0 and a count of unchanged columns. */
struct packed_series {
	struct buffer packed;
	uint64_t bytes, unchanged;
};

struct band_row {
	struct packed_series means;
	struct packed_series
		excesses; /* by how much each column's largest census passes its mean */
	double sum;       /* these two of the column in progress */
	uint64_t peak_bytes;
};

/* A column is the mean of `per_column` censuses. The row after the bands' is of the whole heap. */
struct band_grid {
	struct band_row *rows;
	size_t row_count;
	uint32_t *row_of; /* by band, counting from 1 */
	uint64_t per_column, taken, left;
	double weight_ns, time_sum;
	uint64_t first_ns;
	struct buffer columns; /* packed: a mean time, a weight, and the first and last time */
};

static uint64_t rounded(double value)
{
	return llround(fmin(value, LARGEST));
}

static void end_run(struct packed_series *series)
{
	if (series->unchanged) {
		packed_add(&series->packed, 0);
		packed_add(&series->packed, series->unchanged);
	}
	series->unchanged = 0;
}

static void add_to_series(struct packed_series *series, uint64_t bytes)
{
	if (bytes == series->bytes) {
		series->unchanged++;
		return;
	}
	end_run(series);
	packed_add(&series->packed, bytes > series->bytes ? 2 * (bytes - series->bytes)
							  : 2 * (series->bytes - bytes) - 1);
	series->bytes = bytes;
}

static void end_column(struct band_grid *grid, uint64_t last_ns)
{
	for (struct band_row *row = grid->rows; row <= grid->rows + grid->row_count; row++) {
		uint64_t bytes = rounded(row->sum / grid->weight_ns);

		add_to_series(&row->means, bytes);
		add_to_series(&row->excesses,
			      max_u64(rounded((double)row->peak_bytes), bytes) - bytes);
		row->sum = 0;
		row->peak_bytes = 0;
	}
	packed_add(&grid->columns, rounded(grid->time_sum / grid->weight_ns));
	packed_add(&grid->columns, rounded(grid->weight_ns));
	packed_add(&grid->columns, grid->first_ns);
	packed_add(&grid->columns, last_ns);
	grid->weight_ns = grid->time_sum = 0;
}

static void add_to_row(struct band_row *row, uint64_t bytes, double weight_ns)
{
	row->sum += weight_ns * (double)bytes;
	row->peak_bytes = max_u64(row->peak_bytes, bytes);
}

static void add_to_grid(void *context, const struct heap_sample *sample, double weight_ns)
{
	struct band_grid *grid = context;
	uint64_t total = 0;

	for (const struct heap_value *value = sample->values;
	     value < sample->values + sample->count; value++) {
		total += value->bytes;
		if (grid->row_of[value->band])
			add_to_row(&grid->rows[grid->row_of[value->band] - 1], value->bytes,
				   weight_ns);
	}
	add_to_row(&grid->rows[grid->row_count], total, weight_ns);
	if (grid->taken % grid->per_column == 0)
		grid->first_ns = sample->time_ns;
	grid->weight_ns += weight_ns;
	grid->time_sum += weight_ns * (double)sample->time_ns;
	if (!--grid->left || ++grid->taken % grid->per_column == 0)
		end_column(grid, sample->time_ns);
}

static size_t put_text(struct json *json, const char *key, struct strview text)
{
	if (text.size)
		json_strview(json, key, text);
	return text.size ? min_u64(text.size, JSON_STRVIEW_MAX) + strlen(key) : 0;
}

/* Returns about how many bytes that took. */
static size_t put_band(struct json *json, const struct band_figures *figures,
		       const struct heap_band_text *text, const struct censuses *censuses)
{
	double seconds = (double)(censuses->latest_ns - censuses->first_ns) / NS_PER_S;
	size_t size = ROW_TEXT_BYTES + put_text(json, "name", text->name);
	unsigned fit = lround(1000 * figures->fit);

	size += put_text(json, "module", text->module);
	size += put_text(json, "place", text->place);
	size += put_text(json, "table", text->table);
	size += put_text(json, "closure_type", text->closure_type);
	size += put_text(json, "type", text->type);
	json_figure(json, "number", figures->band);
	json_figure(json, "byte_seconds", rounded(figures->mean_bytes * seconds));
	json_figure(json, "mean_bytes", rounded(figures->mean_bytes));
	json_figure(json, "peak_bytes", figures->peak_bytes);
	json_figure(json, "deviation_bytes", rounded(figures->deviation_bytes));
	json_signed(json, "bytes_per_s",
		    (figures->bytes_per_s < 0 ? -1 : 1) *
			    (int64_t)rounded(fabs(figures->bytes_per_s)));
	/* Not %f, which obeys the locale. */
	json_literal(json, "fit",
		     figures->deviation_bytes > 0
			     ? units_format("%u.%03u", fit / 1000, fit % 1000).text
			     : "null");
	return size;
}

static int compare_importance(const void *a, const void *b)
{
	const struct band_figures *left = a, *right = b;
	double lead = left->mean_bytes - right->mean_bytes +
		      PEAK_SHARE * ((double)left->peak_bytes - (double)right->peak_bytes);

	return lead != 0 ? (lead < 0) - (lead > 0) : (int)(left->band - right->band);
}

static int put_row(struct json *json, struct band_row *row)
{
	end_run(&row->means);
	end_run(&row->excesses);
	json_packed(json, "means", &row->means.packed);
	json_packed(json, "excesses", &row->excesses.packed);
	return row->means.packed.failed || row->excesses.packed.failed ? -ENOMEM : 0;
}

/* The tree of the stacks of the first `count` bands, and each one's node in it. */
static int put_stacks(const struct band_figures *figures, size_t count, struct analyzer *analyzer,
		      struct json *json)
{
	struct call_tree tree = {0};
	struct buffer nodes = {0};
	struct strview ids;

	for (size_t i = 0; i < count && heap_band_stack(analyzer, figures[i].band, &ids); i++)
		call_tree_add(&tree, ids, rounded(figures[i].mean_bytes));
	if (!tree.nodes.size)
		return tree.nodes.failed ? -ENOMEM : 0;

	int err = call_tree_write(&tree, analyzer, json);

	for (size_t i = 0; !err && i < count; i++) {
		bool has_stack = heap_band_stack(analyzer, figures[i].band, &ids);

		packed_add(&nodes,
			   has_stack ? call_tree_shown_as(&tree, call_tree_add(&tree, ids, 0)) : 0);
	}
	call_tree_finish(&tree);
	return json_packed_finish(json, "nodes", &nodes) ? -ENOMEM : err;
}

/* Past the first `required` rows, stops after ROWS_BYTES. */
static int put_grid(struct band_grid *grid, const struct band_figures *figures, size_t required,
		    const struct censuses *censuses, struct analyzer *analyzer, struct json *json)
{
	int err = grid->columns.failed ? -ENOMEM : put_row(json, &grid->rows[grid->row_count]);
	size_t count = 0;

	json_figure(json, "perColumn", grid->per_column);
	json_packed(json, "columns", &grid->columns);
	json_begin(json, "bands", "[");
	for (size_t size = 0;
	     !err && count < grid->row_count && (count < required || size < ROWS_BYTES); count++) {
		struct heap_band_text text = heap_band_describe(analyzer, figures[count].band);
		struct band_row *row = &grid->rows[count];

		json_begin(json, NULL, "{");
		size += put_band(json, &figures[count], &text, censuses);
		err = put_row(json, row);
		size += (row->means.packed.size + row->excesses.packed.size) * 4 / 3;
		json_end(json, '}');
	}
	json_end(json, ']');
	return err ? err : put_stacks(figures, count, analyzer, json);
}

/* The bands that had bytes. Others were named only outside the range, or in a cut census. */
static size_t count_held(const struct band_figures *figures, size_t count)
{
	while (count && !figures[count - 1].peak_bytes)
		count--;
	return count;
}

int bands_write(struct censuses *censuses, const struct heap_chart_opts *opts,
		struct analyzer *analyzer, struct json *json)
{
	size_t band_count = heap_band_count(analyzer);
	struct band_figures *figures = NULL;
	int err = censuses_measure(censuses, band_count, &figures);
	size_t held = err ? 0 : count_held(figures, band_count);
	size_t required = min_u64(held, max_u64(opts->bands, opts->table_rows));
	struct band_grid grid = {
		.row_count = min_u64(held, max_u64(required, opts->table_rows ? 0 : MOST_ROWS)),
		.row_of = calloc(band_count + 1, sizeof(*grid.row_of)),
		.per_column = (censuses->count + MOST_COLUMNS - 1) / MOST_COLUMNS,
		.left = censuses->count,
	};

	grid.rows = calloc(grid.row_count + 1, sizeof(*grid.rows));
	if (!grid.rows || !grid.row_of)
		err = -ENOMEM;
	if (!err) {
		qsort(figures + required, held - required, sizeof(*figures), compare_importance);
		for (size_t i = 0; i < grid.row_count; i++)
			grid.row_of[figures[i].band] = i + 1;
		err = censuses_replay(censuses, add_to_grid, &grid);
	}
	json_figure(json, "bandCount", held);
	json_figure(json, "censusCount", censuses->count);
	if (!err)
		err = put_grid(&grid, figures, required, censuses, analyzer, json);
	for (size_t i = 0; grid.rows && i <= grid.row_count; i++) {
		buffer_finish(&grid.rows[i].means.packed);
		buffer_finish(&grid.rows[i].excesses.packed);
	}
	buffer_finish(&grid.columns);
	free(grid.rows);
	free(grid.row_of);
	free(figures);
	return err;
}

static void export_census(void *json, const struct heap_sample *sample, double weight_ns UNUSED)
{
	json_begin(json, NULL, "{");
	json_figure(json, "time_ns", sample->time_ns);
	json_begin(json, "bytes", "[");
	for (size_t i = 0; i < sample->count; i++) {
		json_begin(json, NULL, "[");
		json_figure(json, NULL, sample->values[i].band);
		json_figure(json, NULL, sample->values[i].bytes);
		json_end_in_line(json, ']');
	}
	json_end(json, ']');
	json_end(json, '}');
}

int bands_export(struct censuses *censuses, struct analyzer *analyzer, struct json *json)
{
	size_t count = heap_band_count(analyzer);
	struct band_figures *figures = NULL;
	int err = censuses_measure(censuses, count, &figures);

	json_begin(json, "bands", "[");
	for (size_t i = 0; !err && i < count; i++) {
		struct heap_band_text text = heap_band_describe(analyzer, figures[i].band);

		json_begin(json, NULL, "{");
		put_band(json, &figures[i], &text, censuses);
		if (text.stack.size) {
			struct strview stack = strview_copy(text.stack);

			err = stack.bytes ? 0 : -ENOMEM;
			json_string_if(json, stack.bytes, "stack", stack.bytes);
			free((void *)stack.bytes);
		}
		json_end(json, '}');
	}
	json_end(json, ']');
	free(figures);
	json_begin(json, "samples", "[");
	if (!err)
		err = censuses_replay(censuses, export_census, json);
	json_end(json, ']');
	return err;
}
