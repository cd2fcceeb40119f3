#include "cli/diff/compare.h"

#include <math.h>

#include "base/units.h"
#include "cli/command.h"
#include "cli/diff/gate.h"
#include "report/text/describe.h"
#include "report/text/table.h"

#define MOST_COMPLAINTS 20

static struct phrase show_percent(const struct change *change)
{
	double percent = change_percent(change);

	if (isnan(percent) || isinf(percent))
		return phrase("%s", isnan(percent) ? "-" : "from 0");
	if (!change_size(change))
		return phrase("0%%");
	return phrase("%+.*f%%", fabs(percent) < 100, percent);
}

static const char *pair_name(const struct span_pair *pair)
{
	return pair->folded ? "(names past the limit)" : pair->name;
}

/* The old value, the new one and their difference. */
static void add_sides(struct table *table, const struct change *change)
{
	const uint64_t *values = change->values;
	bool rose = values[OLD] == FIGURE_NONE ||
		    (values[NEW] != FIGURE_NONE && values[NEW] > values[OLD]);
	uint64_t size = change_size(change);

	table_add(table, table_show_figure(change->figure, values[OLD]).text);
	table_add(table, table_show_figure(change->figure, values[NEW]).text);
	table_add(table, size ? phrase("%c%s", rose ? '+' : '-',
				       table_show_figure(change->figure, size).text)
					 .text
			      : "0");
}

static int print_spans(FILE *out, const struct comparison *comparison)
{
	static const struct table_column columns[] = {
		{"Span", TEXT_LEFT},    {"category", TEXT_LEFT},
		{"old", TEXT_RIGHT},    {"new", TEXT_RIGHT},
		{"change", TEXT_RIGHT}, FIGURE_COLUMNS(&span_figure_set, FOR_DIFF),
		{"", TEXT_LEFT},        {NULL},
	};
	struct table table = {columns};

	buffer_for_each (const struct span_pair, pair, &comparison->spans) {
		bool over = false, is_noise = false;

		table_add(&table, pair_name(pair));
		table_add(&table, pair->category);
		add_sides(&table, pair->changes);
		for (size_t i = 0; i < pair->change_count; i++) {
			table_add(&table, show_percent(&pair->changes[i]).text);
			over |= pair->changes[i].over;
			is_noise |= pair->changes[i].is_noise;
		}
		table_add(&table, over       ? "OVER"
				  : is_noise ? "noise"
				  : pair->is_in[OLD] && pair->is_in[NEW]
					  ? ""
					  : span_pair_presence(pair));
	}
	return table_finish(&table, out);
}

static int print_run(FILE *out, const struct comparison *comparison)
{
	static const struct table_column columns[] = {
		{"Whole run", TEXT_LEFT},
		{"old", TEXT_RIGHT},
		{"new", TEXT_RIGHT},
		{"change", TEXT_RIGHT},
		{"", TEXT_RIGHT},
		{"", TEXT_LEFT},
		{NULL},
	};
	struct table table = {columns};

	buffer_for_each (const struct change, change, &comparison->run) {
		table_add(&table, change->figure->in[FOR_DIFF].name);
		add_sides(&table, change);
		table_add(&table, show_percent(change).text);
		table_add(&table, change->over                    ? "OVER"
				  : change->is_noise              ? "noise"
				  : isnan(change_percent(change)) ? "not in both"
								  : "");
	}
	return table_finish(&table, out);
}

static int print_bands(FILE *out, const struct comparison *comparison)
{
	static const struct table_column columns[] = {
		{"Heap band, at its peak", TEXT_LEFT},
		{"module", TEXT_LEFT},
		{"old", TEXT_RIGHT},
		{"new", TEXT_RIGHT},
		{"change", TEXT_RIGHT},
		{"", TEXT_RIGHT},
		{NULL},
	};
	struct table table = {columns};

	buffer_for_each (const struct band_pair, pair, &comparison->bands) {
		table_add(&table, pair->name);
		table_add(&table, pair->module);
		add_sides(&table, &pair->change);
		table_add(&table, show_percent(&pair->change).text);
	}
	return table_finish(&table, out);
}

