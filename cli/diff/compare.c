#include "cli/diff/compare.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

#define FLOOR_BYTES (1 << 20)

static bool is_known(const struct change *change)
{
	return change->values[OLD] != FIGURE_NONE && change->values[NEW] != FIGURE_NONE;
}

double change_percent(const struct change *change)
{
	double old = (double)change->values[OLD], new = (double)change->values[NEW];

	if (!is_known(change))
		return NAN;
	return old > 0 ? 100 * (new - old) / old : new > 0 ? INFINITY : 0;
}

uint64_t change_size(const struct change *change)
{
	uint64_t old = zero_if_unknown(change->values[OLD]);
	uint64_t new = zero_if_unknown(change->values[NEW]);

	return max_u64(old, new) - min_u64(old, new);
}

/* Either row may be NULL. NEW's sums are scaled to OLD's amount of work. */
static struct change measure(const struct comparison *comparison, const struct figure_set *set,
			     const struct figure *figure, const void *const *rows)
{
	struct change change = {figure, {FIGURE_NONE, FIGURE_NONE}, .set = set};
	const uint64_t *work = comparison->work;
	uint64_t *values = change.values;

	for (enum side side = OLD; side < SIDES; side++) {
		if (rows[side] && figure_is_known(set, figure, comparison->snapshots[side]->flags))
			values[side] = figure_get(figure, rows[side]);
	}
	if (comparison->per && figure_is_cumulative(figure) && values[NEW] != FIGURE_NONE) {
		unsigned __int128 scaled =
			((unsigned __int128)values[NEW] * work[OLD] + work[NEW] / 2) / work[NEW];

		values[NEW] = scaled < FIGURE_NONE ? (uint64_t)scaled : FIGURE_NONE - 1;
	}
	return change;
}

/* A rise in a figure of one span, such as the median, counts once for each of the `spans`. */
static void judge(struct comparison *comparison, struct change *change, uint64_t spans)
{
	const struct figure *figure = change->figure;
	uint64_t least = figure->unit == FIGURE_BYTES ? FLOOR_BYTES : comparison->floor_ns;
	uint64_t times = !figure_is_cumulative(figure) && spans != FIGURE_NONE ? spans : 1;

	if (comparison->threshold_percent < 0 || !figure->in[FOR_DIFF].gated || !is_known(change))
		return;
	change->over = change_percent(change) > comparison->threshold_percent &&
		       (unsigned __int128)change_size(change) * times >= least;
	comparison->gated++;
	comparison->over += change->over;
}

static void add_pair(struct comparison *comparison, const struct span_row *old,
		     const struct span_row *new)
{
	const struct snapshot *snapshot = comparison->snapshots[new ? NEW : OLD];
	const struct span_row *row = new ? new : old;
	struct span_pair pair = {
		.rows = {old, new},
		.name = snapshot_text(snapshot, row->name),
		.category = snapshot_text(snapshot, row->category),
		.folded = row->folded,
	};

	for_each_figure_in (figure, &span_figure_set, FOR_DIFF) {
		struct change *change = &pair.changes[pair.change_count++];

		*change = measure(comparison, &span_figure_set, figure, (const void *[]){old, new});
		if (old && new && !pair.folded)
			judge(comparison, change, min_u64(old->count, new->count));
	}
	buffer_append(&comparison->spans, &pair, sizeof(pair));
}

/* Spans match by their names as shown: JSON does not keep bytes that are not UTF-8. */
struct keyed_row {
	const char *key;
	const struct span_row *row;
};

static int order_keyed(const void *first, const void *second)
{
	const struct keyed_row *a = first, *b = second;
	int order = strcmp(a->key, b->key);

	return order ? order : (a->row > b->row) - (a->row < b->row);
}

