/* Adds up each capability's, thread's and label's stretches, and says which detail matters. */
#include <stdlib.h>

#include "analyzer/page/timeline/timeline.h"
#include "analyzer/threads.h"
#include "base/text.h"

#define SMALL_LOG_CHUNKS 64
#define TRIM_EVERY 128
#define RECENT_CHUNKS 96 /* a span that proves slow finds so many still there */
#define SLOWEST_WANTED 5
#define MARKERS_WANTED 128
#define FINISHED_THREADS 32768

static const struct sheet_limits sheet_limits[SHEETS] = {
	[SHEET_PAUSES] = {2, 32768, 32768, 64 << 10},
	[SHEET_CAPS] = {4096, 32768, 768 << 10, 640 << 10},
	[SHEET_THREADS] = {1024, 8192, 768 << 10, 512 << 10},
	[SHEET_LABELS] = {128, 16384, 256 << 10, 192 << 10},
};

void lanes_init(struct timeline *timeline)
{
	for (size_t i = 0; i < SHEETS; i++)
		share_sheet_init(&timeline->sheets[i], timeline->opts, sheet_limits[i]);
	timeline->threads_limit = FINISHED_THREADS;
}

void *lanes_add(struct timeline *timeline, struct buffer *lanes, size_t index, size_t size)
{
	void **all = buffer_extend_to(lanes, (index + 1) * sizeof(*all));
	struct lane *lane = all ? calloc(1, size) : NULL;

	if (!lane) {
		timeline->failed = true;
		return NULL;
	}
	lane->key = index;
	return all[index] = lane;
}

static NOINLINE struct thread_lane *add_thread(struct timeline *timeline, uint64_t key)
{
	struct buffer *spare = &timeline->spare_threads;
	struct thread_lane *thread;

	if (spare->size) {
		spare->size -= sizeof(thread);
		thread = BUFFER_ITEMS(spare, struct thread_lane *)[BUFFER_COUNT(spare, void *)];
	} else {
		thread = malloc(sizeof(*thread));
	}
	if (!thread || !map_put(&timeline->threads, key, thread)) {
		free(thread);
		timeline->failed = true;
		return NULL;
	}
	*thread = (struct thread_lane){.lane.key = key, .first_ns = TIME_NEVER};
	return thread;
}

static ALWAYS_INLINE struct thread_lane *thread_of(struct timeline *timeline, uint64_t key)
{
	struct thread_lane *thread = map_get(&timeline->threads, key);

	return likely(thread) ? thread : add_thread(timeline, key);
}

static void forget_threads(struct timeline *timeline, const struct analyzer *analyzer)
{
	struct buffer *spare = &timeline->spare_threads;
	size_t first_gone = BUFFER_COUNT(spare, void *);
	struct thread_lane *thread;
	size_t room = FINISHED_THREADS;

	for (size_t at = 0; (thread = map_next(&timeline->threads, &at));) {
		uint64_t key = thread->lane.key;

		if (thread->lane.row ||
		    (!thread->has_finished &&
		     threads_find(analyzer, key >> BREED_BITS, key & BREED_NATIVE)))
			continue;
		if (room && thread->last_ns &&
		    detail_overlaps(&timeline->detail, thread->first_ns, thread->last_ns))
			room--;
		else
			timeline->failed |= !buffer_append(spare, &thread, sizeof(thread));
	}
	for (size_t i = first_gone; i < BUFFER_COUNT(spare, void *); i++)
		map_remove(&timeline->threads,
			   BUFFER_ITEMS(spare, struct thread_lane *)[i]->lane.key);
	timeline->threads_limit = timeline->threads.count + FINISHED_THREADS;
}

/* A name counts for as much as running for a tenth of the time. */
void lanes_name_thread(struct timeline *timeline, const struct analyzer *analyzer, uint64_t key,
		       struct slice name)
{
	/* No chunk closes before the page's stretch begins. */
	if (analyzer->now_ns < timeline->opts->first_ns &&
	    timeline->threads.count > timeline->threads_limit)
		forget_threads(timeline, analyzer);

	struct thread_lane *thread = thread_of(timeline, key);

	if (!thread)
		return;
	if (!thread->name_size)
		thread->lane.score += (timeline->opts->last_ns - timeline->opts->first_ns) / 10;
	thread->name_size = text_cut(name.bytes, name.size, THREAD_NAME_MAX);
	memcpy(thread->name, name.bytes, thread->name_size);
}

static ALWAYS_INLINE void add_time(struct timeline *timeline, enum sheet_kind sheet,
				   struct lane *lane, unsigned state, const struct stretch *stretch)
{
	if (likely(timeline->has_sheets && lane))
		share_sheet_add(&timeline->sheets[sheet], lane, state, stretch);
}

static ALWAYS_INLINE void add_to_cap(struct timeline *timeline, enum cap_state state,
				     const struct stretch *stretch)
{
	struct cap_lane *cap = lanes_cap(timeline, stretch->cap);

	if (likely(cap))
		add_time(timeline, SHEET_CAPS, &cap->lane, state, stretch);
}

static ALWAYS_INLINE void add_to_thread(struct timeline *timeline, const struct stretch *stretch)
{
	struct thread_lane *thread = thread_of(timeline, lane_key(stretch->thread, stretch->breed));
	unsigned state = stretch->kind == STRETCH_SPAN ? THREAD_RUNNING : stretch->state;

	if (unlikely(!thread))
		return;
	thread->first_ns = min_u64(thread->first_ns, stretch->from_ns);
	thread->last_ns = stretch->to_ns;
	thread->has_finished = stretch->is_last;
	if (state == THREAD_RUNNING) {
		thread->busy_ns += stretch_ns(stretch);
		thread->lane.score += stretch_ns(stretch);
	}
	if (likely(state <= THREAD_FOREIGN))
		add_time(timeline, SHEET_THREADS, &thread->lane, state, stretch);
}

