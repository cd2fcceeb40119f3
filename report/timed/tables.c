#include "report/timed/tables.h"

#include <errno.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/digits.h"
#include "base/text.h"

#define MOST_NAME_WIDTH 256 /* a longer name overruns its column, and does not widen it */
#define FIGURE_BYTES (DIGITS_MAX + 8)
#define GAP 3

struct timed_table {
	FILE *out;
	struct selection *selection;
	size_t name_width;
	char spaces[MOST_NAME_WIDTH];

	/* The padded name of the last label, if that is plain text. */
	uint32_t named_series;
	char name[MOST_NAME_WIDTH];

	size_t ns_width, seconds_width;

	struct bucket_times cells;
	uint64_t *peaks; /* each bucket's largest value */
	size_t *ends;    /* where each bucket's column starts in `zeros`, and then where they end */
	char *zeros, *line;
};

/* Rounds half to even. */
static ALWAYS_INLINE uint64_t scaled(uint64_t value, uint64_t unit, uint64_t steps)
{
	uint64_t rest = value % unit * steps, result = value / unit * steps + rest / unit;

	return result + (2 * (rest % unit) + result % 2 > unit);
}

/* Writes `value` / `unit` so that it ends at `end`, and returns its start. */
static ALWAYS_INLINE char *decimal_before(char *end, uint64_t value, uint64_t unit, uint64_t steps)
{
	value = scaled(value, unit, steps);
	for (; steps > 1; steps /= 10, value /= 10)
		*--end = (char)('0' + value % 10);
	*--end = '.';
	return digits_before(end, value);
}

static void write_name(struct timed_table *table, const char *name)
{
	text_write(table->out, name, TEXT_TERMINAL);
	fwrite_unlocked(table->spaces, 1,
			table->name_width - min_u64(text_width(name), table->name_width),
			table->out);
}

static void write_row_name(struct timed_table *table, const struct row *row)
{
	if (row->series < SERIES_LABELS || row->series != table->named_series) {
		struct selection *selection = table->selection;
		const char *name = activity_row_name(selection->activity, row, &selection->name);
		size_t size = plain_size(name);

		if (size > table->name_width || name[size]) {
			write_name(table, name);
			return;
		}
		memset(mempcpy(table->name, name, size), ' ', table->name_width - size);
		table->named_series = row->series;
	}
	fwrite_unlocked(table->name, 1, table->name_width, table->out);
}

static int write_rows(struct timed_table *table,
		      void (*write_sum)(struct timed_table *, const struct row_sum *),
		      row_visitor *write_row)
{
	struct selection *selection = table->selection;
	int err = 0;

	memset(table->spaces, ' ', sizeof(table->spaces));
	for (size_t i = 0; i < selection->count; i++) {
		const struct choice *choice = &selection->choices[i];
		enum step_kind kind = choice->step->kind;
		size_t width = kind == STEP_ALL ? choice->name_width : text_width(choice->name);

		if (kind != STEP_SECTION)
			table->name_width =
				min_u64(max_u64(table->name_width, width), MOST_NAME_WIDTH);
	}
	for (size_t i = 0; i < selection->count && !err; i++) {
		const struct choice *choice = &selection->choices[i];

		if (choice->step->kind == STEP_SECTION) {
			putc('\n', table->out);
			text_write(table->out, choice->name, TEXT_TERMINAL);
			putc('\n', table->out);
		} else if (choice->step->kind == STEP_ALL) {
			err = selection_visit(selection, choice, true, write_row, table);
		} else {
			write_name(table, choice->name);
			write_sum(table, &choice->sum);
		}
	}
	return err;
}

static void write_total(struct timed_table *table, uint64_t ns)
{
	char line[2 * (GAP + FIGURE_BYTES)];
	char *ns_end = line + GAP + table->ns_width;
	char *seconds_end = ns_end + strlen("ns") + GAP + table->seconds_width;

	memset(line, ' ', sizeof(line));
	digits_before(ns_end, ns);
	ns_end[0] = 'n';
	ns_end[1] = 's';
	decimal_before(seconds_end, ns, NS_PER_S, 1000);
	seconds_end[0] = 's';
	seconds_end[1] = '\n';
	fwrite_unlocked(line, 1, seconds_end + 2 - line, table->out);
}

static void write_sum_total(struct timed_table *table, const struct row_sum *sum)
{
	write_total(table, sum->total_ns);
}

