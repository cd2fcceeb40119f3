#include "report/timed/activity.h"

#include <errno.h>
#include <stdlib.h>

#include "base/digits.h"

bool bucket_times_init(struct bucket_times *cells, const struct activity *activity)
{
	*cells = (struct bucket_times){calloc(activity->axis.count, sizeof(uint64_t)), UINT32_MAX,
				       0};
	return cells->ns;
}

void bucket_times_add_row(struct bucket_times *cells, const struct activity *activity,
			  const struct row *row)
{
	const uint8_t *at = (const uint8_t *)row->fills.bytes, *end = at + row->fills.size;
	const uint64_t *edges = activity->edges;

	while (at < end) {
		struct bucket_fill fill = bucket_fill_take(&at);

		if (!fill.count)
			cells->ns[fill.bucket] += fill.amount;
		for (size_t i = fill.bucket; i < fill.bucket + fill.count; i++)
			cells->ns[i] += fill.amount * (fill.skips_gc ? edges[i + 1] - edges[i]
								     : activity->axis.bucket_ns);
		cells->first = min_u64(cells->first, fill.bucket);
		cells->end = max_u64(cells->end, fill.bucket + max_u64(fill.count, 1));
	}
}

void bucket_times_clear(struct bucket_times *cells)
{
	if (cells->end)
		memset(cells->ns + cells->first, 0, (cells->end - cells->first) * sizeof(uint64_t));
	*cells = (struct bucket_times){cells->ns, UINT32_MAX, 0};
}

static int compare_names(const void *left, const void *right)
{
	const struct name *a = *(const struct name *const *)left;
	const struct name *b = *(const struct name *const *)right;
	int order = memcmp(a->text.bytes, b->text.bytes, min_u64(a->text.size, b->text.size));

	if (order || a->text.size != b->text.size)
		return order ? order : (int)a->text.size - (int)b->text.size;
	return (int)a->index - (int)b->index;
}

int activity_rank_labels(struct activity *activity)
{
	size_t count = analyzer_label_count(activity->analyzer);

	if (BUFFER_COUNT(&activity->ranks, uint32_t) == count)
		return 0;

	uint32_t *ranks = buffer_extend_to(&activity->ranks, count * sizeof(*ranks));
	const struct name **sorted = ranks ? calloc(count, sizeof(void *)) : NULL;

	if (!sorted)
		return -ENOMEM;
	for (size_t i = 0; i < count; i++)
		sorted[i] = analyzer_label(activity->analyzer, i);
	qsort((void *)sorted, count, sizeof(void *), compare_names);
	for (size_t i = 0; i < count; i++)
		ranks[sorted[i]->index] = i;
	free((void *)sorted);
	return 0;
}

/* The labels, newest first, and then the id. */
static void name_thread(const struct row *row, struct buffer *room)
{
	const char *oldest = row->labels.bytes;
	char digits[DIGITS_MAX + 1] = "";
	const char *id = digits_before(digits + DIGITS_MAX, row->id);

	for (size_t end = row->labels.size, start; end; end = start) {
		const char *nul = memrchr(oldest, 0, end - 1);

		start = nul ? nul + 1 - oldest : 0;
		if (!start && !strcmp(oldest, id))
			break;
		buffer_append(room, oldest + start, end - 1 - start);
		buffer_append(room, ":", 1);
	}
	buffer_append(room, id, digits + sizeof(digits) - id);
}

const char *activity_row_name(const struct activity *activity, const struct row *row,
			      struct buffer *room)
{
	if (row->series < SERIES_THREADS)
		return row->series == SERIES_GC ? "GC" : "(no span)";
	room->size = 0;
	if (row->series == SERIES_THREADS)
		name_thread(row, room);
	else
		label_append(room, activity_label(activity, row->series));
	return room->failed ? "" : (const char *)room->bytes;
}