static ALWAYS_INLINE void rank_length(struct row_of_cells *row, const struct stretch *stretch)
{
	size_t at = ROW_LONGEST - 1;

	if (!row || likely(stretch_ns(stretch) <= stretch_ns(&row->longest[at])))
		return;
	for (; at && stretch_ns(stretch) > stretch_ns(&row->longest[at - 1]); at--)
		row->longest[at] = row->longest[at - 1];
	row->longest[at] = *stretch;
}

static ALWAYS_INLINE void add_span(struct timeline *timeline, const struct stretch *stretch)
{
	struct label_lane *label =
		lanes_get(timeline, &timeline->labels, stretch->what, sizeof(*label));

	if (unlikely(!label))
		return;
	label->lane.score += stretch_ns(stretch);
	add_time(timeline, SHEET_LABELS, &label->lane, 0, stretch);
	if (stretch->state == SPAN_END_STOPPED)
		rank_length(label->lane.row, stretch);
	if (stretch->breed != BREED_HASKELL && stretch->is_outermost)
		add_to_thread(timeline, stretch);
}

static void add_chunk(struct timeline *timeline, const struct chunk *chunk)
{
	const struct stretch *stretch = BUFFER_ITEMS(&chunk->stretches, struct stretch);

	for (size_t left = BUFFER_COUNT(&chunk->stretches, struct stretch); left--; stretch++) {
		if (stretch->kind == STRETCH_SPAN) {
			add_span(timeline, stretch);
		} else if (stretch->kind == STRETCH_THREAD) {
			add_to_thread(timeline, stretch);
			if (stretch->state == THREAD_RUNNING)
				add_to_cap(timeline, CAP_RUNNING, stretch);
		} else if (stretch->kind == STRETCH_CAP) {
			add_to_cap(timeline, stretch->state, stretch);
		} else if (stretch->kind == STRETCH_PAUSE) {
			add_time(timeline, SHEET_PAUSES, &timeline->pauses, 0, stretch);
			rank_length(timeline->pauses.row, stretch);
		}
	}
}

static void want_longest(struct detail *detail, const struct row_of_cells *row, size_t count,
			 uint64_t rank)
{
	for (size_t i = 0; row && i < count && row->longest[i].to_ns; i++) {
		const struct stretch *one = &row->longest[i];
		uint64_t margin_ns = stretch_ns(one) / 4; /* as the page shows round it */

		detail_want(detail, one->from_ns, one->to_ns, rank * (i + 1));
		detail_want(detail, one->from_ns - min_u64(margin_ns, one->from_ns),
			    one->to_ns + margin_ns, 2 * rank * (i + 1));
	}
}

size_t lanes_trim(struct timeline *timeline, size_t size, size_t spared)
{
	struct detail *detail = &timeline->detail;
	struct share_sheet *labels = &timeline->sheets[SHEET_LABELS];
	const struct buffer *markers = &timeline->notes[NOTE_MARKER].all;

	want_longest(detail, timeline->pauses.row, ROW_LONGEST, 2);
	share_sheet_sort(labels);
	for (size_t i = 0; i < BUFFER_COUNT(&labels->rows, struct row_of_cells *); i++)
		want_longest(detail, BUFFER_ITEMS(&labels->rows, struct row_of_cells *)[i],
			     SLOWEST_WANTED, 4 + i / 2);
	for (size_t i = 0; i < min_u64(BUFFER_COUNT(markers, struct note), MARKERS_WANTED); i++) {
		uint64_t time_ns = BUFFER_ITEMS(markers, struct note)[i].time_ns;

		detail_want(detail, time_ns, time_ns, 8 + i / 2);
	}
	detail_want(detail, timeline->opts->first_ns, timeline->opts->first_ns, 8);
	detail_want(detail, detail->open.from_ns, detail->open.from_ns, 8);
	return detail_trim(detail, size, spared);
}

void lanes_close_chunk(struct timeline *timeline, const struct analyzer *analyzer, bool is_last)
{
	struct detail *detail = &timeline->detail;

	detail_close(detail, analyzer->now_ns);
	timeline->has_sheets = detail->open.number > SMALL_LOG_CHUNKS;
	if (detail->failed || !(timeline->has_sheets || is_last))
		return;
	for (; timeline->added < detail->open.number; timeline->added++)
		add_chunk(timeline, detail_at(detail, detail_count(detail) - (detail->open.number -
									      timeline->added)));
	if (detail->open.number % TRIM_EVERY == 0)
		lanes_trim(timeline, DETAIL_BYTES, RECENT_CHUNKS);
	if (timeline->threads.count > timeline->threads_limit && !is_last)
		forget_threads(timeline, analyzer);
}

static void free_lanes(struct buffer *lanes)
{
	for (size_t i = 0; i < BUFFER_COUNT(lanes, void *); i++)
		free(BUFFER_ITEMS(lanes, void *)[i]);
	buffer_finish(lanes);
}

void lanes_finish(struct timeline *timeline)
{
	struct thread_lane *thread;

	for (size_t i = 0; i < SHEETS; i++)
		share_sheet_finish(&timeline->sheets[i]);
	for (size_t at = 0; (thread = map_next(&timeline->threads, &at));)
		free(thread);
	map_finish(&timeline->threads);
	free_lanes(&timeline->spare_threads);
	free_lanes(&timeline->caps);
	free_lanes(&timeline->labels);
}
