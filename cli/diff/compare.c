#include "cli/diff/compare.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

#define FLOOR_BYTES (1 << 20)

#define SPAN(member) offsetof(struct span_row, member)
#define RUN(member) offsetof(struct snapshot, member)
#define GATED_SUM (FIGURE_GATED | FIGURE_ADDS_UP)

static const struct figure span_figures[SPAN_CHANGES] = {
	[CHANGE_TOTAL] = {"total_ns", "total", SPAN(total_ns), UNIT_NS, GATED_SUM},
	[CHANGE_COUNT] = {"count", "count", SPAN(count), UNIT_COUNT, FIGURE_ADDS_UP},
	[CHANGE_P50] = {"p50_ns", "p50", SPAN(durations.p50_ns), UNIT_NS,
			FIGURE_GATED | FIGURE_PER_SPAN},
	[CHANGE_P99] = {"p99_ns", "p99", SPAN(durations.p99_ns), UNIT_NS},
};

static const struct figure run_figures[] = {
	{"gc.total_ns", "GC time", RUN(gc.total_ns), UNIT_NS, GATED_SUM},
	{"gc.count", "collections", RUN(gc.count), UNIT_COUNT, FIGURE_ADDS_UP},
	{"gc.stopped_ns", "stopped for GC", RUN(gc.stopped_ns), UNIT_NS, FIGURE_ADDS_UP},
	{"gc.p99_pause_ns", "p99 pause", RUN(gc.pauses.p99_ns), UNIT_NS},
	{"gc.max_pause_ns", "longest pause", RUN(gc.pauses.max_ns), UNIT_NS},
	{"heap.allocated_bytes", "allocated", RUN(heap.allocated_bytes), UNIT_BYTES, GATED_SUM},
	{"heap.copied_bytes", "copied during GC", RUN(heap.copied_bytes), UNIT_BYTES,
	 FIGURE_ADDS_UP},
	{"heap.max_live_bytes", "maximum residency", RUN(heap.max_live_bytes), UNIT_BYTES,
	 FIGURE_GATED},
	{"heap.max_size_bytes", "maximum size", RUN(heap.max_size_bytes), UNIT_BYTES},
};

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
	uint64_t old = change->values[OLD] == FIGURE_NONE ? 0 : change->values[OLD];
	uint64_t new = change->values[NEW] == FIGURE_NONE ? 0 : change->values[NEW];

	return max_u64(old, new) - min_u64(old, new);
}

/* Either row may be NULL. NEW's sums are scaled to OLD's amount of work. */
static struct change measure(const struct comparison *comparison, const struct figure *figure,
			     const void *old, const void *new)
{
	struct change change = {figure, {FIGURE_NONE, FIGURE_NONE}};
	const uint64_t *work = comparison->work;
	uint64_t *values = change.values;

	if (old)
		memcpy(&values[OLD], (const char *)old + figure->at, sizeof(*values));
	if (new)
		memcpy(&values[NEW], (const char *)new + figure->at, sizeof(*values));
	if (comparison->per && (figure->traits & FIGURE_ADDS_UP) && values[NEW] != FIGURE_NONE) {
		unsigned __int128 scaled =
			((unsigned __int128)values[NEW] * work[OLD] + work[NEW] / 2) / work[NEW];

		values[NEW] = scaled < FIGURE_NONE ? (uint64_t)scaled : FIGURE_NONE - 1;
	}
	return change;
}

/* `spans` is how many times a change in a figure per span is felt. */
static void judge(struct comparison *comparison, struct change *change, uint64_t spans)
{
	const struct figure *figure = change->figure;
	uint64_t least = figure->unit == UNIT_BYTES ? FLOOR_BYTES : comparison->floor_ns;
	uint64_t times = (figure->traits & FIGURE_PER_SPAN) && spans != FIGURE_NONE ? spans : 1;

	if (comparison->threshold_percent < 0 || !(figure->traits & FIGURE_GATED) ||
	    !is_known(change))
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

	for (size_t i = 0; i < SPAN_CHANGES; i++) {
		pair.changes[i] = measure(comparison, &span_figures[i], old, new);
		if (old && new && !pair.folded)
			judge(comparison, &pair.changes[i], min_u64(old->count, new->count));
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

/* These have different units, so it is their shares that compare. */
static int order_changes(const void *first, const void *second)
{
	const struct change *a = first, *b = second;
	double a_share = is_known(a) ? fabs(change_percent(a)) : -1;
	double b_share = is_known(b) ? fabs(change_percent(b)) : -1;
	int order = (a_share < b_share) - (a_share > b_share);

	return order ? order : (int)(a->figure - b->figure);
}

static const struct snapshot *if_it_has_gc(const struct snapshot *snapshot)
{
	return snapshot->flags & SNAPSHOT_HAS_GC ? snapshot : NULL;
}

static void sort(struct buffer *items, size_t size, int (*order)(const void *, const void *))
{
	if (items->size)
		qsort(items->bytes, items->size / size, size, order);
}

int comparison_make(struct comparison *comparison)
{
	pair_spans(comparison);
	comparison_pair_bands(comparison);
	for (size_t i = 0; i < ARRAY_SIZE(run_figures); i++) {
		struct change change = measure(comparison, &run_figures[i],
					       if_it_has_gc(comparison->snapshots[OLD]),
					       if_it_has_gc(comparison->snapshots[NEW]));

		judge(comparison, &change, 1);
		if (change.values[OLD] != FIGURE_NONE || change.values[NEW] != FIGURE_NONE)
			buffer_append(&comparison->run, &change, sizeof(change));
	}
	sort(&comparison->spans, sizeof(struct span_pair), order_pairs);
	sort(&comparison->run, sizeof(struct change), order_changes);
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
