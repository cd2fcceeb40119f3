/* Adds up each capability's, thread's and label's segments, and says which detail matters. */
#include <stdlib.h>

#include "base/text.h"
#include "report/html/timeline/timeline.h"

#define SMALL_LOG_CHUNKS 64
#define TRIM_EVERY 128
#define RECENT_CHUNKS 96 /* never trimmed: a span that is still open may turn out slow */
#define SLOWEST_WANTED 5
#define MARKERS_WANTED 128
#define FINISHED_THREADS 32768

static const struct grid_limits grid_limits[GRIDS] = {
	[GRID_PAUSES] = {2, 32768, 32768, 64 << 10},
	[GRID_CAPS] = {4096, 32768, 768 << 10, 640 << 10},
	[GRID_THREADS] = {1024, 8192, 768 << 10, 512 << 10},
	[GRID_LABELS] = {128, 16384, 256 << 10, 192 << 10},
};

void tracks_init(struct timeline *timeline)
{
	for (size_t i = 0; i < GRIDS; i++)
		bucket_grid_init(&timeline->grids[i], timeline->input.opts, grid_limits[i]);
	timeline->threads_limit = FINISHED_THREADS;
}

void *tracks_add(struct timeline *timeline, struct buffer *tracks, size_t index, size_t size)
{
	void **all = buffer_extend_to(tracks, (index + 1) * sizeof(*all));
	struct track *track = all ? calloc(1, size) : NULL;

	if (!track) {
		timeline->failed = true;
		return NULL;
	}
	track->key = index;
	return all[index] = track;
}

static NOINLINE struct thread_track *add_thread(struct timeline *timeline, uint64_t key)
{
	struct buffer *spare = &timeline->spare_threads;
	struct thread_track *thread;

	if (spare->size) {
		spare->size -= sizeof(thread);
		thread = BUFFER_ITEMS(spare, struct thread_track *)[BUFFER_COUNT(spare, void *)];
	} else {
		thread = malloc(sizeof(*thread));
	}
	if (!thread || !map_put(&timeline->threads, key, thread)) {
		free(thread);
		timeline->failed = true;
		return NULL;
	}
	*thread = (struct thread_track){.track.key = key, .first_ns = TIME_NEVER};
	return thread;
}

static ALWAYS_INLINE struct thread_track *thread_of(struct timeline *timeline, uint64_t key)
{
	struct thread_track *thread = map_get(&timeline->threads, key);

	return likely(thread) ? thread : add_thread(timeline, key);
}

struct thread_track *tracks_thread(struct timeline *timeline, uint64_t key)
{
	return thread_of(timeline, key);
}

static void forget_threads(struct timeline *timeline)
{
	struct buffer *spare = &timeline->spare_threads;
	size_t first_gone = BUFFER_COUNT(spare, void *);
	struct thread_track *thread;
	size_t room = FINISHED_THREADS;

	for (size_t at = 0; (thread = map_next(&timeline->threads, &at));) {
		uint64_t key = thread->track.key;

		if (thread->track.row ||
		    (!thread->has_finished &&
		     analyzer_find_thread(timeline->input.analyzer, key >> THREAD_KIND_BITS,
					  key & THREAD_KIND_NATIVE, NULL) == THREAD_IS_ALIVE))
			continue;
		if (room && thread->last_ns &&
		    detail_overlaps(&timeline->detail, thread->first_ns, thread->last_ns))
			room--;
		else
			timeline->failed |= !buffer_append(spare, &thread, sizeof(thread));
	}
	for (size_t i = first_gone; i < BUFFER_COUNT(spare, void *); i++)
		map_remove(&timeline->threads,
			   BUFFER_ITEMS(spare, struct thread_track *)[i]->track.key);
	timeline->threads_limit = timeline->threads.count + FINISHED_THREADS;
}

/* A name adds as much to the score as running for a tenth of the time. */
void tracks_name_thread(struct timeline *timeline, uint64_t now_ns, uint64_t key,
			struct strview name)
{
	/* No chunk closes before the page's range of time begins. */
	if (now_ns < timeline->input.opts->first_ns &&
	    timeline->threads.count > timeline->threads_limit)
		forget_threads(timeline);

	struct thread_track *thread = thread_of(timeline, key);

