#include "report/report.h"

#include <string.h>

#include "report/text/describe_causes.h"
#include "report/text/functions.h"
#include "report/text/table.h"
#include "snapshot/figure.h"

#define MOST_IDLE_WAITS 3 /* outside any span */
#define WAITS_OF_A_SPAN 10
#define FUNCTIONS_OF_A_SPAN 5

static void write_findings(FILE *out, const struct snapshot *snapshot,
			   const struct diagnosis *diagnosis)
{
	if (diagnosis->count)
		fputs("\nFindings\n", out);
	for (size_t i = 0; i < diagnosis->count; i++)
		table_write_paragraph(
			out,
			phrase("* %s", describe_symptom(snapshot, &diagnosis->symptoms[i]).text)
				.text);
}

static void add_instance(struct table *table, const struct snapshot *snapshot,
			 const struct instance_row *row)
{
	bool open = row->roles & INSTANCE_OPEN;
	struct phrase note = describe_messages(snapshot, row);

	phrase_append(&note, ", ", describe_outcome(row, true).text);
	table_add(table,
		  phrase("%s%s", describe_moment(snapshot, row->start_ns).text, open ? " open" : "")
			  .text);
	table_add(table, snapshot_text(snapshot, row->subscript_text));
	table_add(table, describe_owner(snapshot, row).text);
	table_add(table, units_duration(row->duration_ns).text);
	table_add_figures(table, row);
	table_add(table, row->longest_wait_ns ? describe_reason(row->wait_reason) : "");
	table_add(table, has_waker(row) ? describe_waker(snapshot, row).text : "");
	if (row->inner.count)
		note = phrase("%s%s[%s]", note.text, *note.text ? "  " : "",
			      describe_inner(snapshot, row).text);
	if (row->cause.ns && row->cause.ns >= row->duration_ns / 4)
		phrase_append(&note, "  ",
			      phrase("waited %s", describe_cause(snapshot, row).text).text);
	if (ran_for_long(row))
		phrase_append(&note, "  ",
			      phrase("ran %s", describe_functions(snapshot, row->functions, 2).text)
				      .text);
	table_add(table, note.text);
}

static int write_slowest(FILE *out, const struct snapshot *snapshot, const struct span_row *span)
{
	const struct table_column columns[] = {
		{snapshot->unix_ns_at_zero == FIGURE_NONE ? "start" : "start, UTC", TEXT_LEFT},
		{"subscript", TEXT_RIGHT},
		{"thread", TEXT_LEFT},
		{"took", TEXT_RIGHT},
		FIGURE_COLUMNS(&instance_figure_set, FOR_TEXT),
		{"on", TEXT_LEFT},
		{"released by", TEXT_LEFT},
		{NULL},
	};
	struct phrase caption = phrase("Slowest of `%s`", describe_span(snapshot, span).text);
	struct table table = {columns, .caption = caption.text, .has_notes = true};
	size_t count;
	const struct instance_row *rows =
		snapshot_range(snapshot, SNAPSHOT_INSTANCES, span->instances, &count);

	for (size_t i = 0; i < count; i++)
		add_instance(&table, snapshot, &rows[i]);
	return table_finish(&table, out);
}

static int write_slowest_or_none(FILE *out, const struct snapshot *snapshot,
				 const struct span_row *span)
{
	if (!span->instances.count)
		fputs("\nNo instance of that span is kept.\n", out);
	return write_slowest(out, snapshot, span);
}

static bool is_blamed(const struct diagnosis *diagnosis, const struct span_row *span)
{
	for (size_t i = 0; i < diagnosis->count; i++) {
		if (diagnosis->symptoms[i].span == span)
			return true;
	}
	return false;
}

static int write_instances(FILE *out, const struct snapshot *snapshot,
			   const struct diagnosis *diagnosis, const struct text_opts *opts)
{
	const struct span_row *spans = snapshot_rows(snapshot, SNAPSHOT_SPANS);
	size_t left_out = 0;
	int err = 0;

	for (size_t i = 0; i < snapshot_count(snapshot, SNAPSHOT_SPANS) && !err; i++) {
		const struct span_row *span = &spans[i];
		bool named = opts->slowest_of &&
			     !strcmp(snapshot_text(snapshot, span->name), opts->slowest_of);

		if (opts->slowest_of ? named : i < opts->most_slowest || is_blamed(diagnosis, span))
			err = (named ? write_slowest_or_none : write_slowest)(out, snapshot, span);
		else
			left_out += span->instances.count && !opts->slowest_of;
	}
	if (left_out)
		fprintf(out, "\nFor the slowest of %s: evtap totals --slowest NAME, or --all\n",
			describe_many(left_out, "more span").text);
	return err;
}

/* With no `span`, all the waits. */
static int write_waits(FILE *out, const struct snapshot *snapshot, const struct span_row *span,
		       size_t most)
{
	static const struct table_column columns[] = {
		{"Blocked in", TEXT_LEFT},      {"on", TEXT_LEFT},
		{"released by", TEXT_LEFT},     FIGURE_COLUMNS(&wait_figure_set, FOR_TEXT),
		{"longest convoy", TEXT_RIGHT}, {NULL},
	};
	size_t room[] = {most == SIZE_MAX ? SIZE_MAX : MOST_IDLE_WAITS, most};
	struct table table = {columns};

	snapshot_for_each (struct wait_row, row, snapshot, SNAPSHOT_WAITS) {
		if (span && !wait_is_in(snapshot, row, span))
			continue;
		if (!room[!!row->in_span]) {
			table.left_out++;
			continue;
		}
		room[!!row->in_span]--;
		table_add(&table, describe_wait_place(snapshot, row).text);
		table_add(&table, describe_reason(row->reason));
		table_add(&table, describe_wakers(snapshot, row));
		table_add_figures(&table, row);
		table_add(&table,
			  row->convoy_threads
				  ? phrase("%s, %s",
					   describe_many(row->convoy_threads, "thread").text,
					   units_duration(row->convoy_ns).text)
					    .text
				  : "");
	}
	return table_finish(&table, out);
}

int report_causes(FILE *out, const struct snapshot *snapshot, const struct text_opts *opts)
{
	struct diagnosis diagnosis = diagnose(snapshot);

	write_findings(out, snapshot, &diagnosis);

	int err = write_instances(out, snapshot, &diagnosis, opts);

	return err ? err : write_waits(out, snapshot, NULL, opts->most_waits);
}

int report_span_causes(FILE *out, const struct snapshot *snapshot, const struct span_row *span)
{
	int err = write_slowest_or_none(out, snapshot, span);

	if (!err)
		err = write_waits(out, snapshot, span, WAITS_OF_A_SPAN);
	return err ? err
		   : functions_write_busiest(out, snapshot, span->functions, FUNCTIONS_OF_A_SPAN,
					     TABLE_WIDTH);
}
