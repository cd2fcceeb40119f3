#include "report/text/attribute_groups.h"

#include <errno.h>
#include <stdlib.h>

#include "eventlog/attributes.h"
#include "report/json/writer.h"
#include "report/text/table.h"
#include "snapshot/histogram.h"

/* The manual states the first two. */
#define VALUES_MAX 10000
#define VALUES_BYTES (4 << 20)
#define OTHER_NAMES_MAX 40

/* The parts of a span's time. The first are those of enum wait. */
enum {
	PART_RUNNING = WAITS,
	PART_UNKNOWN,
	PARTS,
};

static const struct {
	int part;
	const char *key;
} split[PARTS] = {{PART_RUNNING, "running_ns"}, {WAIT_RUNNABLE, "runnable_ns"},
		  {WAIT_GC, "gc_ns"},           {WAIT_BLOCKED, "blocked_ns"},
		  {WAIT_FOREIGN, "foreign_ns"}, {PART_UNKNOWN, "unknown_ns"}};

static const struct {
	unsigned thousandths;
	const char *key;
} percentiles[] = {{500, "p50_ns"}, {900, "p90_ns"}, {990, "p99_ns"}, {1000, "max_ns"}};

struct value_group {
	struct name name; /* the category is empty unless the value is a number */
	uint64_t count, errors, total_ns, max_ns;
	uint64_t parts_ns[PARTS];
	bool has_split, is_ambiguous;
	struct histogram lengths;
};

struct attribute_groups {
	const char *name;
	struct names values, other_names;
	struct value_group without;
	struct analyzer *const *analyzer;
	uint64_t from_ns;
	bool failed;
};

struct attribute_groups *attribute_groups_create(const char *name)
{
	struct attribute_groups *groups = malloc(sizeof(*groups));

	if (groups)
		*groups = (struct attribute_groups){
			name,
			{sizeof(struct value_group), VALUES_MAX, VALUES_BYTES},
			{sizeof(struct name), OTHER_NAMES_MAX, SIZE_MAX}};
	return groups;
}

void attribute_groups_destroy(struct attribute_groups *groups)
{
	if (!groups)
		return;
	for (size_t i = 0; i < names_count(&groups->values); i++)
		histogram_finish(&((struct value_group *)names_at(&groups->values, i))->lengths);
	histogram_finish(&groups->without.lengths);
	names_finish(&groups->values);
	names_finish(&groups->other_names);
	free(groups);
}

bool attribute_groups_has_values(const struct attribute_groups *groups)
{
	return names_count(&groups->values);
}

static struct value_group *group_of(struct attribute_groups *groups, struct strview packed)
{
	static const char number[1 + STRVIEW_PADDING] = "n";
	const struct attribute found = attribute_find(packed, strview_of(groups->name));

	if (found.value.bytes)
		return (void *)names_intern(&groups->values, found.value,
					    (struct strview){number, found.is_number});
	for (struct attribute next;
	     !attribute_groups_has_values(groups) && attribute_next(&packed, &next);)
		groups->failed |=
			!names_intern(&groups->other_names, next.name, (struct strview){0});
	return &groups->without;
}

static void add_split(struct value_group *group, const struct span_view *span, uint64_t length_ns)
{
	uint64_t left_ns = length_ns - min_u64(length_ns, span->unknown_ns);

	group->parts_ns[PART_UNKNOWN] += length_ns - left_ns;
	group->has_split |= left_ns > 0;
	for (int wait = 0; wait < WAITS; wait++) {
		const uint64_t wait_ns = min_u64(left_ns, span->waits_ns[wait]);

		group->parts_ns[wait] += wait_ns;
		left_ns -= wait_ns;
	}
	group->parts_ns[PART_RUNNING] += left_ns;
}

static void on_span_ended(void *context, uint64_t now_ns, const struct span_view *span,
			  enum span_end end)
{
	struct attribute_groups *groups = context;

	if (end != SPAN_END_STOPPED || now_ns < groups->from_ns)
		return;

	struct value_group *group = group_of(groups, span->attributes);
	const uint64_t length_ns = now_ns - span->start_ns;

	if (!group || !histogram_add(&group->lengths, length_ns)) {
		groups->failed = true;
		return;
	}
	group->count++;
	group->errors += span->has_failed;
	group->total_ns += length_ns;
	group->max_ns = max_u64(group->max_ns, length_ns);
	group->is_ambiguous |= !span->has_length;
	if (span->has_waits && !span->thread.is_unknown &&
	    (span->thread.native || analyzer_run(*groups->analyzer).flags & SNAPSHOT_HAS_SCHEDULER))
		add_split(group, span, length_ns);
	else
		group->parts_ns[PART_UNKNOWN] += length_ns;
}

struct observer attribute_groups_observe(struct attribute_groups *groups,
					 struct analyzer *const *analyzer, uint64_t from_ns)
{
	groups->analyzer = analyzer;
	groups->from_ns = from_ns;
	return (struct observer){groups, .span_ended = on_span_ended};
}

struct phrase attribute_groups_list_others(const struct attribute_groups *groups)
{
	struct phrase list = {""};

	for (size_t i = 0; i < names_count(&groups->other_names); i++) {
		const struct strview name = names_at(&groups->other_names, i)->text;

		phrase_append(&list, ", ", phrase("%.*s", (int)name.size, name.bytes).text);
	}
	return list;
}

