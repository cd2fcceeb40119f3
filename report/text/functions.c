#include "report/text/functions.h"

#include "report/text/table.h"
#include "snapshot/hot_code.h"

#define FUNCTIONS_IN_TOTALS 10
#define NAME_BYTES_IN_PHRASE 120

static const char *name_of(const struct snapshot *snapshot, const struct share_row *row)
{
	return snapshot_text(snapshot, snapshot_function(snapshot, row->function)->name);
}

static struct phrase short_name(const struct snapshot *snapshot, const struct function_row *row)
{
	const char *name = snapshot_text(snapshot, row->name);
	const size_t size = strlen(name);

	return size <= NAME_BYTES_IN_PHRASE
		       ? phrase("%s", name)
		       : phrase("%.*s...", (int)text_cut(name, size, NAME_BYTES_IN_PHRASE), name);
}

bool ran_for_long(const struct instance_row *row)
{
	return row->functions.samples >= HOT_CODE_LEAST_SAMPLES &&
	       row->functions.cpu_ns >= row->duration_ns / 10;
}

struct phrase describe_hot_code(const struct snapshot *snapshot, const struct instance_row *row)
{
	const struct hot_code hot = find_hot_code(snapshot, row);

	if (!hot.function || !ran_for_long(row))
		return (struct phrase){""};

	struct phrase text =
		phrase("%s of that in %s", units_percent(hot.ns, row->functions.cpu_ns).text,
		       short_name(snapshot, hot.function).text);

	if (hot.callee)
		phrase_append(&text, ", mostly in ", short_name(snapshot, hot.callee).text);
	return text;
}

struct phrase describe_functions(const struct snapshot *snapshot, struct function_shares shares,
				 size_t most)
{
	size_t count;
	const struct share_row *rows =
		snapshot_range(snapshot, SNAPSHOT_SHARES, shares.rows, &count);
	struct phrase list = {""};

	for (size_t i = 0; i < min_u64(count, most) && rows[i].self_samples; i++)
		phrase_append(
			&list, ", ",
			phrase("%s %s",
			       short_name(snapshot, snapshot_function(snapshot, rows[i].function))
				       .text,
			       units_percent(rows[i].self_ns, shares.cpu_ns).text)
				.text);
	return list;
}

void functions_put_share(struct json *json, const void *item)
{
	const struct share_row *row = item;
	const struct function_row *function = snapshot_function(json->snapshot, row->function);

	json_begin(json, NULL, "{");
	json_text(json, "name", function->name);
	json_figure(json, "self_samples", row->self_samples);
	json_figure(json, "total_samples", row->total_samples);
	json_figure(json, "self_ns", row->self_ns);
	json_figure(json, "total_ns", row->total_ns);
	json_text(json, "file", function->file);
	json_figure_if(json, function->line, "line", function->line);
	if (function->flags & FUNCTION_UNNAMED)
		json_text(json, "build_id", function->build_id);
	json_end_in_line(json, '}');
}

void functions_put_json(struct json *json, struct function_shares shares)
{
	json_figure(json, "stack_samples", shares.samples);
	json_figure_if(json, shares.samples, "sampled_ns", shares.cpu_ns);
	/* The page has the stacks themselves. */
	if (!json->row_limit)
		json_range(json, "functions", SNAPSHOT_SHARES, shares.rows, functions_put_share);
}

size_t functions_count_busy(const struct snapshot *snapshot, struct function_shares shares)
{
	size_t count, busy = 0;
	const struct share_row *rows =
		snapshot_range(snapshot, SNAPSHOT_SHARES, shares.rows, &count);

	while (shares.samples >= HOT_CODE_LEAST_SAMPLES && busy < count && rows[busy].self_samples)
		busy++;
	return busy;
}

int functions_write_busiest(FILE *out, const struct snapshot *snapshot,
			    struct function_shares shares, size_t most, size_t screen_width)
{
	const struct phrase samples = describe_many(shares.samples, "stack sample");
	const struct phrase title = phrase("Function, from %s", samples.text);
	const struct phrase caption =
		phrase("CPU time, from %s; `evtap profile` has more", samples.text);
	const struct table_column columns[] = {
		{screen_width ? title.text : "Function", TEXT_LEFT},
		{"self", TEXT_RIGHT},
		{"total", TEXT_RIGHT},
		{"self time", TEXT_RIGHT},
		{NULL},
	};
	struct table table = {columns, .caption = screen_width ? NULL : caption.text,
			      .screen_width = screen_width};
	size_t count;
	const struct share_row *rows =
		snapshot_range(snapshot, SNAPSHOT_SHARES, shares.rows, &count);

	count = min_u64(functions_count_busy(snapshot, shares), most);
	for (size_t i = 0; i < count; i++) {
		table_add(&table, name_of(snapshot, &rows[i]));
		table_add(&table, units_percent(rows[i].self_ns, shares.cpu_ns).text);
		table_add(&table, units_percent(rows[i].total_ns, shares.cpu_ns).text);
		table_add(&table, units_duration(rows[i].self_ns).text);
	}
	return table_finish(&table, out);
}

int functions_write_text(FILE *out, const struct snapshot *snapshot)
{
	return functions_write_busiest(out, snapshot, snapshot->functions, FUNCTIONS_IN_TOTALS, 0);
}
