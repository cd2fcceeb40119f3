#include "snapshot/tally.h"

#include <errno.h>
#include <stdlib.h>

static struct tally_row *row_for(struct tally *tally, enum delta_kind kind, uint64_t key)
{
	struct tally_row *row = map_get(&tally->rows[kind], key);

	if (row)
		return row;
	row = calloc(1, sizeof(*row) + delta_figure_count(kind) * sizeof(uint64_t));
	if (!row || !map_put(&tally->rows[kind], key, row)) {
		free(row);
		return NULL;
	}
	row->key = key;
	return row;
}

static void row_destroy(struct tally_row *row)
{
	free((void *)row->text.bytes);
	histogram_finish(&row->histogram);
	free(row);
}

static int compare_ranked(const void *left, const void *right)
{
	const struct ranked_row *a = left, *b = right;

	if (a->weight != b->weight)
		return a->weight > b->weight ? -1 : 1;
	return (a->row->key > b->row->key) - (a->row->key < b->row->key);
}

struct ranked_row *tally_rank(const struct tally *tally, enum delta_kind kind,
			      uint64_t (*weigh)(const uint64_t *figures))
{
	struct ranked_row *ranked = calloc(tally->rows[kind].count + 1, sizeof(*ranked));
	struct tally_row *row;
	size_t count = 0;

	if (!ranked)
		return NULL;
	for (size_t at = 0; (row = map_next(&tally->rows[kind], &at));)
		ranked[count++] = (struct ranked_row){weigh ? weigh(row->figures) : 0, row};
	qsort(ranked, count, sizeof(*ranked), compare_ranked);
	return ranked;
}

static bool is_foldable(const struct tally *tally, const struct tally_row *thread)
{
	return thread->figures[THREAD_FORGOTTEN] &&
	       (!tally->partial || thread->figures[THREAD_BORN_NS]);
}

static int fold_threads(struct tally *tally)
{
	struct tally_row *others = row_for(tally, DELTA_THREAD, THREAD_KEY_OTHERS);
	const struct map *rows = &tally->rows[DELTA_THREAD];
	struct ranked_row *ranked = others ? calloc(rows->count + 1, sizeof(*ranked)) : NULL;
	struct tally_row *row;
	size_t count = 0;

	if (!ranked)
		return -ENOMEM;
	for (size_t at = 0; (row = map_next(rows, &at));) {
		if (is_foldable(tally, row))
			ranked[count++] = (struct ranked_row){thread_busy_ns(row->figures), row};
	}
	qsort(ranked, count, sizeof(*ranked), compare_ranked);
	tally->foldable = 0;
	for (struct ranked_row *next = ranked; next->row; next++) {
		if (tally->foldable < tally->thread_limit) {
			tally->foldable++;
			tally->fold_below_ns = next->weight + 1;
			continue;
		}
		thread_fold(others->figures, next->row->figures);
		map_remove(&tally->rows[DELTA_THREAD], next->row->key);
		row_destroy(next->row);
	}
	free(ranked);
	return 0;
}

/* A fold visits the living threads too, so the more of them there are, the longer it waits. */
static size_t fold_at(const struct tally *tally)
{
	return max_u64(2 * tally->thread_limit, tally->rows[DELTA_THREAD].count / 8);
}

int tally_add(struct tally *tally, const struct buffer *deltas)
{
	struct figure_delta delta;

	for (size_t at = 0; delta_next(deltas, &at, &delta);) {
		struct tally_row *row = row_for(tally, delta.kind, delta.key);

		if (!row ||
		    !histogram_add_drained(&row->histogram, delta.histogram, delta.histogram_end))
			return -ENOMEM;
		delta_add_figures(delta.kind, row->figures, delta.figures);
		if (delta.text.size) {
			free((void *)row->text.bytes);
			row->text = strview_copy(delta.text);
		}
		if (delta.kind == DELTA_THREAD && is_foldable(tally, row) &&
		    ++tally->foldable > fold_at(tally) && fold_threads(tally))
			return -ENOMEM;
	}
	return 0;
}

void tally_drain(struct tally *tally, struct buffer *out)
{
	struct tally_row *row;

	for (enum delta_kind kind = 0; kind < DELTA_KINDS; kind++) {
		for (size_t at = 0; (row = map_next(&tally->rows[kind], &at));)
			delta_drain(out, kind, row->key, row->figures, row->text, &row->histogram);
	}
	tally_finish(tally);
}

void tally_finish(struct tally *tally)
{
	struct tally_row *row;

	for (enum delta_kind kind = 0; kind < DELTA_KINDS; kind++) {
		for (size_t at = 0; (row = map_next(&tally->rows[kind], &at));)
			row_destroy(row);
		map_finish(&tally->rows[kind]);
	}
	tally->foldable = 0;
	tally->fold_below_ns = 0;
}