	if (!thread)
		return;
	if (!thread->name_size)
		thread->track.score +=
			(timeline->input.opts->last_ns - timeline->input.opts->first_ns) / 10;
	thread->name_size = text_cut(name.bytes, name.size, THREAD_NAME_MAX);
	memcpy(thread->name, name.bytes, thread->name_size);
}

static ALWAYS_INLINE void add_time(struct timeline *timeline, enum grid_kind grid,
				   struct track *track, unsigned state,
				   const struct segment *segment)
{
	if (likely(timeline->has_grids && track))
		bucket_grid_add(&timeline->grids[grid], track, state, segment);
}

static ALWAYS_INLINE void add_to_cap(struct timeline *timeline, enum cap_activity state,
				     const struct segment *segment)
{
	struct cap_track *cap = tracks_cap(timeline, segment->what);

	if (likely(cap))
		add_time(timeline, GRID_CAPS, &cap->track, state, segment);
}

/* The order of the states is not known, so each bucket gets the same shares. */
static NOINLINE void add_shares(struct timeline *timeline, struct track *track,
				const struct segment *segment)
{
	const struct bucket_axis *axis = &timeline->grids[GRID_THREADS].axis;
	const uint64_t end_ns = min_u64(segment->to_ns, axis->end_ns);

	for (uint64_t at_ns = max_u64(segment->from_ns, axis->start_ns);
	     timeline->has_grids && at_ns < end_ns;) {
		const uint64_t length_ns =
			min_u64(end_ns - at_ns,
				axis->bucket_ns - (at_ns - axis->start_ns) % axis->bucket_ns);

		for (unsigned state = THREAD_RUNNING; state <= THREAD_BLOCKED; state++) {
			const unsigned share =
				(segment->number >> SHARE_BITS * state) % (1 << SHARE_BITS);

			add_time(timeline, GRID_THREADS, track, state,
				 &(struct segment){at_ns, at_ns + length_ns * share / SHARE_FULL});
		}
		at_ns += length_ns;
	}
}

static ALWAYS_INLINE void add_to_thread(struct timeline *timeline, const struct segment *segment)
{
	struct thread_track *thread =
		thread_of(timeline, track_key(segment->thread, segment->thread_kind));

	if (unlikely(!thread))
		return;
	thread->first_ns = min_u64(thread->first_ns, segment->from_ns);
	thread->last_ns = max_u64(thread->last_ns, segment->to_ns);
	thread->has_finished = segment->is_last;
	if (unlikely(segment->kind == SEGMENT_SAMPLED)) {
		add_shares(timeline, &thread->track, segment);
		return;
	}

	const bool is_span = segment->kind == SEGMENT_SPAN;

	if (is_span ||
	    (segment->state == THREAD_RUNNING && segment->thread_kind == THREAD_KIND_HASKELL)) {
		thread->busy_ns += segment_ns(segment);
		thread->track.score += segment_ns(segment);
	}
	if (is_span ? thread->state_source == STATES_UNKNOWN : segment->state <= THREAD_FOREIGN)
		add_time(timeline, GRID_THREADS, &thread->track,
			 is_span ? THREAD_IN_SPANS : segment->state, segment);
}

static ALWAYS_INLINE void rank_length(struct grid_row *row, const struct segment *segment)
{
	size_t at = ROW_LONGEST - 1;

	if (!row || likely(segment_ns(segment) <= segment_ns(&row->longest[at])))
		return;
	for (; at && segment_ns(segment) > segment_ns(&row->longest[at - 1]); at--)
		row->longest[at] = row->longest[at - 1];
	row->longest[at] = *segment;
}

static ALWAYS_INLINE void add_span(struct timeline *timeline, const struct segment *segment)
{
	struct label_track *label =
		tracks_get(timeline, &timeline->labels, segment->what, sizeof(*label));

	if (unlikely(!label))
		return;
	label->track.score += segment_ns(segment);
	add_time(timeline, GRID_LABELS, &label->track, 0, segment);
	if (segment->state == SPAN_END_STOPPED)
		rank_length(label->track.row, segment);
	if (segment->thread_kind != THREAD_KIND_HASKELL && segment->is_outermost)
		add_to_thread(timeline, segment);
}

