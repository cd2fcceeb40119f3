#include "report/timed/selection.h"

#include <errno.h>
#include <stdlib.h>

#include "base/digits.h"
#include "base/text.h"

#define READ_BYTES (64 * 1024)
#define NOT_PASSED SIZE_MAX

/*
 * How the labels that GHC's runtime and its base library give their own threads begin. The two
 * unlabelled threads that start the managers and flush stdout at exit look like any other call into
 * Haskell, so they do not count as the runtime's.
 */
static const char *const runtime_labels[] = {
	"IOManager on cap ",
	"TimerManager",
	"weak finalizer thread",
	"signal handler thread",
};

static uint32_t row_kind(const struct row *row)
{
	return 1u << min_u64(row->series, SERIES_LABELS);
}

static bool is_runtime(const struct row *row)
{
	for (size_t at = 0; at < row->labels.size; at += strlen(row->labels.bytes + at) + 1) {
		for (size_t i = 0; i < ARRAY_SIZE(runtime_labels); i++) {
			if (!strncmp(row->labels.bytes + at, runtime_labels[i],
				     strlen(runtime_labels[i])))
				return true;
		}
	}
	return row->flags & ROW_FINALIZER;
}

static bool finds(const struct script *script, const struct term *term, const char *text)
{
	return pcre2_match(term->pattern, (PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED, 0, 0,
			   script->match, NULL) >= 0;
}

static NOINLINE bool thread_passes(const struct script *script, const struct term *term,
				   const struct row *row)
{
	char id[DIGITS_MAX + 1] = "";

	if (script->hides_runtime && !term->excludes && is_runtime(row))
		return false;
	if (!term->pattern)
		return true;
	for (size_t at = 0; at < row->labels.size; at += strlen(row->labels.bytes + at) + 1) {
		if (finds(script, term, row->labels.bytes + at))
			return !term->inverted;
	}
	return finds(script, term, digits_before(id + DIGITS_MAX, row->id)) != term->inverted;
}

static ALWAYS_INLINE bool term_passes(const struct selection *selection, const struct term *term,
				      const struct row *row)
{
	switch (term->kind) {
	case TERM_GC:
		return row->series == SERIES_GC;
	case TERM_UNCOVERED:
		return row->series == SERIES_UNCOVERED;
	case TERM_SPAN:
	case TERM_LABEL:
		return row->series >= SERIES_LABELS &&
		       (term->kind == TERM_LABEL || term->id == row->id) &&
		       strview_equals(activity_label(selection->activity, row->series),
				      term->label);
	case TERM_SPANS:
		return row->series >= SERIES_LABELS;
	case TERM_THREAD:
		return row->series == SERIES_THREADS && term->id == row->id;
	case TERM_THREADS:
		return row->series == SERIES_THREADS && thread_passes(selection->script, term, row);
	case TERM_RUNTIME:
		return row->series == SERIES_THREADS && is_runtime(row);
	}
	return false;
}

/* The row_kind() of all the rows that the step may take. */
static uint32_t kinds_of(const struct step *step)
{
	static const uint8_t series[] = {
		[TERM_GC] = SERIES_GC,           [TERM_UNCOVERED] = SERIES_UNCOVERED,
		[TERM_SPAN] = SERIES_LABELS,     [TERM_LABEL] = SERIES_LABELS,
		[TERM_SPANS] = SERIES_LABELS,    [TERM_THREAD] = SERIES_THREADS,
		[TERM_THREADS] = SERIES_THREADS, [TERM_RUNTIME] = SERIES_THREADS,
	};
	uint32_t kinds = 0;

	for (size_t i = 0; i < BUFFER_COUNT(&step->terms, struct term); i++)
		kinds |= 1u << series[BUFFER_ITEMS(&step->terms, struct term)[i].kind];
	return kinds;
}

/* Which of the step's terms is the first to take the row. */
static ALWAYS_INLINE size_t place_of(const struct selection *selection, const struct step *step,
				     const struct row *row)
{
	const struct term *terms = BUFFER_ITEMS(&step->terms, struct term);
	size_t place = NOT_PASSED;

	if (!(row->flags & ROW_EXISTS) && step->kind != STEP_ONE)
		return NOT_PASSED;
	for (size_t i = BUFFER_COUNT(&step->terms, struct term); i--;) {
		if (!term_passes(selection, &terms[i], row))
			continue;
		if (terms[i].excludes)
			return NOT_PASSED;
		place = i;
	}
	return place;
}

static ALWAYS_INLINE struct sort_key key_of(const struct selection *selection,
					    const struct step *step, const struct row *row,
					    size_t place)
{
	const uint64_t keys[] = {[ORDER_LISTED] = place,
				 [ORDER_NAME] = 0,
				 [ORDER_TOTAL] = ~row->total_ns,
				 [ORDER_START] = row->start_ns};

	return (struct sort_key){keys[step->order],
				 activity_rank(selection->activity, row->series)};
}

void row_sum_add(struct row_sum *sum, const struct activity *activity, const struct row *row)
{
	if (row->series == SERIES_THREADS) {
		uint64_t born_ns = row->born_ns ? row->born_ns - 1 : activity->axis.start_ns;

		sum->born_ns = sum->count ? min_u64(sum->born_ns, born_ns) : born_ns;
		sum->finished_ns =
			max_u64(sum->finished_ns,
				row->finished_ns ? row->finished_ns - 1 : activity->axis.end_ns);
	}
	sum->count++;
	sum->total_ns += row->total_ns;
	sum->kinds |= row_kind(row);
	if (sum->cells.ns)
		bucket_times_add_row(&sum->cells, activity, row);
}

static void set_name(struct selection *selection, struct choice *choice, const char *name)
{
	free(choice->name);
	choice->name = strdup(name);
	selection->name.failed |= !choice->name;
}

static void choose(struct selection *selection, struct choice *choice, const struct row *row,
		   size_t place)
{
	const struct activity *activity = selection->activity;
	const struct step *step = choice->step;

	row_sum_add(&choice->sum, activity, row);
	if (step->kind == STEP_ONE && !step->title)
		set_name(selection, choice, activity_row_name(activity, row, &selection->name));
	if (step->kind != STEP_ALL)
		return;

	struct sort_key key = key_of(selection, step, row, place);

	if (row->series < SERIES_LABELS || row->series != choice->last_series) {
		const char *name = activity_row_name(activity, row, &selection->name);
		size_t plain = plain_size(name), width = plain + text_width(name + plain);

		choice->name_width = max_u64(choice->name_width, width);
		choice->group_count++;
	}
	choice->largest_ns = max_u64(choice->largest_ns, row->total_ns);
	choice->needs_sorting |= sort_key_precedes(key, choice->last_key);
	choice->last_key = key;
	choice->last_series = row->series;
}

/* The step's name, unless a row gives it one. */
static const char *default_name(struct selection *selection, const struct step *step)
{
	const struct term *term = BUFFER_ITEMS(&step->terms, struct term);

	if (step->kind != STEP_ONE || step->title)
		return step->title ? step->title : "TOTAL";
	if (term->kind == TERM_SPAN)
		return term->label.bytes;

	struct row row = {.id = term->id,
			  .series = term->kind == TERM_THREAD ? SERIES_THREADS
				    : term->kind == TERM_GC   ? SERIES_GC
							      : SERIES_UNCOVERED};

	return activity_row_name(selection->activity, &row, &selection->name);
}

int selection_init(struct selection *selection, const struct script *script,
		   struct activity *activity, bool with_cells)
{
	struct spool_reader reader = {&activity->rows, 0, spool_size(&activity->rows), READ_BYTES};
	struct choice *choices = calloc(script_step_count(script), sizeof(*choices));
	struct strview record;
	struct row row;

	*selection = (struct selection){script, activity, choices};
	if (!choices)
		return -ENOMEM;
	selection->count = script_step_count(script);
	for (size_t i = 0; i < selection->count; i++) {
		const struct step *step = &BUFFER_ITEMS(&script->steps, struct step)[i];

		choices[i].step = step;
		choices[i].kinds = kinds_of(step);
		set_name(selection, &choices[i], default_name(selection, step));
		if (with_cells && (step->kind == STEP_ONE || step->kind == STEP_SUM) &&
		    !bucket_times_init(&choices[i].sum.cells, activity))
			return -ENOMEM;
	}
	for (uint64_t offset = 0; spool_read(&reader, &record);
	     offset = spool_reader_offset(&reader)) {
		row_take(record, &row);

		const uint32_t kind = row_kind(&row);

		for (struct choice *choice = choices; choice < choices + selection->count;
		     choice++) {
			size_t place = choice->kinds & kind
					       ? place_of(selection, choice->step, &row)
					       : NOT_PASSED;

			if (place == NOT_PASSED)
				continue;
			if (!choice->to)
				choice->from = offset;
			choice->to = spool_reader_offset(&reader);
			choose(selection, choice, &row, place);
		}
	}
	spool_reader_finish(&reader);
	return selection->name.failed ? -ENOMEM : activity->rows.error;
}

void selection_finish(struct selection *selection)
{
	for (size_t i = 0; i < selection->count; i++) {
		free(selection->choices[i].name);
		free(selection->choices[i].sum.cells.ns);
	}
	free(selection->choices);
	buffer_finish(&selection->name);
}

struct row_visit {
	row_visitor *visit;
	void *context;
};

static void visit_record(void *context, struct sort_key key, struct strview record)
{
	const struct row_visit *visit = context;
	struct row row;

	row_take(record, &row);
	visit->visit(visit->context, &row, key);
}

int selection_visit(struct selection *selection, const struct choice *choice, bool in_order,
		    row_visitor *visit, void *context)
{
	struct spool *rows = &selection->activity->rows;
	struct spool_reader reader = {rows, choice->from, choice->to, READ_BYTES};
	struct sorter sorter = {0};
	struct strview record;
	struct row row;

	while (spool_read(&reader, &record)) {
		row_take(record, &row);

		size_t place = place_of(selection, choice->step, &row);
		uint8_t *at;

		if (place == NOT_PASSED)
			continue;

		struct sort_key key = key_of(selection, choice->step, &row, place);

		if (!in_order || !choice->needs_sorting)
			visit(context, &row, key);
		else if ((at = sorter_reserve(&sorter, record.size)))
			sorter_commit(&sorter, key, mempcpy(at, record.bytes, record.size));
	}
	spool_reader_finish(&reader);

	int err = sorter_drain(&sorter, visit_record, &(struct row_visit){visit, context});

	return err ? err : selection->name.failed ? -ENOMEM : rows->error;
}