static void write_row_total(void *table, const struct row *row, UNUSED struct sort_key key)
{
	write_row_name(table, row);
	write_total(table, row->total_ns);
}

int table_write_totals(FILE *out, struct selection *selection)
{
	struct timed_table table = {out, selection};
	char figure[FIGURE_BYTES], *end = figure + sizeof(figure);
	uint64_t largest_ns = 0;

	for (size_t i = 0; i < selection->count; i++) {
		const struct choice *choice = &selection->choices[i];

		largest_ns =
			max_u64(largest_ns, choice->step->kind == STEP_ALL ? choice->largest_ns
									   : choice->sum.total_ns);
	}
	table.ns_width = end - digits_before(end, largest_ns);
	table.seconds_width = end - decimal_before(end, largest_ns, NS_PER_S, 1000);
	return write_rows(&table, write_sum_total, write_row_total);
}

/* `line` is all zeros between calls, so a row costs only its own cells and one copy. */
static void write_cells(struct timed_table *table, const struct bucket_times *cells)
{
	const struct activity *activity = table->selection->activity;
	size_t size = table->ends[cells->end], from = cells->end ? table->ends[cells->first] : 0;

	for (uint32_t i = cells->first; i < cells->end; i++) {
		if (cells->ns[i])
			decimal_before(table->line + table->ends[i + 1], cells->ns[i],
				       activity_bucket_ns(activity, i), 100);
	}
	fwrite_unlocked(table->line, 1, size, table->out);
	putc_unlocked('\n', table->out);
	memcpy(table->line + from, table->zeros + from, size - from);
}

static void write_sum_cells(struct timed_table *table, const struct row_sum *sum)
{
	write_cells(table, &sum->cells);
}

static void write_row_cells(void *context, const struct row *row, UNUSED struct sort_key key)
{
	struct timed_table *table = context;

	write_row_name(table, row);
	bucket_times_add_row(&table->cells, table->selection->activity, row);
	write_cells(table, &table->cells);
	bucket_times_clear(&table->cells);
}

static void raise_peaks(struct timed_table *table, const struct bucket_times *cells)
{
	for (uint32_t i = cells->first; i < cells->end; i++)
		table->peaks[i] = max_u64(table->peaks[i], cells->ns[i]);
}

static void raise_peaks_by_row(void *context, const struct row *row, UNUSED struct sort_key key)
{
	struct timed_table *table = context;

	bucket_times_add_row(&table->cells, table->selection->activity, row);
	raise_peaks(table, &table->cells);
	bucket_times_clear(&table->cells);
}

static int plan_columns(struct timed_table *table, bool may_overlap)
{
	struct selection *selection = table->selection;
	uint32_t count = selection->activity->axis.count;
	char figure[FIGURE_BYTES], *end = figure + sizeof(figure);
	int err = 0;

	for (size_t i = 0; i < selection->count && !err; i++) {
		const struct choice *choice = &selection->choices[i];

		raise_peaks(table, &choice->sum.cells);
		if (may_overlap && choice->step->kind == STEP_ALL)
			err = selection_visit(selection, choice, false, raise_peaks_by_row, table);
	}
	for (uint32_t i = 0; i < count; i++) {
		uint64_t bucket_ns = activity_bucket_ns(selection->activity, i);

		table->ends[i + 1] = table->ends[i] + 1 +
				     (end - decimal_before(end, table->peaks[i], bucket_ns, 100));
	}

	size_t size = table->ends[count];

	table->zeros = malloc(2 * size + 1);
	if (!table->zeros)
		return -ENOMEM;
	memset(table->zeros, ' ', size);
	for (uint32_t i = 0; i < count; i++)
		decimal_before(table->zeros + table->ends[i + 1], 0, 1, 100);
	table->line = memcpy(table->zeros + size, table->zeros, size);
	return err;
}

int table_write_timed(FILE *out, struct selection *selection, bool may_overlap)
{
	size_t count = selection->activity->axis.count;
	struct timed_table table = {out, selection, .peaks = calloc(count, sizeof(uint64_t)),
				    .ends = calloc(count + 1, sizeof(size_t))};
	int err = bucket_times_init(&table.cells, selection->activity) && table.peaks && table.ends
			  ? plan_columns(&table, may_overlap)
			  : -ENOMEM;

	if (!err)
		err = write_rows(&table, write_sum_cells, write_row_cells);
	free(table.cells.ns);
	free(table.peaks);
	free(table.ends);
	free(table.zeros);
	return err;
}
