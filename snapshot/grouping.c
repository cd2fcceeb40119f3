#include "snapshot/grouping.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "snapshot/figure.h"

static const struct {
	const char *name;
	size_t offset; /* of a text_ref in a span's row */
} keys[GROUPING_KEYS] = {
	[GROUPING_CATEGORY] = {"category", offsetof(struct span_row, category)},
	[GROUPING_NAME] = {"name", offsetof(struct span_row, name)},
	[GROUPING_DETAIL] = {"detail", offsetof(struct span_row, name)},
	[GROUPING_TEMPLATE] = {"template", offsetof(struct span_row, name)},
	[GROUPING_FILE] = {"file", offsetof(struct span_row, name)},
};

struct ordering {
	const struct snapshot *snapshot;
	enum grouping_key key;
};

const char *grouping_key_name(enum grouping_key key)
{
	return keys[key].name;
}

static const char *key_of(const struct ordering *ordering, const struct span_row *span)
{
	const void *text = (const char *)span + keys[ordering->key].offset;

	return snapshot_text(ordering->snapshot, *(const struct text_ref *)text);
}

/* One that is not known comes last. */
static int longest_first(uint64_t a_ns, uint64_t b_ns)
{
	return (a_ns + 1 < b_ns + 1) - (a_ns + 1 > b_ns + 1);
}

static int order_spans(const void *left, const void *right, void *ordering)
{
	const struct span_row *a = *(const struct span_row *const *)left;
	const struct span_row *b = *(const struct span_row *const *)right;
	int order = strcmp(key_of(ordering, a), key_of(ordering, b));

	order = order ? order : longest_first(a->self_ns, b->self_ns);
	return order ? order : (a > b) - (a < b);
}

static int order_groups(const void *left, const void *right)
{
	const struct span_group *a = left, *b = right;
	int order = longest_first(a->sum.self_ns, b->sum.self_ns);

	return order ? order : strcmp(a->name, b->name);
}

int grouping_init(struct grouping *grouping, const struct snapshot *snapshot, enum grouping_key key)
{
	const struct span_row *rows = snapshot_rows(snapshot, SNAPSHOT_SPANS);
	size_t count = snapshot_count(snapshot, SNAPSHOT_SPANS);
	const struct span_row **spans = calloc(count + 1, sizeof(const struct span_row *));
	struct span_group *groups = calloc(count + 1, sizeof(*groups)), *group = NULL;
	struct ordering ordering = {snapshot, key};

	*grouping = (struct grouping){.key = key, .groups = groups, .spans = spans};
	if (!spans || !groups)
		return -ENOMEM;
	for (size_t i = 0; i < count; i++)
		spans[i] = &rows[i];
	qsort_r(spans, count, sizeof(const struct span_row *), order_spans, &ordering);
	for (size_t i = 0; i < count; i++) {
		const char *name = key_of(&ordering, spans[i]);

		if (!group || strcmp(name, group->name) != 0) {
			group = &groups[grouping->count++];
			*group = (struct span_group){.name = name, .spans = &spans[i]};
		}
		group->span_count++;
		group->sum.recent_count += spans[i]->recent_count;
		figure_set_merge(&span_figure_set, &group->sum, spans[i]);
		figure_set_merge(&span_figure_set, &grouping->sum, spans[i]);
	}
	qsort(groups, grouping->count, sizeof(*groups), order_groups);
	grouping->whole_ns = grouping->sum.self_ns == FIGURE_NONE
				     ? FIGURE_NONE
				     : grouping->sum.self_ns + snapshot->outside_spans_ns;
	return 0;
}

void grouping_finish(struct grouping *grouping)
{
	free(grouping->groups);
	free(grouping->spans);
	*grouping = (struct grouping){0};
}
