#include "collector/chrome/timeline.h"

#include <errno.h>

#define BATCH_BYTES (128 * 1024)
#define BEGUN_BYTES (8 << 20)
#define MOST_SEARCHED 4096 /* spans that have begun, for the one that an end closes */
#define TIE_BITS 8
#define MOST_LENGTH_NS (UINT64_MAX >> TIE_BITS)

struct end {
	uint64_t time_ns, serial, start_ns;
	uint32_t thread, site;
	bool abandoned;
};

static void keep_error(struct chrome_timeline *timeline, int err)
{
	if (unlikely(err) && !timeline->error)
		timeline->error = err;
}

int timeline_flush(struct chrome_timeline *timeline)
{
	struct event_batch batch = {timeline->events.bytes, timeline->events.size,
				    timeline->event_count};

	if (batch.size && !timeline->error)
		keep_error(timeline, timeline->take(timeline->context, &batch));
	timeline->events.size = timeline->event_count = 0;
	return timeline->error;
}

void timeline_put(struct chrome_timeline *timeline, struct payload payload)
{
	if (timeline->events.size > BATCH_BYTES)
		timeline_flush(timeline);
	event_add(&timeline->events, timeline->now_ns, CAP_NONE, payload);
	keep_error(timeline, timeline->events.failed ? -ENOMEM : 0);
	timeline->event_count++;
}

/* Maps a signed time to an unsigned number with the same order. */
static uint64_t ordinal(int64_t time_ns)
{
	return (uint64_t)time_ns ^ (UINT64_C(1) << 63);
}

static void sort(struct chrome_timeline *timeline, struct sorter *sorter, struct sort_key key,
		 const struct item *item, const char *detail)
{
	uint8_t *at = sorter_reserve(sorter, sizeof(*item) + item_text_size(item));

	if (at)
		sorter_commit(
			sorter, key,
			mempcpy(mempcpy(at, item, sizeof(*item)), detail, item_text_size(item)));
	keep_error(timeline, at ? 0 : -ENOMEM);
}

/*
 * Of spans that start together the longest is outermost. If they end together too it is the last,
 * as a span is written when it ends.
 */
void timeline_add(struct chrome_timeline *timeline, const struct item *item, const char *detail)
{
	const struct item *last = &timeline->last_span;
	uint64_t length_ns = ordinal(item->end_ns) - ordinal(item->time_ns);

	timeline->last_ns = max_u64(timeline->last_ns, ordinal(item->end_ns));
	if (length_ns || item->kind == ITEM_OPEN_SPAN) {
		bool ties = item->time_ns == last->time_ns && item->end_ns == last->end_ns;

		timeline->ties = ties ? min_u64(timeline->ties + 1, (1 << TIE_BITS) - 1) : 0;
		timeline->last_span = *item;
	}
	length_ns = item->kind == ITEM_OPEN_SPAN ? MOST_LENGTH_NS
						 : min_u64(length_ns, MOST_LENGTH_NS - 1);
	sort(timeline, &timeline->items,
	     (struct sort_key){ordinal(item->time_ns),
			       ~(length_ns << TIE_BITS | (length_ns ? timeline->ties : 0))},
	     item, detail);
}

void timeline_add_half(struct chrome_timeline *timeline, uint64_t key, const struct item *item,
		       const char *detail)
{
	sort(timeline, &timeline->halves, (struct sort_key){key, ordinal(item->time_ns)}, item,
	     detail);
}

static struct item begun_before(const struct chrome_timeline *timeline, size_t offset)
{
	struct item span;

	/* NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): it has an entry, so bytes */
	memcpy(&span, timeline->begun.bytes + offset - sizeof(span), sizeof(span));
	return span;
}

/* Where the entry ends that this half closes, or 0 if there is none. */
static size_t find_begun(const struct chrome_timeline *timeline, const struct item *end)
{
	size_t offset = timeline->begun.size;

	for (size_t searched = 0; offset && searched < MOST_SEARCHED; searched++) {
		const struct item span = begun_before(timeline, offset);

		if (!end->name_hash || span.name_hash == end->name_hash)
			return offset;
		offset -= sizeof(span) + item_text_size(&span);
	}
	return 0;
}

/* Adds the span whose entry ends at `offset`. With no `end` it stays open. */
static void close_begun(struct chrome_timeline *timeline, size_t offset, const struct item *end,
			const char *end_text)
{
	struct buffer *begun = &timeline->begun;
	struct item span = begun_before(timeline, offset);
	const size_t size = item_text_size(&span);
	uint8_t *entry = begun->bytes + offset - sizeof(span) - size;
	const char *text = (const char *)entry;
	char joined[ITEM_TEXT_MAX];

	if (end) {
		span.kind = end->value;
		span.end_ns = end->time_ns;
	}
	if (end && end->attributes_size) {
		memcpy(mempcpy(joined, entry, size), end_text + end->detail_size,
		       end->attributes_size);
		span.attributes_size += end->attributes_size;
		text = joined;
	}
	timeline_add(timeline, &span, text);
	memmove(entry, begun->bytes + offset, begun->size - offset);
	begun->size -= sizeof(span) + size;
}

