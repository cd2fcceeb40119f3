/* The totals on one screen: what stands out, what is busiest, and a count of all else. */
#include "report/report.h"

#include <string.h>
#include <sys/param.h>

#include "report/text/describe_causes.h"
#include "report/text/functions.h"
#include "report/text/table.h"
#include "report/text/trends.h"

/* The tables grow until the text has so many lines. Findings and notices may make it longer. */
#define SCREEN_LINES 23
#define FINDINGS_LINES 12
#define FREE_FINDINGS_LINES 6 /* these take no room from the tables */
#define LEAST_SPANS 4
#define FUNCTION_ROWS 3 /* or twice that, with no spans */
#define EXTRA_ROWS 5
#define TABLE_HEAD_LINES 2 /* a blank one, and the titles */
#define CLOSING_LINES 3

struct summary {
	FILE *out;
	const struct snapshot *snapshot;
	size_t width;
	int room;               /* the lines that are left; may be below 0 */
	struct phrase left_out; /* "12 more spans, 3 counters" */
};

static void write_line(struct summary *summary, const char *text)
{
	summary->room -= table_write_wrapped(summary->out, text, summary->width);
}

static void count_left_out(struct summary *summary, size_t shown, size_t count, const char *noun)
{
	if (count > shown)
		phrase_append(&summary->left_out, ", ",
			      describe_many(count - shown,
					    phrase("%s%s", shown ? "more " : "", noun).text)
				      .text);
}

static void write_heading(struct summary *summary)
{
	const struct snapshot *snapshot = summary->snapshot;
	struct phrase line = describe_program(snapshot);

	phrase_append(&line, ": ", describe_period(snapshot).text);
	write_line(summary, line.text);
	for (size_t cursor = 0; describe_warning(snapshot, &cursor, &line);)
		write_line(summary, line.text);
}

/* The worst of each kind has the first claim to the room. The rest are named by their kind. */
static void write_findings(struct summary *summary)
{
	const struct diagnosis diagnosis = diagnose(summary->snapshot);
	const struct symptom *symptoms = diagnosis.symptoms;
	struct phrase kinds = {""};
	size_t shown = 0;
	int lines = 0;

	if (!diagnosis.count)
		return;
	write_line(summary, "");
	write_line(summary, "Findings");
	for (int wants_worst = 1; wants_worst >= 0; wants_worst--) {
		for (size_t i = 0; i < diagnosis.count; i++) {
			if ((!i || symptoms[i].kind != symptoms[i - 1].kind) != wants_worst)
				continue;

			const struct phrase text = phrase(
				"* %s", describe_symptom(summary->snapshot, &symptoms[i]).text);
			const char *kind = describe_symptom_kind(symptoms[i].kind);
			const int needed = table_write_wrapped(NULL, text.text, summary->width);

			if (!shown || lines + needed <= FINDINGS_LINES) {
				write_line(summary, text.text);
				lines += needed;
				shown++;
			} else if (!strstr(kinds.text, kind)) {
				phrase_append(&kinds, ", ", kind);
			}
		}
	}
	summary->room += MIN(lines, FREE_FINDINGS_LINES);
	count_left_out(summary, shown, diagnosis.count, "finding");
	if (*kinds.text)
		phrase_append(&summary->left_out, " ", phrase("(%s)", kinds.text).text);
}

/* "71% blocked". Empty if the source does not tell. */
static struct phrase describe_main_state(const struct span_row *row)
{
	const struct figure *main = NULL;

	for_each_figure_in (figure, &span_figure_set, FOR_TEXT) {
		if (figure->is_state &&
		    zero_if_unknown(figure_get(figure, row)) > (main ? figure_get(main, row) : 0))
			main = figure;
	}
	if (!main || main->at == offsetof(struct span_row, unknown_ns))
		return (struct phrase){""};
	return phrase("%4s %s", units_percent(figure_get(main, row), row->total_ns).text,
		      main->in[FOR_TEXT].name);
}

/* With its category, if that is all that tells it from another. */
static struct phrase name_span(const struct snapshot *snapshot, const struct span_row *row)
{
	const struct phrase name = describe_span(snapshot, row);
	const char *category = snapshot_text(snapshot, row->category);

	snapshot_for_each (struct span_row, other, snapshot, SNAPSHOT_SPANS) {
		if (*category && other != row &&
		    !strcmp(snapshot_text(snapshot, other->name), name.text))
			return phrase("%s (%s)", name.text, category);
	}
	return name;
}