static int by_total(const void *a, const void *b)
{
	const struct value_group *left = *(void *const *)a, *right = *(void *const *)b;

	if (left->total_ns != right->total_ns)
		return left->total_ns > right->total_ns ? -1 : 1;
	return left->name.index < right->name.index ? -1 : 1;
}

/* The values with the most time first, to free(). NULL when memory runs out. */
static struct value_group **rank(const struct attribute_groups *groups)
{
	const size_t count = names_count(&groups->values);
	struct value_group **all =
		groups->failed ? NULL : (struct value_group **)calloc(count + 1, sizeof(*all));

	for (size_t i = 0; all && i < count; i++)
		all[i] = (struct value_group *)names_at(&groups->values, i);
	if (all)
		qsort((void *)all, count, sizeof(*all), by_total);
	return all;
}

static uint64_t percentile(struct value_group *group, size_t index)
{
	return group->is_ambiguous
		       ? FIGURE_NONE
		       : histogram_percentile(&group->lengths, group->count,
					      percentiles[index].thousandths, group->max_ns);
}

static uint64_t part_ns(const struct value_group *group, size_t index)
{
	return group->has_split ? group->parts_ns[split[index].part] : FIGURE_NONE;
}

static const char *value_of(const struct value_group *group, char room[ATTRIBUTE_VALUE_MAX + 1])
{
	snprintf(room, ATTRIBUTE_VALUE_MAX + 1, "%.*s", (int)group->name.text.size,
		 group->name.text.bytes ?: "");
	return room;
}

static void add_row(struct table *table, const char *title, struct value_group *group)
{
	table_add(table, title);
	table_add(table, units_exact(group->count).text);
	table_add(table, units_exact(unless_zero(group->errors)).text);
	table_add(table, units_duration(group->total_ns).text);
	for (size_t i = 0; i < ARRAY_SIZE(percentiles); i++)
		table_add(table, units_duration(percentile(group, i)).text);
	for (size_t i = 0; i < PARTS; i++)
		table_add(table,
			  units_percent(unless_zero(part_ns(group, i)), group->total_ns).text);
}

int attribute_groups_text(FILE *out, struct attribute_groups *groups, size_t most_rows)
{
	const struct table_column columns[] = {
		{groups->name, TEXT_LEFT}, {"count", TEXT_RIGHT},   {"errors", TEXT_RIGHT},
		{"total", TEXT_RIGHT},     {"p50", TEXT_RIGHT},     {"p90", TEXT_RIGHT},
		{"p99", TEXT_RIGHT},       {"max", TEXT_RIGHT},     {"running", TEXT_RIGHT},
		{"runnable", TEXT_RIGHT},  {"GC", TEXT_RIGHT},      {"blocked", TEXT_RIGHT},
		{"foreign", TEXT_RIGHT},   {"unknown", TEXT_RIGHT}, {NULL},
	};
	struct value_group **all = rank(groups);
	struct table table = {columns};
	char room[ATTRIBUTE_VALUE_MAX + 1];

	if (!all)
		return -ENOMEM;
	for (size_t i = 0; all[i]; i++) {
		const struct name *name = &all[i]->name;
		const char *value = value_of(all[i], room);

		if (name == groups->values.overflow)
			add_row(&table, "(other values)", all[i]);
		else if (i >= most_rows)
			table.left_out++;
		else if (!name->category.size && (!*value || is_numeral(name->text)))
			add_row(&table, phrase("\"%s\"", value).text, all[i]);
		else
			add_row(&table, value, all[i]);
	}
	if (groups->without.count)
		add_row(&table, "(spans without it)", &groups->without);
	free((void *)all);
	return table_finish(&table, out);
}

static void put_figures(struct json *json, struct value_group *group)
{
	json_figure(json, "count", group->count);
	json_figure(json, "errors", group->errors);
	json_figure(json, "total_ns", group->total_ns);
	for (size_t i = 0; i < ARRAY_SIZE(percentiles); i++)
		json_figure(json, percentiles[i].key, percentile(group, i));
	for (size_t i = 0; i < PARTS; i++)
		json_figure(json, split[i].key, part_ns(group, i));
	json_end(json, '}');
}

static void put_rest(struct json *json, const char *key, struct value_group *group)
{
	if (!group || !group->count) {
		json_literal(json, key, "null");
		return;
	}
	json_begin(json, key, "{");
	put_figures(json, group);
}

int attribute_groups_json(FILE *out, struct attribute_groups *groups, bool is_complete)
{
	struct value_group **all = rank(groups);
	struct json json = {out, NULL, ""};
	char room[ATTRIBUTE_VALUE_MAX + 1];

	if (!all)
		return -ENOMEM;
	flockfile(out);
	json_begin(&json, NULL, "{");
	json_string(&json, "by", "attribute");
	json_string(&json, "attribute", groups->name);
	json_bool(&json, "complete", is_complete);
	json_begin(&json, "groups", "[");
	for (size_t i = 0; all[i]; i++) {
		if (&all[i]->name == groups->values.overflow)
			continue;
		json_begin(&json, NULL, "{");
		(all[i]->name.category.size ? json_literal : json_string)(&json, "value",
									  value_of(all[i], room));
		put_figures(&json, all[i]);
	}
	json_end(&json, ']');
	put_rest(&json, "other_values", (struct value_group *)groups->values.overflow);
	put_rest(&json, "without", &groups->without);
	fputs_unlocked("}\n", out);
	funlockfile(out);
	free((void *)all);
	return 0;
}
