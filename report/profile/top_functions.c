/* The functions with the most CPU time, as text and as JSON. */
#include "report/profile/profile.h"
#include "report/report.h"
#include "report/text/functions.h"
#include "report/text/table.h"
#include "snapshot/stack_tally.h"

/* With fewer samples, a share may well be off by 10 points. */
#define FEW_SAMPLES 100

static bool is_runtime(const struct share_row *row)
{
	return row->function == NOTE_GC || row->function == NOTE_RUNTIME;
}

static struct phrase describe_place(const struct snapshot *snapshot,
				    const struct function_row *function)
{
	const char *file = snapshot_text(snapshot, function->file);

	return *file && function->line ? phrase("%s:%u", file, function->line) : phrase("%s", file);
}

static void write_summary(FILE *out, const struct stack_profile *profile)
{
	const struct share_counter *shares = &profile->shares;
	struct phrase text =
		phrase("%s of CPU time%s%s%s, from %s.", units_duration(shares->cpu_ns).text,
		       profile->span ? " in `" : "", profile->span ?: "", profile->span ? "`" : "",
		       describe_many(shares->samples, "stack sample").text);

	if (shares->samples < FEW_SAMPLES)
		phrase_append(&text, " ", "With so few samples, the shares are rough.");
	putc('\n', out);
	table_write_paragraph(out, text.text);
}

static int write_runtime(FILE *out, const struct stack_profile *profile)
{
	static const struct table_column columns[] = {
		{"Outside the program's code", TEXT_LEFT},
		{"share", TEXT_RIGHT},
		{"time", TEXT_RIGHT},
		{"samples", TEXT_RIGHT},
		{NULL},
	};
	struct table table = {columns};

	buffer_for_each (const struct share_row, row, &profile->shares.rows) {
		if (!is_runtime(row))
			continue;
		table_add(&table, frame_note_names[row->function]);
		table_add(&table, units_percent(row->self_ns, profile->shares.cpu_ns).text);
		table_add(&table, units_duration(row->self_ns).text);
		table_add(&table, units_count(row->self_samples).text);
	}
	return table_finish(&table, out);
}

static int write_functions(FILE *out, const struct stack_profile *profile, size_t most)
{
	static const struct table_column columns[] = {
		{"Function", TEXT_LEFT},    {"self", TEXT_RIGHT},
		{"total", TEXT_RIGHT},      {"self time", TEXT_RIGHT},
		{"total time", TEXT_RIGHT}, {"samples", TEXT_RIGHT},
		{"where", TEXT_LEFT},       {NULL},
	};
	const struct snapshot *snapshot = profile->snapshot;
	struct table table = {columns};
	size_t shown = 0;

	buffer_for_each (const struct share_row, row, &profile->shares.rows) {
		const struct function_row *function = snapshot_function(snapshot, row->function);

		if (is_runtime(row))
			continue;
		if (shown++ >= most)
			continue;
		table_add(&table, snapshot_text(snapshot, function->name));
		table_add(&table, units_percent(row->self_ns, profile->shares.cpu_ns).text);
		table_add(&table, units_percent(row->total_ns, profile->shares.cpu_ns).text);
		table_add(&table, units_duration(row->self_ns).text);
		table_add(&table, units_duration(row->total_ns).text);
		table_add(&table, units_count(row->self_samples).text);
		table_add(&table, describe_place(snapshot, function).text);
	}

	const int err = table_finish(&table, out);

	if (shown > most)
		fprintf(out, "and %s more, which --all lists\n", units_exact(shown - most).text);
	return err;
}

int stack_profile_write_text(FILE *out, const struct stack_profile *profile, size_t most_functions)
{
	struct phrase warning;

	table_write_paragraph(out, describe_program(profile->snapshot).text);
	for (size_t cursor = 0; describe_warning(profile->snapshot, &cursor, &warning);)
		table_write_paragraph(out, warning.text);
	write_summary(out, profile);
	return write_functions(out, profile, most_functions) ?: write_runtime(out, profile);
}

int stack_profile_write_json(FILE *out, const struct stack_profile *profile)
{
	struct json json = {out, profile->snapshot, ""};

	flockfile(out);
	json_begin(&json, NULL, "{");
	report_json_heading(&json);
	json_string_if(&json, profile->span, "span", profile->span);
	json_figure(&json, "stack_samples", profile->shares.samples);
	json_figure(&json, "sampled_ns", profile->shares.cpu_ns);
	json_begin(&json, "functions", "[");
	buffer_for_each (const struct share_row, row, &profile->shares.rows) {
		functions_put_share(&json, row);
		json.separator = ",\n  ";
	}
	json_end_in_line(&json, ']');
	funlockfile(out);
	fputs("}\n", out);
	return 0;
}