static int write_spans(struct summary *summary, size_t most)
{
	static const struct table_column columns[] = {
		{"Span", TEXT_LEFT},    {"count", TEXT_RIGHT},
		{"errors", TEXT_RIGHT}, {"total", TEXT_RIGHT},
		{"self", TEXT_RIGHT},   {"p50", TEXT_RIGHT},
		{"p99", TEXT_RIGHT},    {"max", TEXT_RIGHT},
		{"mostly", TEXT_LEFT},  {NULL},
	};
	const struct span_row *rows = snapshot_rows(summary->snapshot, SNAPSHOT_SPANS);
	const size_t count = snapshot_count(summary->snapshot, SNAPSHOT_SPANS);
	const size_t shown = MIN(count, most);
	struct table table = {columns, .screen_width = summary->width};
	bool has_states = false, has_nesting = false;

	for (const struct span_row *row = rows; row < rows + shown; row++) {
		has_states |= *describe_main_state(row).text != '\0';
		has_nesting |= row->self_ns != row->total_ns;
	}
	for (const struct span_row *row = rows; row < rows + shown; row++) {
		/* There is no room for both the states and the self time. */
		const uint64_t times[] = {row->total_ns,
					  has_nesting && !has_states ? row->self_ns : FIGURE_NONE,
					  row->p50_ns, row->p99_ns, row->max_ns};

		table_add(&table, name_span(summary->snapshot, row).text);
		table_add(&table, units_exact(row->count).text);
		table_add(&table, units_exact(unless_zero(row->errors)).text);
		for (size_t i = 0; i < ARRAY_SIZE(times); i++)
			table_add(&table, units_duration(times[i]).text);
		table_add(&table, describe_main_state(row).text);
	}
	count_left_out(summary, shown, count, "span");
	summary->room -= shown ? (int)shown + TABLE_HEAD_LINES : 0;
	return table_finish(&table, summary->out);
}

static void add_figure(struct phrase *list, struct units figure, const char *before,
		       const char *after)
{
	if (strcmp(figure.text, "-") != 0)
		phrase_append(list, ", ", phrase("%s%s%s", before, figure.text, after).text);
}

static struct phrase describe_gc(const struct snapshot *snapshot)
{
	const struct gc_figures *gc = &snapshot->gc;

	if (!(snapshot->flags & SNAPSHOT_HAS_GC) || !gc->pause_count)
		return (struct phrase){""};
	return phrase("%s of the time, in %s; p99 %s, max %s",
		      units_percent(gc->stopped_ns, snapshot_process_ns(snapshot)).text,
		      describe_many(gc->pause_count, "pause").text,
		      units_duration(gc->p99_pause_ns).text, units_duration(gc->max_pause_ns).text);
}

static struct phrase describe_heap(const struct snapshot *snapshot)
{
	const struct heap_figures *heap = &snapshot->heap;
	struct phrase list = {""};

	if (!(snapshot->flags & SNAPSHOT_HAS_GC))
		return list;
	add_figure(&list, units_bytes(unless_zero(heap->allocated_bytes)), "", " allocated");
	add_figure(&list, units_bytes(unless_zero(heap->max_live_bytes)), "max live ", "");
	add_figure(&list, units_bytes(unless_zero(heap->max_size_bytes)), "max size ", "");
	return list;
}

/* The table's counts and percentiles leave these out. */
static struct phrase describe_unpaired(const struct snapshot *snapshot)
{
	struct span_row sum;
	struct phrase list = {""};

	figure_set_merge_table(&span_figure_set, &sum, snapshot, SNAPSHOT_SPANS);
	add_figure(&list, units_exact(unless_zero(sum.open)), "", " still open");
	add_figure(&list, units_exact(unless_zero(sum.abandoned)), "", " abandoned");
	add_figure(&list, units_exact(unless_zero(sum.unmatched_stops)), "",
		   " stopped with no start");
	add_figure(&list, units_exact(unless_zero(sum.ambiguous)), "", " of unknown length");
	return list;
}

/* The smaller tables, in the order in which they get the room that the spans leave. */
static const struct {
	const char *noun;
	enum snapshot_table table;
	int (*write)(FILE *out, const struct snapshot *snapshot, size_t most, size_t screen_width);
} extras[] = {
	{"heap band", SNAPSHOT_BANDS, bands_write_largest},
	{"counter", SNAPSHOT_COUNTERS, report_counters},
	{"mark", SNAPSHOT_MARKS, report_marks},
	{"thread", SNAPSHOT_THREADS, report_threads},
};

