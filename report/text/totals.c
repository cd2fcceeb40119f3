/* The figures as text, for people. */
#include "report/report.h"

#include <string.h>
#include <sys/param.h>

#include "base/units.h"
#include "report/text/describe.h"
#include "report/text/functions.h"
#include "report/text/offender.h"
#include "report/text/table.h"
#include "report/text/thread_groups.h"
#include "report/text/trends.h"
#include "snapshot/figure.h"

#define MOST_THREADS 15

static void add_duration(struct table *table, uint64_t ns)
{
	table_add(table, units_duration(ns).text);
}

static void add_percent(struct table *table, uint64_t part, uint64_t whole)
{
	table_add(table, units_percent(part, whole).text);
}

static void add_count(struct table *table, uint64_t count)
{
	table_add(table, units_exact(count).text);
}

static void write_paragraph(FILE *out, struct phrase words)
{
	table_write_paragraph(out, words.text);
}

void report_text_heading(FILE *out, const struct snapshot *snapshot)
{
	const char *rts = snapshot_text(snapshot, snapshot->rts);
	struct phrase warning;

	for (size_t cursor = 0; describe_offender(snapshot, &cursor, &warning);)
		write_paragraph(out, warning);
	if (snapshot->offender.kind != OFFENDER_NONE)
		putc('\n', out);
	write_paragraph(out,
			phrase("%s%s%s", describe_program(snapshot).text, *rts ? ", " : "", rts));
	write_paragraph(out, describe_period(snapshot));
	if (snapshot->cpu_ns != FIGURE_NONE)
		write_paragraph(out, describe_cpu_time(snapshot));
	if (snapshot->flight_bytes)
		fprintf(out, "The flight recorder (%s) holds the last %s\n",
			units_bytes(snapshot->flight_bytes).text,
			units_duration(snapshot->flight_ns).text);
	if (snapshot->offenders_skipped)
		fprintf(out, "Triggers have skipped %s\n",
			describe_many(snapshot->offenders_skipped, "offender").text);
	for (size_t cursor = 0, written = 0; describe_warning(snapshot, &cursor, &warning);) {
		if (!written++)
			putc('\n', out);
		write_paragraph(out, warning);
	}
	if (!snapshot_count(snapshot, SNAPSHOT_SPANS))
		fputs("\nNo spans in this period.\n", out);
}

static int write_spans(FILE *out, const struct snapshot *snapshot, const struct span_row *rows,
		       size_t shown, size_t left_out)
{
	static const struct table_column columns[] = {
		{"Span", TEXT_LEFT},
		{"category", TEXT_LEFT},
		FIGURE_COLUMNS(&span_figure_set, FOR_TEXT),
		{NULL},
	};
	struct table table = {columns, .left_out = left_out};

	for (size_t i = 0; i < shown; i++) {
		const struct span_row *row = &rows[i];
		char category[64];

		text_fit(category, sizeof(category), snapshot_text(snapshot, row->category), 12);
		table_add(&table, describe_span(snapshot, row).text);
		table_add(&table, category);
		table_add_figures(&table, row);
	}
	return table_finish(&table, out);
}

static int write_unpaired_spans(FILE *out, const struct snapshot *snapshot, size_t most)
{
	static const struct table_column columns[] = {
		{"Unpaired span", TEXT_LEFT},
		FIGURE_COLUMNS(&span_figure_set, FOR_UNPAIRED),
		{NULL},
	};
	struct table table = {columns};

	snapshot_for_each (struct span_row, row, snapshot, SNAPSHOT_SPANS) {
		if (!row->open && !row->abandoned && !row->unmatched_stops)
			continue;
		if (!most) {
			table.left_out++;
			continue;
		}
		most--;
		table_add(&table, describe_span(snapshot, row).text);
		table_add_figures(&table, row);
	}
	return table_finish(&table, out);
}