static void pair(void *context, struct sort_key key, struct strview entry)
{
	struct chrome_timeline *timeline = context;
	struct buffer *begun = &timeline->begun;
	const char *detail = entry.bytes + sizeof(struct item);
	struct item half;

	memcpy(&half, entry.bytes, sizeof(half));
	if (key.high != timeline->pairing_key || begun->size > BEGUN_BYTES) {
		while (begun->size)
			close_begun(timeline, begun->size, NULL, NULL);
	}
	timeline->pairing_key = key.high;

	size_t closed = half.kind == ITEM_END ? find_begun(timeline, &half) : 0;

	if (half.kind == ITEM_OPEN_SPAN && buffer_reserve(begun, entry.size)) {
		buffer_append(begun, detail, item_text_size(&half));
		buffer_append(begun, &half, sizeof(half));
	} else if (closed) {
		close_begun(timeline, closed, &half, detail);
	} else {
		timeline_add(timeline, &half, detail);
	}
}

static bool ends_sooner(const struct end *a, const struct end *b)
{
	return a->time_ns != b->time_ns ? a->time_ns < b->time_ns : a->serial > b->serial;
}

static void push_end(struct chrome_timeline *timeline, struct end end)
{
	size_t at = BUFFER_COUNT(&timeline->ends, struct end);

	if (!buffer_reserve(&timeline->ends, sizeof(end))) {
		keep_error(timeline, -ENOMEM);
		return;
	}

	struct end *ends = BUFFER_ITEMS(&timeline->ends, struct end);

	for (; at && ends_sooner(&end, &ends[(at - 1) / 2]); at = (at - 1) / 2)
		ends[at] = ends[(at - 1) / 2];
	ends[at] = end;
	timeline->ends.size += sizeof(end);
}

static void put_end(struct chrome_timeline *timeline, const struct end *end)
{
	timeline->now_ns = end->time_ns;
	timeline_put(timeline,
		     PAYLOAD(detailed_end, end->thread, end->site, end->start_ns, end->abandoned));
}

static void put_ends_until(struct chrome_timeline *timeline, uint64_t time_ns)
{
	struct end *ends = BUFFER_ITEMS(&timeline->ends, struct end);
	size_t count = BUFFER_COUNT(&timeline->ends, struct end);

	while (count && ends->time_ns <= time_ns) {
		size_t at = 0;

		put_end(timeline, ends);
		count--;
		for (size_t child; (child = 2 * at + 1) < count; at = child) {
			child += child + 1 < count && ends_sooner(&ends[child + 1], &ends[child]);
			if (!ends_sooner(&ends[child], &ends[count]))
				break;
			ends[at] = ends[child];
		}
		ends[at] = ends[count];
	}
	timeline->ends.size = count * sizeof(*ends);
	timeline->now_ns = time_ns;
}

/* Only traces that add up to centuries reach the limit. */
static uint64_t shifted(struct chrome_timeline *timeline, uint64_t time_ns)
{
	keep_error(timeline, time_ns + timeline->shift_ns > INT64_MAX ? -EOVERFLOW : 0);
	return time_ns + timeline->shift_ns;
}

static void put_item(void *context, struct sort_key key, struct strview entry)
{
	struct chrome_timeline *timeline = context;
	struct item item;

	memcpy(&item, entry.bytes, sizeof(item));
	if (!timeline->has_shift)
		timeline->shift_ns = timeline->now_ns - key.high;
	timeline->has_shift = true;
	put_ends_until(timeline, shifted(timeline, key.high));
	timeline->declare_thread(timeline, item.thread);

	struct end end = {shifted(timeline, ordinal(item.end_ns)),
			  timeline->serial++,
			  item.kind == ITEM_END ? TIME_NEVER : timeline->now_ns,
			  item.thread,
			  item.site,
			  item.kind == ITEM_ABANDONED_SPAN};

	if (item.kind == ITEM_END)
		put_end(timeline, &end);
	else if (item.kind == ITEM_MARK)
		timeline_put(timeline, PAYLOAD(mark, item.thread, item.site));
	else if (item.kind == ITEM_COUNTER)
		timeline->put_counter(timeline, &item);
	else
		timeline_put(timeline, PAYLOAD(detailed_begin, item.thread, item.site, item.value,
					       {entry.bytes + sizeof(item), item.detail_size}));
	if (item.attributes_size && item.kind != ITEM_END)
		timeline->put_attributes(
			timeline, item.thread,
			(struct strview){entry.bytes + sizeof(item) + item.detail_size,
					 item.attributes_size});
	if (item.kind == ITEM_SPAN || item.kind == ITEM_ABANDONED_SPAN)
		push_end(timeline, end);
}

void timeline_drain(struct chrome_timeline *timeline)
{
	keep_error(timeline, sorter_drain(&timeline->halves, pair, timeline));
	keep_error(timeline, timeline->begun.failed ? -ENOMEM : 0);
	while (timeline->begun.size)
		close_begun(timeline, timeline->begun.size, NULL, NULL);
	keep_error(timeline, sorter_drain(&timeline->items, put_item, timeline));
	if (timeline->has_shift)
		put_ends_until(timeline, shifted(timeline, timeline->last_ns));
	timeline_put(timeline, PAYLOAD(clock));
	timeline->has_shift = false;
	timeline->last_ns = 0;
}

void timeline_discard(struct chrome_timeline *timeline)
{
	sorter_finish(&timeline->halves);
	sorter_finish(&timeline->items);
	timeline->halves = timeline->items = (struct sorter){0};
	timeline->last_ns = 0;
}

void timeline_finish(struct chrome_timeline *timeline)
{
	timeline_discard(timeline);
	buffer_finish(&timeline->events);
	buffer_finish(&timeline->begun);
	buffer_finish(&timeline->ends);
}
