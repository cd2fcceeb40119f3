#include "cli/diff/compare.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "cli/diff/gate.h"
#include "cli/diff/sample.h"

static const struct figure elapsed = {"elapsed_ns", offsetof(struct snapshot, end_ns), FIGURE_NS,
				      MERGE_SUM, .in[FOR_DIFF] = {"elapsed time", .gated = true}};
static const struct figure_set elapsed_set = {&elapsed, 1, ""};

double change_percent(const struct change *change)
{
	double old = (double)change->values[OLD], new = (double)change->values[NEW];

	if (!change_is_known(change))
		return NAN;
	return old > 0 ? 100 * (new - old) / old : new > 0 ? INFINITY : 0;
}

uint64_t change_size(const struct change *change)
{
	uint64_t old = zero_if_unknown(change->values[OLD]);
	uint64_t new = zero_if_unknown(change->values[NEW]);

	return max_u64(old, new) - min_u64(old, new);
}

/* One row of each run, or NULL where a run has none. */
struct run_rows {
	const void *of[SIDES][RUNS_MAX];
};

uint64_t comparison_scale(const struct comparison *comparison, const struct compared_run *run,
			  uint64_t sum)
{
	if (!comparison->per || sum == FIGURE_NONE)
		return sum;

	unsigned __int128 scaled =
		((unsigned __int128)sum * comparison->sides[OLD].work + run->work / 2) / run->work;

	return scaled < FIGURE_NONE ? (uint64_t)scaled : FIGURE_NONE - 1;
}

static struct change measure(const struct comparison *comparison, const struct figure_set *set,
			     const struct figure *figure, const struct run_rows *rows)
{
	struct change change = {figure, .set = set};
	struct sample samples[SIDES];

	for (enum side side = OLD; side < SIDES; side++) {
		const struct run_group *group = &comparison->sides[side];

		samples[side].count = 0;
		for_each_run (run, group) {
			const void *row = rows->of[side][run - group->runs];

			if (!row || !figure_is_known(set, figure, run->snapshot->flags))
				continue;

			uint64_t value = figure == &elapsed ? snapshot_length_ns(row)
							    : figure_get(figure, row);

			if (figure_is_cumulative(figure))
				value = comparison_scale(comparison, run, value);
			sample_add(&samples[side], value);
		}
		change.values[side] = sample_median(&samples[side]);
	}
	change.spread = sample_spread(samples);
	return change;
}

