#include "snapshot/tally.h"

#include <errno.h>
#include <stdlib.h>

#include "base/huge_pages.h"

static struct tally_row *row_create(struct tally *tally, enum delta_kind kind)
{
	size_t size = sizeof(struct tally_row) + delta_figure_count(kind) * sizeof(uint64_t);
	struct buffer *spare = &tally->spare_threads;

	if (kind == DELTA_THREAD && spare->size) {
		spare->size -= sizeof(void *);
		return memset(BUFFER_ITEMS(spare, void *)[BUFFER_COUNT(spare, void *)], 0, size);
	}
	return region_allocate(&tally->memory, size);
}

struct tally_row *tally_add_row(struct tally *tally, enum delta_kind kind, uint64_t key)
{
	struct tally_row *row = row_create(tally, kind);

	if (!row || !map_put(&tally->rows[kind], key, row))
		return NULL;
	row->key = key;
	row->figures = (uint64_t *)(row + 1);
	return row;
}

static struct tally_row *row_for(struct tally *tally, enum delta_kind kind, uint64_t key)
{
	return map_get(&tally->rows[kind], key) ?: tally_add_row(tally, kind, key);
}

static void row_finish(struct tally_row *row)
{
	free((void *)row->text.bytes);
	histogram_finish(&row->histogram);
}

/* Digits 0 to 7 are the key's bytes, and 8 to 15 the weight's, inverted so that large comes first.
 */
static uint8_t sort_digit(const struct ranked_row *row, unsigned digit)
{
	return (digit < 8 ? row->key : ~row->weight) >> digit % 8 * 8;
}

/* A radix sort. `ranked` has room for twice the rows and one more, and gets a zeroed row at the
 * end. */
static void sort_ranked(struct ranked_row *ranked, size_t count)
{
	struct ranked_row *from = ranked, *to = ranked + count;
	uint64_t varying[2] = {0};

	for (size_t i = 1; i < count; i++) {
		varying[0] |= ranked[i].key ^ ranked->key;
		varying[1] |= ranked[i].weight ^ ranked->weight;
	}
	for (unsigned digit = 0; digit < 16; digit++) {
		if (!(uint8_t)(varying[digit / 8] >> digit % 8 * 8))
			continue;

		uint32_t starts[257] = {0};
		struct ranked_row *sorted = to;

		for (size_t i = 0; i < count; i++)
			starts[sort_digit(&from[i], digit) + 1]++;
		for (size_t i = 1; i < 256; i++)
			starts[i] += starts[i - 1];
		for (size_t i = 0; i < count; i++)
			to[starts[sort_digit(&from[i], digit)]++] = from[i];
		to = from;
		from = sorted;
	}
	memmove(ranked, from, count * sizeof(*ranked));
	ranked[count] = (struct ranked_row){0};
}

struct ranked_row *tally_rank(const struct tally *tally, enum delta_kind kind,
			      uint64_t (*weigh)(const uint64_t *figures))
{
	const struct map *rows = &tally->rows[kind];
	struct ranked_row *ranked = huge_pages_malloc((2 * rows->count + 1) * sizeof(*ranked));
	struct tally_row *row;
	size_t count = 0;

	if (!ranked)
		return NULL;
	for (size_t at = 0; (row = map_next(rows, &at));)
		ranked[count++].row = row;
	/* Apart from the loop above, so that the processor can fetch many rows at once. */
	for (struct ranked_row *next = ranked; next < ranked + count; next++)
		*next = (struct ranked_row){weigh ? weigh(next->row->figures) : 0, next->row->key,
					    next->row};
	sort_ranked(ranked, count);
	return realloc(ranked, (count + 1) * sizeof(*ranked)) ?: ranked;
}

static bool is_foldable(const struct tally *tally, const struct tally_row *thread)
{
	return thread->figures[THREAD_FORGOTTEN] &&
	       (!tally->partial || thread->figures[THREAD_BORN_NS]);
}

static int fold_threads(struct tally *tally)
{
	struct tally_row *others = row_for(tally, DELTA_THREAD, THREAD_KEY_OTHERS);
	struct ranked_row *ranked = others ? tally_rank(tally, DELTA_THREAD, thread_busy_ns) : NULL;

	if (!ranked)
		return -ENOMEM;
	tally->foldable = 0;
	for (struct ranked_row *next = ranked; next->row; next++) {
		if (!is_foldable(tally, next->row))
			continue;
		if (tally->foldable < tally->thread_limit) {
			tally->foldable++;
			tally->fold_below_ns = next->weight + 1;
			continue;
		}
		thread_fold(others->figures, next->row->figures);
		map_remove(&tally->rows[DELTA_THREAD], next->row->key);
		row_finish(next->row);
		buffer_append(&tally->spare_threads, &next->row, sizeof(void *));
	}
	free(ranked);
	return 0;
}

/* Folding also sorts the living threads, so it is done less often when there are many. */
static size_t fold_at(const struct tally *tally)
{
	return max_u64(2 * tally->thread_limit, tally->rows[DELTA_THREAD].count / 8);
}

static void add_stack(struct tally *tally, const struct figure_delta *delta)
{
	struct sampled_stack stack;

	stack_read_delta(&stack, delta);
	stack_tally_add(&tally->stacks, &stack);
}

int tally_add(struct tally *tally, const struct buffer *deltas)
{
	struct figure_delta delta;

	for (size_t at = 0; delta_next(deltas, &at, &delta);) {
		if (delta.kind == DELTA_STACK) {
			add_stack(tally, &delta);
			continue;
		}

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
	return tally->stacks.failed ? -ENOMEM : 0;
}

void tally_drain(struct tally *tally, struct buffer *out)
{
	struct tally_row *row;

	for (enum delta_kind kind = 0; kind < DELTA_KINDS; kind++) {
		for (size_t at = 0; (row = map_next(&tally->rows[kind], &at));)
			delta_drain(out, kind, row->key, row->figures, row->text, &row->histogram);
	}
	stack_tally_drain(&tally->stacks, out);
	tally_finish(tally);
}

void tally_finish(struct tally *tally)
{
	struct tally_row *row;

	for (enum delta_kind kind = 0; kind < DELTA_KINDS; kind++) {
		for (size_t at = 0; (row = map_next(&tally->rows[kind], &at));)
			row_finish(row);
		map_finish(&tally->rows[kind]);
	}
	region_finish(&tally->memory);
	buffer_finish(&tally->spare_threads);
	stack_tally_finish(&tally->stacks);
	*tally = (struct tally){tally->thread_limit, tally->partial, tally->stacks};
}