static int print_functions(FILE *out, const struct comparison *comparison)
{
	static const struct table_column columns[] = {
		{"Function that grew", TEXT_LEFT},
		{"old self", TEXT_RIGHT},
		{"new self", TEXT_RIGHT},
		{"change", TEXT_RIGHT},
		{"", TEXT_RIGHT},
		{"samples", TEXT_RIGHT},
		{NULL},
	};
	const struct change *others = &comparison->other_functions;
	const bool any_grew = comparison->functions.size;
	struct table table = {columns};

	buffer_for_each (const struct function_pair, pair, &comparison->functions) {
		table_add(&table, pair->name);
		add_sides(&table, &pair->change);
		table_add(&table, show_percent(&pair->change).text);
		table_add(&table, phrase("%s to %s", units_exact(pair->samples[OLD]).text,
					 units_exact(pair->samples[NEW]).text)
					  .text);
	}

	int err = table_finish(&table, out);

	if (comparison->others_grew)
		fprintf(out, "\n%s rose together, from %s to %s (%s).\n",
			any_grew ? "Other functions" : "No single function stands out, but many",
			units_duration(others->values[OLD]).text,
			units_duration(others->values[NEW]).text, show_percent(others).text);
	else if (others->figure && !any_grew)
		fputs("\n"
		      "No function grew by more than sampling noise.\n",
		      out);
	return err;
}

static void print_line(FILE *out, struct phrase line)
{
	text_write(out, line.text, TEXT_TERMINAL);
	putc('\n', out);
}

static const char *verdict(const struct comparison *comparison)
{
	return comparison->over                     ? "FAILED"
	       : comparison_is_complete(comparison) ? "Passed"
						    : "IN DOUBT";
}

static void print_side(FILE *out, enum side side, const struct run_group *group)
{
	const struct units length = units_duration(group->length_ns);
	const struct phrase about =
		group->count == 1
			? phrase("%s, %s, %s", group->runs->name, length.text,
				 describe_many(group->runs->snapshot->events, "event").text)
			: phrase("the median of %zu runs, %s", group->count, length.text);

	print_line(out, phrase("%s: %s%s", side_name(side), about.text,
			       run_group_is_complete(group) ? "" : ", INCOMPLETE"));
}

static void print_verdict(FILE *out, const struct comparison *comparison)
{
	fprintf(out, "\n%s: %s of %s rose by more than %g%%%s.\n", verdict(comparison),
		units_exact(comparison->over).text,
		describe_many(comparison->gated, "checked figure").text,
		comparison->threshold_percent, comparison->noisy ? ", beyond the noise" : "");
	if (comparison->noisy)
		fprintf(out,
			"%s more rose, but within the noise. Give more old and new runs to be "
			"sure.\n",
			units_exact(comparison->noisy).text);
}

int comparison_print_text(FILE *out, const struct comparison *comparison)
{
	for (enum side side = OLD; side < SIDES; side++)
		print_side(out, side, &comparison->sides[side]);
	if (comparison->per)
		print_line(out,
			   phrase("The new totals are scaled from %s occurrences of \"%s\" to %s.",
				  units_exact(comparison->sides[NEW].work).text, comparison->per,
				  units_exact(comparison->sides[OLD].work).text));

	int err = print_spans(out, comparison);

	if (!err)
		err = print_run(out, comparison);
	if (!err)
		err = print_bands(out, comparison);
	if (!err)
		err = print_functions(out, comparison);
	if (comparison->gated && gate_has_enough(comparison))
		print_verdict(out, comparison);
	return err;
}

static void complain_if_over(const char *subject, const struct change *change, size_t *count)
{
	if (change->over && ++*count <= MOST_COMPLAINTS)
		complain("%s%s rose from %s to %s (%s)", subject, change->figure->in[FOR_DIFF].name,
			 table_show_figure(change->figure, change->values[OLD]).text,
			 table_show_figure(change->figure, change->values[NEW]).text,
			 show_percent(change).text);
}

void comparison_complain(const struct comparison *comparison)
{
	size_t count = 0;

	buffer_for_each (const struct change, change, &comparison->run)
		complain_if_over("", change, &count);
	buffer_for_each (const struct span_pair, pair, &comparison->spans) {
		for (size_t i = 0; i < pair->change_count; i++)
			complain_if_over(phrase("%.200s: ", pair->name).text, &pair->changes[i],
					 &count);
	}
	if (count > MOST_COMPLAINTS)
		complain("%s also rose too much",
			 describe_many(count - MOST_COMPLAINTS, "other figure").text);
}
