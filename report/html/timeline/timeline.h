/*
 * The timeline's data. watch.c turns what the analyzer sees into segments, which go into chunks
 * of detail. As a chunk closes, tracks.c adds it to the grids. write.c puts both on the page.
 */
#pragma once

#include "report/html/timeline/bucket_grid.h"
#include "report/html/timeline/detail.h"
#include "report/html/timeline/points.h"

#define DETAIL_BYTES (13 << 20)
#define PAYLOAD_KEPT 256
#define THREAD_NAME_MAX 61

enum grid_kind {
	GRID_PAUSES,
	GRID_CAPS,
	GRID_THREADS,
	GRID_LABELS,
	GRIDS,
};

struct cap_track {
	struct track track;
	uint64_t lost_since_ns;
	bool is_lost;
};

/* Where a native thread's states come from. */
enum state_source {
	STATES_UNKNOWN,
	STATES_SAMPLED,
	STATES_EXACT,
};

/* In the grid, beside its states: the time in spans of a thread whose states are unknown. */
#define THREAD_IN_SPANS (THREAD_FOREIGN + 1)

struct thread_track {
	struct track track;
	uint64_t first_ns, last_ns;
	uint64_t busy_ns; /* running; for a thread that is not Haskell's, in spans */
	bool has_finished, is_on_page;
	uint8_t state_source, name_size;
	char name[THREAD_NAME_MAX + STRVIEW_PADDING];
};

struct label_track {
	struct track track; /* its score is its spans' time */
	bool is_on_page;
};

struct timeline {
	struct part_input input;
	struct detail detail;
	struct notes notes[NOTE_KINDS];
	struct counters counters;
	bool failed;

	/* watch.c */
	uint16_t cap;     /* of the current event */
	size_t lost_caps; /* that have had no event since a loss */
	uint64_t woken;   /* the track_key() of the thread whose wait `waker` is about to end */
	uint32_t waker;
	bool has_waker;

	/* tracks.c */
	bool has_grids; /* a small log needs none */
	size_t added;   /* how many chunks have been added to the tracks */
	struct bucket_grid grids[GRIDS];
	struct track pauses;
	struct buffer caps, labels;  /* of pointers, by number and by index */
	struct map threads;          /* by track_key() */
	struct buffer spare_threads; /* of pointers */
	size_t threads_limit;
};

/* Ends the gaps that are still open, and the last chunk. */
void timeline_end(struct timeline *timeline, uint64_t now_ns);

/*
 * Takes an event about a native thread's state, before the analyzer does. Returns whether it tells
 * of a sampled stretch, which `out` then has.
 */
bool native_states_read(struct timeline *timeline, uint64_t now_ns, const struct event *event,
			struct segment *out);

int timeline_write(void *state, struct json *json);

void tracks_init(struct timeline *timeline);
void tracks_finish(struct timeline *timeline);

/* A zeroed track in its place among `tracks`. NULL when memory runs out. */
void *tracks_add(struct timeline *timeline, struct buffer *tracks, size_t index, size_t size);

static ALWAYS_INLINE void *tracks_get(struct timeline *timeline, struct buffer *tracks,
				      size_t index, size_t size)
{
	if (likely(index < BUFFER_COUNT(tracks, void *) && BUFFER_ITEMS(tracks, void *)[index]))
		return BUFFER_ITEMS(tracks, void *)[index];
	return tracks_add(timeline, tracks, index, size);
}

static ALWAYS_INLINE struct cap_track *tracks_cap(struct timeline *timeline, uint16_t number)
{
	return tracks_get(timeline, &timeline->caps, number, sizeof(struct cap_track));
}

/* NULL when memory runs out. */
struct thread_track *tracks_thread(struct timeline *timeline, uint64_t key);

void tracks_name_thread(struct timeline *timeline, uint64_t now_ns, uint64_t key,
			struct strview name);
void tracks_close_chunk(struct timeline *timeline, uint64_t now_ns, bool is_last);

/* As detail_trim(), keeping the detail near the longest pauses, the slowest spans and markers. */
size_t tracks_trim(struct timeline *timeline, size_t size, size_t recent);