static void add_pair(struct comparison *comparison, struct span_pair pair,
		     const struct run_rows *rows)
{
	struct span_row medians[SIDES];

	for_each_figure (figure, &span_figure_set) {
		struct change change = measure(comparison, &span_figure_set, figure, rows);

		for (enum side side = OLD; side < SIDES; side++)
			*figure_place(figure, &medians[side]) =
				zero_if_unknown(change.values[side]);
	}
	for (enum side side = OLD; side < SIDES; side++) {
		const struct span_row *row = &medians[side];

		pair.durations[side] = (struct durations){
			(double)row->count,  (double)row->total_ns,  (double)row->p50_ns,
			(double)row->max_ns, (double)row->active_ns, (double)row->p5_ns};
	}
	for_each_figure_in (figure, &span_figure_set, FOR_DIFF)
		pair.changes[pair.change_count++] =
			measure(comparison, &span_figure_set, figure, rows);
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

/* One run's spans by key, then a zeroed one. */
struct sorted_spans {
	char *keys;
	struct keyed_row *rows, *next;
};

/* Free `keys` and `rows`, also after a failure. */
static bool sort_by_key(const struct snapshot *snapshot, struct sorted_spans *sorted)
{
	const struct span_row *rows = snapshot_rows(snapshot, SNAPSHOT_SPANS);
	size_t count = snapshot_count(snapshot, SNAPSHOT_SPANS), size;
	FILE *out = open_memstream(&sorted->keys, &size);

	if (!out)
		return false;
	for (size_t i = 0; i < count; i++) {
		text_write(out, snapshot_text(snapshot, rows[i].name), TEXT_TERMINAL);
		putc(rows[i].folded ? '\n' : '\t', out);
		text_write(out, snapshot_text(snapshot, rows[i].category), TEXT_TERMINAL);
		putc('\0', out);
	}

	bool failed = ferror(out);
	struct keyed_row *keyed = fclose(out) || failed ? NULL : calloc(count + 1, sizeof(*keyed));
	const char *key = sorted->keys;

	if (!keyed)
		return false;
	for (size_t i = 0; i < count; i++, key += strlen(key) + 1)
		keyed[i] = (struct keyed_row){key, &rows[i]};
	qsort(keyed, count, sizeof(*keyed), order_keyed);
	sorted->next = sorted->rows = keyed;
	return true;
}

/* Takes the first key that is left, from every run that has it. False if none is left. */
static bool pair_next(struct comparison *comparison, struct sorted_spans sorted[SIDES][RUNS_MAX])
{
	struct span_pair pair = {0};
	struct run_rows rows = {0};
	const char *key = NULL;

	for (enum side side = OLD; side < SIDES; side++) {
		for (size_t i = 0; i < comparison->sides[side].count; i++) {
			const char *next = sorted[side][i].next->key;

			key = next && (!key || strcmp(next, key) < 0) ? next : key;
		}
	}
	if (!key)
		return false;
	for (enum side side = OLD; side < SIDES; side++) {
		for (size_t i = 0; i < comparison->sides[side].count; i++) {
			const struct snapshot *snapshot = comparison->sides[side].runs[i].snapshot;
			struct keyed_row **next = &sorted[side][i].next;
			const struct span_row *row =
				(*next)->key && !strcmp((*next)->key, key) ? (*next)++->row : NULL;

			rows.of[side][i] = row;
			if (!row)
				continue;
			pair.is_in[side] = true;
			pair.name = snapshot_text(snapshot, row->name);
			pair.category = snapshot_text(snapshot, row->category);
			pair.folded = row->folded;
		}
	}
	add_pair(comparison, pair, &rows);
	return true;
}

static void pair_spans(struct comparison *comparison)
{
	struct sorted_spans sorted[SIDES][RUNS_MAX] = {0};

	for (enum side side = OLD; side < SIDES; side++) {
		for (size_t i = 0; i < comparison->sides[side].count; i++)
			comparison->spans.failed |= !sort_by_key(
				comparison->sides[side].runs[i].snapshot, &sorted[side][i]);
	}
	while (!comparison->spans.failed && pair_next(comparison, sorted))
		continue;
	for (enum side side = OLD; side < SIDES; side++) {
		for (size_t i = 0; i < comparison->sides[side].count; i++) {
			free(sorted[side][i].keys);
			free(sorted[side][i].rows);
		}
	}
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
	double a_share = change_is_known(a) ? fabs(change_percent(a)) : -1;
	double b_share = change_is_known(b) ? fabs(change_percent(b)) : -1;
	int order = (a_share < b_share) - (a_share > b_share);

	if (!order)
		order = strcmp(a->set->path, b->set->path);
	if (!order)
		order = a->figure->in[FOR_DIFF].order - b->figure->in[FOR_DIFF].order;
	return order ? order : (a->figure->at > b->figure->at) - (a->figure->at < b->figure->at);
}

static void compare_set(struct comparison *comparison, const struct figure_set *set,
			const struct run_rows *heads)
{
	for_each_figure (figure, set) {
		struct change change = measure(comparison, set, figure, heads);

		for (enum side side = OLD; side < SIDES; side++)
			*figure_place(figure, &comparison->heads[side]) = change.values[side];
		if (figure->in[FOR_DIFF].name &&
		    (change.values[OLD] != FIGURE_NONE || change.values[NEW] != FIGURE_NONE))
			buffer_append(&comparison->run, &change, sizeof(change));
	}
}

int comparison_make(struct comparison *comparison)
{
	struct run_rows heads = {0};

	for (enum side side = OLD; side < SIDES; side++) {
		struct run_group *group = &comparison->sides[side];
		struct sample works = {0}, lengths = {0};

		for_each_run (run, group) {
			heads.of[side][run - group->runs] = run->snapshot;
			sample_add(&works, run->work);
			sample_add(&lengths, snapshot_length_ns(run->snapshot));
		}
		group->work = sample_median(&works);
		group->length_ns = sample_median(&lengths);
	}
	pair_spans(comparison);
	comparison_pair_bands(comparison);
	comparison_pair_functions(comparison);
	compare_set(comparison, &elapsed_set, &heads);
	for_each_run_set (set)
		compare_set(comparison, set, &heads);
	gate_judge(comparison);
	buffer_sort(&comparison->spans, sizeof(struct span_pair), order_pairs);
	buffer_sort(&comparison->run, sizeof(struct change), order_changes);
	return comparison->spans.failed || comparison->run.failed || comparison->bands.failed ||
			       comparison->functions.failed
		       ? -ENOMEM
		       : 0;
}

void comparison_finish(struct comparison *comparison)
{
	buffer_finish(&comparison->spans);
	buffer_finish(&comparison->run);
	buffer_finish(&comparison->bands);
	buffer_finish(&comparison->functions);
}
