/* The tables of counters and marks. */
#include "report/report.h"

#include "base/units.h"
#include "report/text/describe.h"
#include "report/text/table.h"

/* Picks the `most` rows that have the largest counts. Of equals it picks the first. */
struct busiest {
	uint64_t least; /* a row with less is left out */
	size_t equals;  /* and so many with just that are shown */
};

static struct busiest find_busiest(const struct snapshot *snapshot, enum snapshot_table table,
				   size_t count_at, size_t most)
{
	const char *counts = (const char *)snapshot_rows(snapshot, table) + count_at;
	struct busiest busiest = {0, SIZE_MAX};

	/* The largest `least` that `most` rows reach, a bit at a time. */
	for (uint64_t bit = UINT64_C(1) << 63; bit && snapshot_count(snapshot, table) > most;
	     bit >>= 1) {
		size_t reaching = 0;

		for (size_t i = 0; i < snapshot_count(snapshot, table); i++)
			reaching += *(const uint64_t *)(counts + i * snapshot_row_size(table)) >=
				    (busiest.least | bit);
		if (reaching >= most)
			busiest.least |= bit;
		else
			busiest.equals = most - reaching;
	}
	return busiest;
}

static bool shows_row(struct table *table, struct busiest *busiest, uint64_t count)
{
	bool is_shown = count > busiest->least || (count == busiest->least && busiest->equals);

	busiest->equals -= is_shown && count == busiest->least;
	table->left_out += !is_shown;
	return is_shown;
}

int report_counters(FILE *out, const struct snapshot *snapshot, size_t most, size_t screen_width)
{
	static const struct table_column columns[] = {
		{"Counter", TEXT_LEFT},
		{"last", TEXT_RIGHT},
		{"min", TEXT_RIGHT},
		{"max", TEXT_RIGHT},
		FIGURE_COLUMNS(&counter_figure_set, FOR_TEXT),
		{NULL},
	};
	struct table table = {columns, .screen_width = screen_width};
	struct busiest busiest = find_busiest(snapshot, SNAPSHOT_COUNTERS,
					      offsetof(struct counter_row, updates), most);

	snapshot_for_each (struct counter_row, row, snapshot, SNAPSHOT_COUNTERS) {
		if (!shows_row(&table, &busiest, row->updates))
			continue;
		table_add(&table, snapshot_text(snapshot, row->name));
		table_add(&table, describe_level(snapshot, row, row->last).text);
		table_add(&table, describe_level(snapshot, row, row->min).text);
		table_add(&table, describe_level(snapshot, row, row->max).text);
		table_add_figures(&table, row);
	}
	return table_finish(&table, out);
}

int report_marks(FILE *out, const struct snapshot *snapshot, size_t most, size_t screen_width)
{
	static const struct table_column columns[] = {
		{"Mark", TEXT_LEFT},
		FIGURE_COLUMNS(&mark_figure_set, FOR_TEXT),
		{NULL},
	};
	struct table table = {columns, .screen_width = screen_width};
	struct busiest busiest =
		find_busiest(snapshot, SNAPSHOT_MARKS, offsetof(struct mark_row, count), most);

	snapshot_for_each (struct mark_row, row, snapshot, SNAPSHOT_MARKS) {
		if (!shows_row(&table, &busiest, row->count))
			continue;
		table_add(&table, snapshot_text(snapshot, row->name));
		table_add_figures(&table, row);
	}
	return table_finish(&table, out);
}