static void add_thread(struct table *table, const struct snapshot *snapshot,
		       const struct thread_row *row)
{
	table_add(table, describe_thread(snapshot, row).text);
	add_duration(table, row->run_ns);
	add_percent(table, row->run_ns, snapshot_length_ns(snapshot));
	add_duration(table, unless_zero(row->span_ns));
	add_duration(table, row->folded ? FIGURE_NONE : row->finished_ns - row->born_ns);
}

int report_threads(FILE *out, const struct snapshot *snapshot, size_t most, size_t screen_width)
{
	static const struct table_column columns[] = {
		{"Thread", TEXT_LEFT},    {"running", TEXT_RIGHT}, {"of period", TEXT_RIGHT},
		{"in spans", TEXT_RIGHT}, {"alive", TEXT_RIGHT},   {NULL},
	};
	const struct thread_row *rows = snapshot_rows(snapshot, SNAPSHOT_THREADS);
	size_t count = snapshot_count(snapshot, SNAPSHOT_THREADS);
	size_t shown = count > most ? most - !screen_width : count;
	struct thread_row others = describe_other_threads(snapshot, shown);
	struct table table = {columns, .screen_width = screen_width};

	for (size_t i = 0; i < shown; i++)
		add_thread(&table, snapshot, &rows[i]);
	if (others.folded && !screen_width)
		add_thread(&table, snapshot, &others);
	return table_finish(&table, out);
}

static int write_threads(FILE *out, const struct snapshot *snapshot)
{
	int err = report_threads(out, snapshot, MOST_THREADS, 0);

	return err ? err : thread_groups_write_text(out, snapshot, MOST_THREADS);
}

static int write_caps(FILE *out, const struct snapshot *snapshot)
{
	static const struct table_column columns[] = {
		{"Capability", TEXT_LEFT}, {"running", TEXT_RIGHT},   {"", TEXT_RIGHT},
		{"GC", TEXT_RIGHT},        {"", TEXT_RIGHT},          {"idle", TEXT_RIGHT},
		{"", TEXT_RIGHT},          {"allocated", TEXT_RIGHT}, {NULL},
	};
	bool has_scheduler = snapshot->flags & SNAPSHOT_HAS_SCHEDULER;
	bool has_gc = snapshot->flags & SNAPSHOT_HAS_GC;
	bool has_heap = knows_allocation(snapshot);
	struct table table = {columns};

	if (!has_scheduler && !has_gc)
		return 0;
	snapshot_for_each (struct cap_row, row, snapshot, SNAPSHOT_CAPS) {
		uint64_t period_ns = row->period_ns;
		uint64_t busy_ns = figure_sum(row->run_ns, row->gc_ns);
		uint64_t idle_ns = busy_ns < period_ns ? period_ns - busy_ns : 0;
		uint64_t parts[] = {
			has_scheduler ? row->run_ns : FIGURE_NONE,
			has_gc ? row->gc_ns : FIGURE_NONE,
			has_scheduler && has_gc ? idle_ns : FIGURE_NONE,
		};

		table_add(&table, phrase("%s%u", describe_pid(row->pid).text, row->number).text);
		for (size_t part = 0; part < ARRAY_SIZE(parts); part++) {
			add_duration(&table, parts[part]);
			add_percent(&table, parts[part], period_ns);
		}
		table_add(&table, units_bytes(has_heap ? row->allocated_bytes : FIGURE_NONE).text);
	}
	return table_finish(&table, out);
}

static void add_collections(struct table *table, const char *name,
			    struct generation_figures figures)
{
	table_add(table, name);
	add_count(table, figures.count);
	add_count(table, figures.parallel_count);
	add_duration(table, figures.total_ns);
	add_duration(table, figures.count ? figures.total_ns / figures.count : FIGURE_NONE);
	add_duration(table, figures.max_ns);
}

static void add_phase(struct table *table, const char *name, struct phase_figures phase)
{
	if (phase.count)
		add_collections(table, name,
				(struct generation_figures){phase.count, FIGURE_NONE,
							    phase.total_ns, phase.max_ns});
}