static size_t count_extra(const struct snapshot *snapshot, enum snapshot_table table)
{
	size_t count = snapshot_count(snapshot, table);

	if (table == SNAPSHOT_BANDS)
		return count ? MAX(count, snapshot->profile.band_count) : 0;
	snapshot_for_each (struct thread_row, row, snapshot, SNAPSHOT_THREADS)
		count += table == SNAPSHOT_THREADS && row->folded ? row->folded - 1 : 0;
	return count;
}

/* Beside spans, only what the program itself has counted or marked is worth the room. */
static bool is_worth_room(const struct snapshot *snapshot, enum snapshot_table table)
{
	if (table != SNAPSHOT_COUNTERS)
		return table == SNAPSHOT_MARKS || !snapshot_count(snapshot, SNAPSHOT_SPANS);
	snapshot_for_each (struct counter_row, row, snapshot, SNAPSHOT_COUNTERS) {
		if (strcmp(snapshot_text(snapshot, row->name), COUNTER_RESIDENT) != 0)
			return true;
	}
	return false;
}

static int write_extras(struct summary *summary)
{
	const struct snapshot *snapshot = summary->snapshot;
	int err = 0;

	for (size_t i = 0; i < ARRAY_SIZE(extras) && !err; i++) {
		size_t shown = MIN(snapshot_count(snapshot, extras[i].table), EXTRA_ROWS);

		if (!is_worth_room(snapshot, extras[i].table) ||
		    (int)shown + TABLE_HEAD_LINES > summary->room)
			shown = 0;
		if (shown) {
			err = extras[i].write(summary->out, snapshot, shown, summary->width);
			summary->room -= (int)shown + TABLE_HEAD_LINES;
		}
		count_left_out(summary, shown, count_extra(snapshot, extras[i].table),
			       extras[i].noun);
	}
	return err;
}

static int write_tables(struct summary *summary)
{
	const struct snapshot *snapshot = summary->snapshot;
	const size_t spans = snapshot_count(snapshot, SNAPSHOT_SPANS);
	const size_t functions = functions_count_busy(snapshot, snapshot->functions);
	const size_t shown = MIN(functions, spans ? FUNCTION_ROWS : 2 * FUNCTION_ROWS);

	summary->room -= shown ? (int)shown + TABLE_HEAD_LINES : 0;

	int err = write_spans(summary, MAX(summary->room - TABLE_HEAD_LINES, LEAST_SPANS));

	if (!err)
		err = functions_write_busiest(summary->out, snapshot, snapshot->functions, shown,
					      summary->width);
	count_left_out(summary, shown, functions, "function");
	return err ? err : write_extras(summary);
}

int report_summary(FILE *out, const struct snapshot *snapshot, size_t width)
{
	struct summary summary = {out, snapshot, width, SCREEN_LINES - CLOSING_LINES};
	const bool has_spans = snapshot_count(snapshot, SNAPSHOT_SPANS);
	const struct {
		const char *name;
		struct phrase text;
	} lines[] = {
		{"Spans", has_spans ? describe_unpaired(snapshot) : phrase("none in this period")},
		{"Process", describe_cpu_time(snapshot)},
		{"GC", describe_gc(snapshot)},
		{"Heap", describe_heap(snapshot)},
	};

	write_heading(&summary);
	write_findings(&summary);
	for (size_t i = 0; i < ARRAY_SIZE(lines); i++)
		summary.room -= *lines[i].text.text != '\0';

	const int err = write_tables(&summary);

	write_line(&summary, "");
	for (size_t i = 0; i < ARRAY_SIZE(lines); i++) {
		if (*lines[i].text.text)
			write_line(&summary,
				   phrase("%s: %s.", lines[i].name, lines[i].text.text).text);
	}
	count_left_out(&summary, 0, snapshot_count(snapshot, SNAPSHOT_MEMBERS), "worker");
	if (*summary.left_out.text)
		write_line(&summary, phrase("Not shown: %s.", summary.left_out.text).text);
	write_line(&summary, has_spans
				     ? "Add --all for every table, or --slowest NAME for one span."
				     : "Add --all for every table.");
	return err;
}
