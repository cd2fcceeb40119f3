/*
 * Where an `all` has more rows than room, those that share a label become one group. If there are
 * still too many, the busiest groups are drawn, and the rest as one.
 */
#include "report/timed/picture.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#define LEAST_QUOTA 2
#define NAME_BYTES 512

struct picture_group {
	uint64_t number;     /* counting from 1 in the activity's order */
	struct sort_key key; /* in the step's order */
	struct row_sum sum;
	char *name;
};

struct timed_picture {
	struct selection *selection;
	struct chart *chart;
	float *values;
	int error;

	/* Of the step that is being drawn. */
	const struct choice *choice;
	bool merges_labels;
	struct picture_group current; /* of the latest row */
	uint32_t series;
	struct picture_group *kept; /* during the first pass, a heap with the least busy on top */
	size_t kept_count, kept_limit, next_kept;
	struct row_sum others;
};

static void draw(struct timed_picture *picture, const char *name, const struct row_sum *sum)
{
	const struct activity *activity = picture->selection->activity;
	struct chart_row row = {.name = name, .values = picture->values};
	char tooltip[128], whole[64];
	double peak = 1;

	for (uint32_t i = 0; i < activity->axis.count; i++)
		peak = MAX(peak, ceil((double)sum->cells.ns[i] /
				      (double)activity_bucket_ns(activity, i)));
	for (uint32_t i = 0; i < activity->axis.count; i++)
		picture->values[i] = (float)((double)sum->cells.ns[i] / peak /
					     (double)activity_bucket_ns(activity, i));
	snprintf(whole, sizeof(whole), "%.0f at once", peak);
	snprintf(tooltip, sizeof(tooltip), "%s ns", units_exact(sum->total_ns).text);
	row.tooltip = tooltip;
	row.figures[0] = units_duration(sum->total_ns);
	row.figures[1] =
		units_percent(sum->total_ns, activity->axis.end_ns - activity->axis.start_ns);
	if (sum->count > 1)
		row.figures[2] = units_count(sum->count);
	if (peak > 1) {
		row.whole = whole;
		row.figures[3] = units_percent((uint64_t)peak, 1);
	}
	row.kind = sum->kinds == 1u << SERIES_GC        ? CHART_GC
		   : sum->kinds == 1u << SERIES_THREADS ? CHART_THREAD
		   : sum->kinds == 1u << SERIES_LABELS  ? CHART_SPAN
							: CHART_CAP;
	if (row.kind == CHART_THREAD) {
		row.born_ns = sum->born_ns;
		row.finished_ns = sum->finished_ns;
	}
	chart_add(picture->chart, &row);
}

static bool is_busier(const struct picture_group *a, const struct picture_group *b)
{
	return a->sum.total_ns != b->sum.total_ns ? a->sum.total_ns > b->sum.total_ns
						  : a->number < b->number;
}

static void offer_current(struct timed_picture *picture)
{
	struct picture_group *heap = picture->kept, *group = &picture->current;
	size_t at = 0;

	if (picture->kept_count < picture->kept_limit) {
		for (at = picture->kept_count++; at && is_busier(&heap[(at - 1) / 2], group);
		     at = (at - 1) / 2)
			heap[at] = heap[(at - 1) / 2];
	} else if (is_busier(group, heap)) {
		for (size_t child; (child = 2 * at + 1) < picture->kept_count; at = child) {
			child += child + 1 < picture->kept_count &&
				 is_busier(&heap[child], &heap[child + 1]);
			if (is_busier(&heap[child], group))
				break;
			heap[at] = heap[child];
		}
	} else {
		return;
	}
	heap[at] = *group;
}

static bool starts_group(struct timed_picture *picture, const struct row *row)
{
	bool starts = !picture->merges_labels || row->series < SERIES_LABELS ||
		      row->series != picture->series;

	picture->series = row->series;
	return starts;
}

static void weigh_row(void *context, const struct row *row, struct sort_key key)
{
	struct timed_picture *picture = context;
	struct picture_group *group = &picture->current;

	if (starts_group(picture, row)) {
		if (group->number)
			offer_current(picture);
		*group = (struct picture_group){group->number + 1, key};
	}
	group->sum.total_ns += row->total_ns;
	if (picture->choice->step->order == ORDER_TOTAL)
		group->key.high = ~group->sum.total_ns;
	else if (sort_key_precedes(key, group->key))
		group->key = key;
}

static void name_group(struct timed_picture *picture, struct picture_group *group,
		       const struct row *row)
{
	struct selection *selection = picture->selection;
	const char *name = activity_row_name(selection->activity, row, &selection->name);
	bool has_subscript = row->series >= SERIES_LABELS && row->id && !picture->merges_labels;

	if ((has_subscript ? asprintf(&group->name, "%s #%" PRId64, name, (int64_t)row->id)
			   : asprintf(&group->name, "%s", name)) < 0) {
		group->name = NULL;
		picture->error = -ENOMEM;
	}
}

static void gather_row(void *context, const struct row *row, UNUSED struct sort_key key)
{
	struct timed_picture *picture = context;
	struct picture_group *group = &picture->kept[picture->next_kept];

	picture->current.number += starts_group(picture, row);
	if (group->number < picture->current.number && picture->next_kept + 1 < picture->kept_count)
		group = &picture->kept[++picture->next_kept];
	if (group->number != picture->current.number) {
		row_sum_add(&picture->others, picture->selection->activity, row);
		return;
	}
	if (!group->sum.count)
		name_group(picture, group, row);
	row_sum_add(&group->sum, picture->selection->activity, row);
}

