/* Each trend comes from the worker in which it grows most, since a sum would hide one leak. */
#include <stdlib.h>

#include "snapshot/merging.h"
#include "snapshot/trend_fit.h"

#define ROWS_MAX 256

struct pick {
	struct trend_row row;
	struct part_row from;
};

static bool is_same(const struct pick *a, const struct pick *b)
{
	return a->row.kind == b->row.kind &&
	       !merging_compare_texts(&a->from, a->row.name, &b->from, b->row.name) &&
	       !merging_compare_texts(&a->from, a->row.module, &b->from, b->row.module) &&
	       !merging_compare_texts(&a->from, a->row.place, &b->from, b->row.place);
}

static int compare_picks(const void *a, const void *b)
{
	const struct trend_row *left = a, *right = b;

	return left->kind != right->kind ? (left->kind < right->kind ? -1 : 1)
					 : trend_compare(a, b);
}

static void add_table(struct merging *merging, enum snapshot_table table)
{
	struct buffer all = {0};
	size_t kept = 0;

	for (const struct merge_part *part = merging->parts;
	     part < merging->parts + merging->part_count; part++) {
		snapshot_for_each (struct trend_row, row, part->snapshot, table)
			buffer_append(&all, &(struct pick){*row, {part}}, sizeof(struct pick));
	}

	struct pick *picks = BUFFER_ITEMS(&all, struct pick);
	size_t count = BUFFER_COUNT(&all, struct pick);

	buffer_sort(&all, sizeof(*picks), compare_picks);
	for (size_t i = 0; i < count && kept < ROWS_MAX; i++) {
		const struct merge_part *part = picks[i].from.part;
		struct trend_row row = picks[i].row;
		size_t at = 0;

		while (at < kept && !is_same(&picks[at], &picks[i]))
			at++;
		if (at < kept)
			continue;
		picks[kept++] = picks[i];
		row.pid = row.pid ? row.pid : part->snapshot->pid;
		row.start_ns += part->shift_ns;
		row.end_ns += part->shift_ns;
		row.name = merging_copy_text(merging, part, row.name);
		row.module = merging_copy_text(merging, part, row.module);
		row.place = merging_copy_text(merging, part, row.place);
		draft_add_row(&merging->draft, table, &row);
	}
	merging->draft.failed |= all.failed;
	buffer_finish(&all);
}

void merging_add_trends(struct merging *merging)
{
	struct profile_figures *sum = &merging->draft.head.profile;

	add_table(merging, SNAPSHOT_TRENDS);
	add_table(merging, SNAPSHOT_BANDS);
	for (size_t i = 0; i < merging->part_count; i++) {
		const struct profile_figures *profile = &merging->parts[i].snapshot->profile;

		sum->breakdown = sum->breakdown ? sum->breakdown : profile->breakdown;
		sum->sample_count += profile->sample_count;
		sum->band_count = max_u64(sum->band_count, profile->band_count);
	}
}