static int write_collections(FILE *out, const struct snapshot *snapshot)
{
	static const struct table_column columns[] = {
		{"GC", TEXT_LEFT},
		{"count", TEXT_RIGHT},
		{"parallel", TEXT_RIGHT},
		{"total", TEXT_RIGHT},
		{"mean", TEXT_RIGHT},
		{"max", TEXT_RIGHT},
		{NULL},
	};
	const struct gc_figures *gc = &snapshot->gc;
	struct generation_figures all = {gc->count, FIGURE_NONE, gc->total_ns, 0};
	struct table table = {columns};

	if (!(snapshot->flags & SNAPSHOT_HAS_GC))
		return 0;
	for (int i = 0; i < SNAPSHOT_GENERATIONS; i++) {
		struct generation_figures generation = gc->generations[i];

		if (!generation.count)
			continue;
		add_collections(&table, phrase("generation %d", i).text, generation);
		figure_add(&all.parallel_count, generation.parallel_count);
		figure_raise(&all.max_ns, generation.max_ns);
	}
	all.max_ns = unless_zero(all.max_ns);
	add_collections(&table, "all", all);
	add_phase(&table, "non-moving syncs", gc->nonmoving_syncs);
	add_phase(&table, "non-moving cycles", gc->nonmoving_cycles);
	return table_finish(&table, out);
}

static int write_pauses(FILE *out, const struct snapshot *snapshot)
{
	const struct gc_figures *gc = &snapshot->gc;
	const struct heap_figures *heap = &snapshot->heap;

	if (!(snapshot->flags & SNAPSHOT_HAS_GC) || !gc->pause_count)
		return 0;
	fprintf(out, "\nMutator             %s of %s, a productivity of %s\n",
		units_duration(gc->mutator_ns).text,
		units_duration(snapshot_process_ns(snapshot)).text,
		units_percent(gc->mutator_ns, snapshot_process_ns(snapshot)).text);
	if (heap->allocation_rate != FIGURE_NONE)
		fprintf(out, "Allocation rate     %s for each second of running\n",
			units_bytes(heap->allocation_rate).text);
	fprintf(out, "Stopped for GC      %s, %s of the period, in %s\n",
		units_duration(gc->stopped_ns).text,
		units_percent(gc->stopped_ns, snapshot_process_ns(snapshot)).text,
		describe_many(gc->pause_count, "pause").text);
	fprintf(out, "Pauses              p50 %s, p99 %s, p99.9 %s, max %s\n",
		units_duration(gc->p50_pause_ns).text, units_duration(gc->p99_pause_ns).text,
		units_duration(gc->p999_pause_ns).text, units_duration(gc->max_pause_ns).text);
	if (unless_zero(gc->sync_ns) != FIGURE_NONE)
		fprintf(out,
			"Wait before GC      %s in all and %s at most, for the capabilities to "
			"stop\n",
			units_duration(gc->sync_ns).text, units_duration(gc->max_sync_ns).text);
	if (unless_zero(heap->parallel_copied_bytes) != FIGURE_NONE &&
	    heap->balanced_bytes != FIGURE_NONE)
		fprintf(out, "Parallel balance    %s (0%% is serial, 100%% is perfect)\n",
			units_percent(heap->balanced_bytes, heap->parallel_copied_bytes).text);
	return 0;
}

static void add_bytes(struct table *table, const char *name, uint64_t bytes, const char *note)
{
	if (bytes == FIGURE_NONE)
		return;
	table_add(table, name);
	add_count(table, bytes);
	table_add(table, units_bytes(bytes).text);
	table_add(table, note);
}

