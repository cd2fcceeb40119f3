#include "snapshot/figure.h"

#include "snapshot/delta.h"

#define JSON(place, key) .in[FOR_JSON] = {key, .order = (place)}
#define TEXT(place, title, ...) .in[FOR_TEXT] = {title, .order = (place), __VA_ARGS__}
#define UNPAIRED(title) .in[FOR_UNPAIRED] = {title, .rare = true}
#define TOP(place, title, drop, help, ...) .in[FOR_TOP] = {title, help, place, drop, __VA_ARGS__}
#define DIFF(place, title, ...) .in[FOR_DIFF] = {title, .order = (place), __VA_ARGS__}
#define METRIC(name, help) .in[FOR_METRICS] = {name, help}
#define PAGE(name) .in[FOR_PAGE] = {name}

/* clang-format off */
#define COUNTED(index, key, unit, merge, ...) \
	{#key, AT(key), FIGURE_##unit, MERGE_##merge, FIGURE_COUNTED, index, __VA_ARGS__},
#define PEAK(index, key, unit, merge, ...) \
	{#key, AT(key), FIGURE_##unit, MERGE_##merge, FIGURE_PEAK, index, __VA_ARGS__},
#define DERIVED(key, unit, merge, ...) \
	{#key, AT(key), FIGURE_##unit, MERGE_##merge, FIGURE_DERIVED, __VA_ARGS__},

/* The first two members of a set. AT() says where its row has each field. */
#define FIGURES(list) (const struct figure[]){list(COUNTED, PEAK, DERIVED)}, FIGURE_LIST_LENGTH(list)

#define AT(key) offsetof(struct span_row, key)
const struct figure_set span_figure_set = {FIGURES(SPAN_FIGURE_LIST), ".spans[]",
					   .whole_at = AT(total_ns)};
#undef AT
#define AT(key) offsetof(struct instance_row, key)
const struct figure_set instance_figure_set = {FIGURES(INSTANCE_FIGURE_LIST), ".spans[].slowest[]"};
#undef AT
#define AT(key) offsetof(struct wait_row, key)
const struct figure_set wait_figure_set = {FIGURES(WAIT_FIGURE_LIST), ".waits[]"};
#undef AT
#define AT(key) offsetof(struct thread_row, key)
const struct figure_set thread_figure_set = {FIGURES(THREAD_FIGURE_LIST), ".threads[]"};
#undef AT
#define AT(key) offsetof(struct cap_row, key)
const struct figure_set cap_figure_set = {FIGURES(CAP_FIGURE_LIST), ".capabilities[]"};
#undef AT
#define AT(key) offsetof(struct counter_row, key)
const struct figure_set counter_figure_set = {FIGURES(COUNTER_FIGURE_LIST), ".counters[]"};
#undef AT
#define AT(key) offsetof(struct mark_row, key)
const struct figure_set mark_figure_set = {FIGURES(MARK_FIGURE_LIST), ".marks[]"};
#undef AT
#define AT(key) offsetof(struct generation_figures, key)
const struct figure_set generation_figure_set = {FIGURES(GENERATION_FIGURE_LIST),
						 ".gc.generations[]"};
#undef AT

const struct figure_set run_figure_sets[RUN_SETS] = {
#define AT(key) offsetof(struct snapshot, key)
	[RUN_SET_HEAD] = {FIGURES(HEAD_FIGURE_LIST), ""},
	[RUN_SET_PERIOD] = {FIGURES(PERIOD_FIGURE_LIST), ""},
#undef AT
#define AT(key) offsetof(struct snapshot, gc.key)
	[RUN_SET_GC] = {FIGURES(GC_FIGURE_LIST), ".gc", SNAPSHOT_HAS_GC},
#undef AT
#define AT(key) offsetof(struct snapshot, gc.nonmoving_syncs.key)
	[RUN_SET_SYNCS] = {FIGURES(SYNC_FIGURE_LIST), ".gc.nonmoving_syncs", SNAPSHOT_HAS_GC},
#undef AT
#define AT(key) offsetof(struct snapshot, gc.nonmoving_cycles.key)
	[RUN_SET_CYCLES] = {FIGURES(CYCLE_FIGURE_LIST), ".gc.nonmoving_cycles", SNAPSHOT_HAS_GC},
#undef AT
#define AT(key) offsetof(struct snapshot, heap.key)
	[RUN_SET_HEAP] = {FIGURES(HEAP_FIGURE_LIST), ".heap", SNAPSHOT_HAS_GC},
#undef AT
#define AT(key) offsetof(struct snapshot, sparks.key)
	[RUN_SET_SPARKS] = {FIGURES(SPARK_FIGURE_LIST), ".sparks", SNAPSHOT_HAS_SPARKS},
};
/* clang-format on */

const struct figure *figure_next(const struct figure_set *set, enum figure_output output,
				 const struct figure *previous)
{
	const struct figure *next = previous ? previous + 1 : set->figures;

	for (int order = previous ? previous->in[output].order : 0; order < FIGURE_ORDERS;
	     order++, next = set->figures) {
		for (; next < set->figures + set->count; next++) {
			if (next->in[output].order == order &&
			    (output == FOR_JSON || next->in[output].name))
				return next;
		}
	}
	return NULL;
}

void figure_set_clear(const struct figure_set *set, void *row)
{
	for_each_figure (figure, set)
		*figure_place(figure, row) = FIGURE_NONE;
}

void figure_set_merge(const struct figure_set *set, void *sum, const void *row)
{
	bool sum_has_time = set->whole_at && zero_if_unknown(figure_set_whole(set, sum));
	bool row_has_time = set->whole_at && zero_if_unknown(figure_set_whole(set, row));

	for_each_figure (figure, set) {
		uint64_t *place = figure_place(figure, sum), value = figure_get(figure, row);
		bool has_gap = (*place == FIGURE_NONE && sum_has_time) ||
			       (value == FIGURE_NONE && row_has_time);

		if (figure->merge == MERGE_NONE || (figure->merge == MERGE_PART && has_gap))
			*place = FIGURE_NONE;
		else if (figure->merge == MERGE_MAX)
			figure_raise(place, value);
		else
			figure_add(place, value);
	}
}

void figure_set_merge_table(const struct figure_set *set, void *sum,
			    const struct snapshot *snapshot, enum snapshot_table table)
{
	const char *rows = snapshot_rows(snapshot, table);

	figure_set_clear(set, sum);
	for (size_t i = 0; i < snapshot_count(snapshot, table); i++)
		figure_set_merge(set, sum, rows + i * snapshot_row_size(table));
}

void figure_set_copy_counted(const struct figure_set *set, void *row, const uint64_t *figures)
{
	for_each_figure (figure, set) {
		if (figure->source != FIGURE_DERIVED)
			*figure_place(figure, row) = figures[figure->index];
	}
}