/* The spans by key, then a zeroed one. Free the result and *keys, also after a failure. */
static struct keyed_row *sort_by_key(const struct snapshot *snapshot, char **keys)
{
	const struct span_row *rows = snapshot_rows(snapshot, SNAPSHOT_SPANS);
	size_t count = snapshot_count(snapshot, SNAPSHOT_SPANS), size;
	FILE *out = open_memstream(keys, &size);

	if (!out)
		return NULL;
	for (size_t i = 0; i < count; i++) {
		text_write(out, snapshot_text(snapshot, rows[i].name), TEXT_TERMINAL);
		putc(rows[i].folded ? '\n' : '\t', out);
		text_write(out, snapshot_text(snapshot, rows[i].category), TEXT_TERMINAL);
		putc('\0', out);
	}

	bool failed = ferror(out);
	struct keyed_row *keyed = fclose(out) || failed ? NULL : calloc(count + 1, sizeof(*keyed));
	const char *key = *keys;

	if (!keyed)
		return NULL;
	for (size_t i = 0; i < count; i++, key += strlen(key) + 1)
		keyed[i] = (struct keyed_row){key, &rows[i]};
	qsort(keyed, count, sizeof(*keyed), order_keyed);
	return keyed;
}

static void pair_spans(struct comparison *comparison)
{
	char *keys[SIDES] = {0};
	struct keyed_row *olds = sort_by_key(comparison->snapshots[OLD], &keys[OLD]);
	struct keyed_row *news = sort_by_key(comparison->snapshots[NEW], &keys[NEW]);

	comparison->spans.failed = !olds || !news;
	for (struct keyed_row *old = olds, *new = news; olds &&news && (old->row || new->row);) {
		int order = !old->row ? 1 : !new->row ? -1 : strcmp(old->key, new->key);

		add_pair(comparison, order <= 0 ? old->row : NULL, order >= 0 ? new->row : NULL);
		old += order <= 0;
		new += order >= 0;
	}
	free(olds);
	free(news);
	free(keys[OLD]);
	free(keys[NEW]);
}

static int order_pairs(const void *first, const void *second)
{
	const struct span_pair *a = first, *b = second;
	uint64_t a_size = change_size(a->changes), b_size = change_size(b->changes);
	int order = a_size != b_size ? (a_size < b_size ? 1 : -1) : strcmp(a->name, b->name);

	return order ? order : strcmp(a->category, b->category);
}

/* These have different units, so they are ordered by their change in percent. */
static int order_changes(const void *first, const void *second)
{
	const struct change *a = first, *b = second;
	double a_share = is_known(a) ? fabs(change_percent(a)) : -1;
	double b_share = is_known(b) ? fabs(change_percent(b)) : -1;
	int order = (a_share < b_share) - (a_share > b_share);

	if (!order)
		order = (int)(a->set - b->set);
	if (!order)
		order = a->figure->in[FOR_DIFF].order - b->figure->in[FOR_DIFF].order;
	return order ? order : (int)(a->figure - b->figure);
}

int comparison_make(struct comparison *comparison)
{
	const void *heads[SIDES] = {comparison->snapshots[OLD], comparison->snapshots[NEW]};

	pair_spans(comparison);
	comparison_pair_bands(comparison);
	for_each_run_set (set) {
		for_each_figure_in (figure, set, FOR_DIFF) {
			struct change change = measure(comparison, set, figure, heads);

			judge(comparison, &change, 1);
			if (change.values[OLD] != FIGURE_NONE || change.values[NEW] != FIGURE_NONE)
				buffer_append(&comparison->run, &change, sizeof(change));
		}
	}
	buffer_sort(&comparison->spans, sizeof(struct span_pair), order_pairs);
	buffer_sort(&comparison->run, sizeof(struct change), order_changes);
	return comparison->spans.failed || comparison->run.failed || comparison->bands.failed
		       ? -ENOMEM
		       : 0;
}

void comparison_finish(struct comparison *comparison)
{
	buffer_finish(&comparison->spans);
	buffer_finish(&comparison->run);
	buffer_finish(&comparison->bands);
}
