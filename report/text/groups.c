#include "report/text/groups.h"

#include <ctype.h>

#include "base/units.h"
#include "report/json/writer.h"
#include "report/report.h"
#include "report/text/describe.h"
#include "report/text/table.h"
#include "snapshot/figure.h"

static size_t count_listed(const struct span_group *group, const struct groups_opts *opts)
{
	size_t count = 0;

	while (opts->listed_from_ns != FIGURE_NONE && count < group->span_count &&
	       group->spans[count]->self_ns >= opts->listed_from_ns)
		count++;
	return count;
}

static void add_row(struct table *table, const struct grouping *grouping, const char *name,
		    const struct span_row *row)
{
	bool is_outside = row->count == FIGURE_NONE;
	uint64_t hits = unless_zero(row->cache_hits);

	table_add(table, name);
	table_add(table, units_duration(row->self_ns).text);
	table_add(table, units_percent(row->self_ns, grouping->whole_ns).text);
	table_add(table,
		  is_outside ? "-" : units_percent(row->self_ns, grouping->sum.self_ns).text);
	table_add(table, is_outside || grouping->key == GROUPING_CATEGORY
				 ? "-"
				 : units_duration(row->total_ns).text);
	table_add(table, units_exact(row->count).text);
	table_add(table, units_exact(hits).text);
	table_add(table, units_percent(hits, row->cache_hits + row->count).text);
}

static void add_group(struct table *table, const struct snapshot *snapshot,
		      const struct grouping *grouping, const struct span_group *group,
		      size_t listed)
{
	add_row(table, grouping,
		*group->name ? group->name
			     : phrase("(no %s)", grouping_key_name(grouping->key)).text,
		&group->sum);
	for (size_t i = 0; i < listed; i++)
		add_row(table, grouping,
			phrase("  %s", describe_span(snapshot, group->spans[i]).text).text,
			group->spans[i]);
}

int report_groups_text(FILE *out, const struct snapshot *snapshot, const struct groups_opts *opts)
{
	struct phrase title = phrase("%s", grouping_key_name(opts->key));
	const struct table_column columns[] = {
		{title.text, TEXT_LEFT},    {"self", TEXT_RIGHT},     {"share", TEXT_RIGHT},
		{"of spans", TEXT_RIGHT},   {"total", TEXT_RIGHT},    {"count", TEXT_RIGHT},
		{"cache hits", TEXT_RIGHT}, {"hit rate", TEXT_RIGHT}, {NULL},
	};
	struct table table = {columns};
	struct grouping grouping;
	int err = grouping_init(&grouping, snapshot, opts->key);

	title.text[0] = (char)toupper(title.text[0]);
	report_text_heading(out, snapshot);
	for (size_t i = 0; i < grouping.count; i++) {
		const struct span_group *group = &grouping.groups[i];

		if (i < opts->most_groups)
			add_group(&table, snapshot, &grouping, group, count_listed(group, opts));
		else
			table.left_out++;
	}
	if (grouping.count) {
		add_row(&table, &grouping, "(outside any span)",
			&(struct span_row){.self_ns = snapshot->outside_spans_ns,
					   .count = FIGURE_NONE});
		table_add(&table, "(all)");
		table_add(&table, units_duration(grouping.whole_ns).text);
		table_add(&table, "");
		table_add(&table, "");
		table_add(&table, "");
		table_add(&table, units_exact(grouping.sum.count).text);
		table_add(&table,
			  grouping.sum.cache_hits ? units_exact(grouping.sum.cache_hits).text : "");
		table_add(&table, "");
	}
	err = table_finish(&table, out) ?: err;
	if (grouping.sum.self_ns == FIGURE_NONE)
		fputs("\nSelf time needs the scheduler's events, which +RTS -l logs.\n", out);
	grouping_finish(&grouping);
	return err;
}

static void put_ratio(struct json *json, const char *key, uint64_t part, uint64_t whole)
{
	/* In millionths, as printf() would write the locale's decimal point. */
	bool known = whole && part != FIGURE_NONE && whole != FIGURE_NONE;
	unsigned ratio = known ? (unsigned)((double)part / (double)whole * 1e6 + 0.5) : 0;

	json_literal(json, key,
		     known ? phrase("%u.%06u", ratio / 1000000, ratio % 1000000).text : "null");
}

static void begin_row(struct json *json, const struct grouping *grouping, const char *name,
		      const struct span_row *row)
{
	json_begin(json, NULL, "{");
	json_string(json, "name", name);
	json_figure(json, "self_ns", row->self_ns);
	put_ratio(json, "share", row->self_ns, grouping->whole_ns);
	json_figure(json, "count", row->count);
	json_figure(json, "cache_hits", row->cache_hits);
	put_ratio(json, "cache_hit_rate", row->cache_hits, row->cache_hits + row->count);
}

static void put_spans(struct json *json, const struct grouping *grouping,
		      const struct span_group *group, size_t count)
{
	json_begin(json, "spans", "[");
	for (size_t i = 0; i < count; i++) {
		const struct span_row *span = group->spans[i];

		json->separator = i ? ",\n    " : "\n    ";
		begin_row(json, grouping, snapshot_text(json->snapshot, span->name), span);
		json_figure(json, "total_ns", span->total_ns);
		json_end(json, '}');
	}
	json_end(json, ']');
}

int report_groups_json(FILE *out, const struct snapshot *snapshot, const struct groups_opts *opts)
{
	struct json json = {out, snapshot, ""};
	struct grouping grouping;
	int err = grouping_init(&grouping, snapshot, opts->key);

	if (err) {
		grouping_finish(&grouping);
		return err;
	}
	flockfile(out);
	json_begin(&json, NULL, "{");
	report_json_heading(&json);
	json_string(&json, "by", grouping_key_name(opts->key));
	json_figure(&json, "self_ns", grouping.sum.self_ns);
	put_ratio(&json, "outside_spans_share", snapshot->outside_spans_ns, grouping.whole_ns);
	json.separator = ",\n ";
	json_begin(&json, "groups", "[");
	for (size_t i = 0; i < grouping.count; i++) {
		const struct span_group *group = &grouping.groups[i];

		json.separator = i ? ",\n  " : "\n  ";
		begin_row(&json, &grouping, group->name, &group->sum);
		if (opts->key != GROUPING_CATEGORY)
			json_figure(&json, "total_ns", group->sum.total_ns);
		if (opts->listed_from_ns != FIGURE_NONE)
			put_spans(&json, &grouping, group, count_listed(group, opts));
		json_end(&json, '}');
	}
	fputs_unlocked("]}\n", out);
	funlockfile(out);
	grouping_finish(&grouping);
	return 0;
}