static int compare_numbers(const void *left, const void *right)
{
	return ((const struct picture_group *)left)->number <
			       ((const struct picture_group *)right)->number
		       ? -1
		       : 1;
}

static int compare_keys(const void *left, const void *right)
{
	struct sort_key a = ((const struct picture_group *)left)->key,
			b = ((const struct picture_group *)right)->key;

	return sort_key_precedes(a, b)   ? -1
	       : sort_key_precedes(b, a) ? 1
					 : compare_numbers(left, right);
}

static int visit_groups(struct timed_picture *picture, row_visitor *visit)
{
	picture->current = (struct picture_group){0};
	picture->series = SERIES_GC;

	int err = selection_visit(picture->selection, picture->choice, false, visit, picture);

	return err ? err : picture->error;
}

static int gather_groups(struct timed_picture *picture)
{
	const struct activity *activity = picture->selection->activity;
	int err = visit_groups(picture, weigh_row);

	offer_current(picture);
	qsort(picture->kept, picture->kept_count, sizeof(struct picture_group), compare_numbers);
	for (size_t i = 0; i < picture->kept_count; i++) {
		picture->kept[i].sum.total_ns = 0;
		if (!bucket_times_init(&picture->kept[i].sum.cells, activity))
			err = -ENOMEM;
	}
	if (!bucket_times_init(&picture->others.cells, activity))
		err = -ENOMEM;
	return err ? err : visit_groups(picture, gather_row);
}

static int draw_all(struct timed_picture *picture, const struct choice *choice, size_t quota)
{
	bool merges = choice->sum.count > quota;
	uint64_t groups = merges ? choice->group_count : choice->sum.count;
	char name[NAME_BYTES];

	*picture = (struct timed_picture){
		picture->selection,      picture->chart,
		picture->values,         .choice = choice,
		.merges_labels = merges, .kept_limit = groups > quota ? quota - 1 : groups};
	picture->kept = calloc(picture->kept_limit, sizeof(struct picture_group));
	if (!picture->kept)
		return -ENOMEM;

	int err = gather_groups(picture);

	qsort(picture->kept, picture->kept_count, sizeof(struct picture_group), compare_keys);
	for (size_t i = 0; i < picture->kept_count; i++) {
		if (!err)
			draw(picture, picture->kept[i].name, &picture->kept[i].sum);
		free(picture->kept[i].name);
		free(picture->kept[i].sum.cells.ns);
	}
	snprintf(name, sizeof(name), "%s others", units_exact(groups - picture->kept_count).text);
	if (!err && picture->others.count)
		draw(picture, name, &picture->others);
	free(picture->others.cells.ns);
	free(picture->kept);
	return err;
}

/* How many rows the selection takes if each `all` may have so many. */
static uint64_t rows_with_quota(const struct selection *selection, uint64_t quota)
{
	uint64_t rows = 0;

	for (size_t i = 0; i < selection->count; i++) {
		const struct choice *choice = &selection->choices[i];

		if (choice->step->kind != STEP_ALL)
			rows += choice->step->kind != STEP_SECTION;
		else if (choice->sum.count <= quota)
			rows += choice->sum.count;
		else
			rows += min_u64(choice->group_count, quota);
	}
	return rows;
}

static size_t find_quota(const struct selection *selection, const struct chart *chart, size_t room)
{
	size_t headings = 0, quota = LEAST_QUOTA;

	for (size_t i = 0; i < selection->count; i++)
		headings += selection->choices[i].step->kind == STEP_SECTION;
	if (!room)
		room = chart_room(chart, headings + 1);
	while (quota < room && rows_with_quota(selection, quota + 1) <= room)
		quota++;
	return quota;
}

int picture_write(FILE *out, struct selection *selection, struct chart *chart, size_t most_rows)
{
	static const struct chart_row titles = {
		CHART_HEADING, "", .figures = {{"time"}, {"share"}, {"rows"}, {"darkest"}}};
	const struct activity *activity = selection->activity;
	struct timed_picture picture = {selection, chart,
					calloc(activity->axis.count, sizeof(float))};
	size_t quota = find_quota(selection, chart, most_rows);
	int err = picture.values ? 0 : -ENOMEM;

	chart->start_ns = activity->axis.start_ns;
	chart->end_ns = activity->axis.end_ns;
	chart->bucket_ns = activity->axis.bucket_ns;
	chart->bucket_count = activity->axis.count;
	chart_add(chart, &titles);
	for (size_t i = 0; i < selection->count && !err; i++) {
		const struct choice *choice = &selection->choices[i];

		if (choice->step->kind == STEP_SECTION)
			chart_add(chart, &(struct chart_row){CHART_HEADING, choice->name});
		else if (choice->step->kind != STEP_ALL)
			draw(&picture, choice->name, &choice->sum);
		else if (choice->sum.count)
			err = draw_all(&picture, choice, quota);
	}
	free(picture.values);

	int drawn = chart_finish(chart, out);

	return err ? err : drawn;
}
