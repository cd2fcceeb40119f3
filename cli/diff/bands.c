/* Compares the peaks of the largest heap bands, over all runs of a side. They do not count towards
 * the gate. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/diff/compare.h"
#include "snapshot/figure.h"

#define LARGEST 10 /* of each side */

static const struct figure peak = {.unit = FIGURE_BYTES};

/* Bands match without their source location, since line numbers change between versions. */
static struct band_pair *pair_for(struct buffer *pairs, const char *name, const char *module)
{
	struct band_pair *all = BUFFER_ITEMS(pairs, struct band_pair);

	for (size_t i = 0; i < BUFFER_COUNT(pairs, struct band_pair); i++) {
		if (!strcmp(all[i].name, name) && !strcmp(all[i].module, module))
			return &all[i];
	}
	return buffer_append(pairs,
			     &(struct band_pair){name, module, {&peak, {FIGURE_NONE, FIGURE_NONE}}},
			     sizeof(*all));
}

/* A .hp file starts a stack with its number, as in "(299)main", which differs between builds. */
static const char *without_number(const char *name)
{
	size_t digits = *name == '(' ? strspn(name + 1, "0123456789") : 0;

	return digits && name[digits + 1] == ')' && name[digits + 2] ? name + digits + 2 : name;
}

static void add_run(struct comparison *comparison, enum side side, const struct snapshot *snapshot)
{
	const struct trend_row *rows = snapshot_rows(snapshot, SNAPSHOT_BANDS);
	size_t count = snapshot_count(snapshot, SNAPSHOT_BANDS);

	for (const struct trend_row *row = rows; row < rows + count; row++) {
		struct band_pair *pair = pair_for(
			&comparison->bands, without_number(snapshot_text(snapshot, row->name)),
			snapshot_text(snapshot, row->module));
		size_t larger = 0;

		if (!pair)
			return;
		for (size_t i = 0; i < count; i++)
			larger += rows[i].peak > row->peak ||
				  (rows[i].peak == row->peak && rows + i < row);
		pair->is_large |= larger < LARGEST;
		figure_raise(&pair->change.values[side], (uint64_t)fmin(row->peak, 0x1p63));
	}
}

static int order_pairs(const void *first, const void *second)
{
	const struct band_pair *a = first, *b = second;
	uint64_t a_size = change_size(&a->change), b_size = change_size(&b->change);

	if (a->is_large != b->is_large)
		return b->is_large - a->is_large;
	return a_size != b_size ? (a_size < b_size ? 1 : -1) : strcmp(a->name, b->name);
}

void comparison_pair_bands(struct comparison *comparison)
{
	for (enum side side = OLD; side < SIDES; side++) {
		if (!snapshot_count(comparison->sides[side].runs->snapshot, SNAPSHOT_BANDS))
			return;
	}
	for (enum side side = OLD; side < SIDES; side++) {
		for_each_run (run, &comparison->sides[side])
			add_run(comparison, side, run->snapshot);
	}

	struct band_pair *pairs = BUFFER_ITEMS(&comparison->bands, struct band_pair);
	size_t count = BUFFER_COUNT(&comparison->bands, struct band_pair);

	buffer_sort(&comparison->bands, sizeof(*pairs), order_pairs);
	while (count && !pairs[count - 1].is_large)
		count--;
	comparison->bands.size = count * sizeof(*pairs);
}