static void add_chunk(struct timeline *timeline, const struct detail_chunk *chunk)
{
	const struct segment *segment = BUFFER_ITEMS(&chunk->segments, struct segment);

	for (size_t left = BUFFER_COUNT(&chunk->segments, struct segment); left--; segment++) {
		if (segment->kind == SEGMENT_SPAN) {
			add_span(timeline, segment);
		} else if (segment->kind == SEGMENT_THREAD) {
			add_to_thread(timeline, segment);
			if (segment->state == THREAD_RUNNING &&
			    segment->thread_kind == THREAD_KIND_HASKELL)
				add_to_cap(timeline, CAP_RUNNING, segment);
		} else if (segment->kind == SEGMENT_SAMPLED) {
			add_to_thread(timeline, segment);
		} else if (segment->kind == SEGMENT_CAP) {
			add_to_cap(timeline, segment->state, segment);
		} else if (segment->kind == SEGMENT_PAUSE) {
			add_time(timeline, GRID_PAUSES, &timeline->pauses, 0, segment);
			rank_length(timeline->pauses.row, segment);
		}
	}
}

static void want_longest(struct detail *detail, const struct grid_row *row, size_t count,
			 uint64_t rank)
{
	for (size_t i = 0; row && i < count && row->longest[i].to_ns; i++) {
		const struct segment *one = &row->longest[i];
		uint64_t margin_ns =
			segment_ns(one) / 4; /* the page zooms to it with this margin */

		detail_want(detail, one->from_ns, one->to_ns, rank * (i + 1));
		detail_want(detail, one->from_ns - min_u64(margin_ns, one->from_ns),
			    one->to_ns + margin_ns, 2 * rank * (i + 1));
	}
}

size_t tracks_trim(struct timeline *timeline, size_t size, size_t recent)
{
	struct detail *detail = &timeline->detail;
	struct bucket_grid *labels = &timeline->grids[GRID_LABELS];
	const struct buffer *markers = &timeline->notes[NOTE_MARKER].all;

	want_longest(detail, timeline->pauses.row, ROW_LONGEST, 2);
	bucket_grid_sort(labels);
	for (size_t i = 0; i < BUFFER_COUNT(&labels->rows, struct grid_row *); i++)
		want_longest(detail, BUFFER_ITEMS(&labels->rows, struct grid_row *)[i],
			     SLOWEST_WANTED, 4 + i / 2);
	for (size_t i = 0; i < min_u64(BUFFER_COUNT(markers, struct note), MARKERS_WANTED); i++) {
		uint64_t time_ns = BUFFER_ITEMS(markers, struct note)[i].time_ns;

		detail_want(detail, time_ns, time_ns, 8 + i / 2);
	}
	detail_want(detail, timeline->input.opts->first_ns, timeline->input.opts->first_ns, 8);
	detail_want(detail, detail->open.from_ns, detail->open.from_ns, 8);
	return detail_trim(detail, size, recent);
}

void tracks_close_chunk(struct timeline *timeline, uint64_t now_ns, bool is_last)
{
	struct detail *detail = &timeline->detail;

	detail_close(detail, now_ns);
	timeline->has_grids = detail->open.number > SMALL_LOG_CHUNKS;
	if (detail->failed || !(timeline->has_grids || is_last))
		return;
	for (; timeline->added < detail->open.number; timeline->added++)
		add_chunk(timeline, detail_at(detail, detail_count(detail) - (detail->open.number -
									      timeline->added)));
	if (detail->open.number % TRIM_EVERY == 0)
		tracks_trim(timeline, DETAIL_BYTES, RECENT_CHUNKS);
	if (timeline->threads.count > timeline->threads_limit && !is_last)
		forget_threads(timeline);
}

static void free_tracks(struct buffer *tracks)
{
	for (size_t i = 0; i < BUFFER_COUNT(tracks, void *); i++)
		free(BUFFER_ITEMS(tracks, void *)[i]);
	buffer_finish(tracks);
}

void tracks_finish(struct timeline *timeline)
{
	struct thread_track *thread;

	for (size_t i = 0; i < GRIDS; i++)
		bucket_grid_finish(&timeline->grids[i]);
	for (size_t at = 0; (thread = map_next(&timeline->threads, &at));)
		free(thread);
	map_finish(&timeline->threads);
	free_tracks(&timeline->spare_threads);
	free_tracks(&timeline->caps);
	free_tracks(&timeline->labels);
}