static int write_heap(FILE *out, const struct snapshot *snapshot)
{
	static const struct table_column columns[] = {
		{"Heap", TEXT_LEFT},
		{"bytes", TEXT_RIGHT},
		{"", TEXT_RIGHT},
		{"", TEXT_LEFT},
		{NULL},
	};
	const struct heap_figures *heap = &snapshot->heap;
	double seconds = (double)snapshot_length_ns(snapshot) / 1e9;
	double rate = seconds > 0 ? (double)heap->allocated_bytes / seconds : 0;
	struct table table = {columns};

	if (!(snapshot->flags & SNAPSHOT_HAS_GC))
		return 0;
	add_bytes(&table, "allocated", heap->allocated_bytes,
		  rate > 0 && rate < 1e18 ? phrase("%s/s", units_bytes((uint64_t)rate).text).text
					  : "");
	add_bytes(&table, "copied during GC", heap->copied_bytes, "");
	add_bytes(&table, "maximum residency", unless_zero(heap->max_live_bytes),
		  describe_many(heap->live_samples, "sample").text);
	add_bytes(&table, "latest residency", unless_zero(heap->live_bytes), "");
	add_bytes(&table, "maximum slop", unless_zero(heap->max_slop_bytes), "");
	add_bytes(&table, "maximum size", unless_zero(heap->max_size_bytes), "");
	return table_finish(&table, out);
}

static int write_sparks(FILE *out, const struct snapshot *snapshot)
{
	const struct spark_figures *sparks = &snapshot->sparks;

	if (!(snapshot->flags & SNAPSHOT_HAS_SPARKS) ||
	    !(sparks->created | sparks->dud | sparks->overflowed | sparks->converted |
	      sparks->collected | sparks->fizzled))
		return 0;
	putc('\n', out);
	write_paragraph(
		out,
		phrase("Sparks: %s (%s converted, %s overflowed, %s dud, %s GC'd, %s fizzled)",
		       units_exact(sparks->created + sparks->dud + sparks->overflowed).text,
		       units_exact(sparks->converted).text, units_exact(sparks->overflowed).text,
		       units_exact(sparks->dud).text, units_exact(sparks->collected).text,
		       units_exact(sparks->fizzled).text));
	return 0;
}

int report_text_with(FILE *out, const struct snapshot *snapshot, const struct text_opts *opts)
{
	static int (*const sections[])(FILE *, const struct snapshot *) = {
		functions_write_text, write_threads, write_caps,        write_collections,
		write_pauses,         write_heap,    trends_write_text, write_sparks,
	};

	report_text_heading(out, snapshot);

	const size_t count = snapshot_count(snapshot, SNAPSHOT_SPANS);
	const size_t shown = MIN(count, opts->most_spans);
	int err = write_spans(out, snapshot, snapshot_rows(snapshot, SNAPSHOT_SPANS), shown,
			      count - shown);

	if (!err)
		err = report_causes(out, snapshot, opts);
	if (!err)
		err = write_unpaired_spans(out, snapshot, opts->most_spans);
	for (size_t i = 0; i < ARRAY_SIZE(sections) && !err; i++)
		err = sections[i](out, snapshot);
	if (!err)
		err = report_counters(out, snapshot, opts->most_gauges, 0);
	return err ? err : report_marks(out, snapshot, opts->most_gauges, 0);
}

int report_span(FILE *out, const struct snapshot *snapshot, const char *name)
{
	int err = 0;

	report_text_heading(out, snapshot);
	snapshot_for_each (struct span_row, span, snapshot, SNAPSHOT_SPANS) {
		if (err || strcmp(snapshot_text(snapshot, span->name), name) != 0)
			continue;
		err = write_spans(out, snapshot, span, 1, 0);
		if (!err)
			err = report_span_causes(out, snapshot, span);
	}
	return err;
}

int report_text(FILE *out, const struct snapshot *snapshot)
{
	/* A file gets more rows than a screen, since its reader cannot ask for the rest. */
	static const struct text_opts opts = {
		.most_spans = 2000, .most_slowest = 20, .most_waits = 50, .most_gauges = 200};

	return report_text_with(out, snapshot, &opts);
}
