/*
 * The timeline's data. watch.c turns what the analyzer sees into stretches, which go into chunks
 * of detail. As a chunk closes, lanes.c adds it to the sheets. write.c puts both on the page.
 */
#pragma once

#include "analyzer/page/timeline/detail.h"
#include "analyzer/page/timeline/points.h"
#include "analyzer/page/timeline/sheet.h"

#define DETAIL_BYTES (13 << 20)
#define PAYLOAD_KEPT 256
#define THREAD_NAME_MAX 61

enum sheet_kind {
	SHEET_PAUSES,
	SHEET_CAPS,
	SHEET_THREADS,
	SHEET_LABELS,
	SHEETS,
};

struct cap_lane {
	struct lane lane;
	uint64_t since_ns, lost_since_ns;
	enum cap_state state; /* in a collection */
	bool leads, has_worked, is_lost;
};

struct thread_lane {
	struct lane lane;
	uint64_t first_ns, last_ns;
	uint64_t busy_ns; /* running or, where that is not known, in spans */
	bool has_finished, is_on_page;
	uint8_t name_size;
	char name[THREAD_NAME_MAX + SLICE_PADDING];
};

struct label_lane {
	struct lane lane; /* its score is its spans' time */
	bool is_on_page;
};

struct timeline {
	const struct page_opts *opts;
	struct detail detail;
	struct notes notes[NOTE_KINDS];
	struct counters counters;
	bool failed;

	/* watch.c */
	uint16_t cap;     /* of the event at hand */
	size_t lost_caps; /* that have had no event since a loss */

	/* lanes.c */
	bool has_sheets; /* a small log needs none */
	size_t added;    /* chunks that the lanes have had */
	struct share_sheet sheets[SHEETS];
	struct lane pauses;
	struct buffer caps, labels;  /* of pointers, by number and by index */
	struct map threads;          /* by lane_key() */
	struct buffer spare_threads; /* of pointers */
	size_t threads_limit;
};

struct observer timeline_observer(struct timeline *timeline);

/* Ends what the analyzer does not tell the end of. */
void timeline_end(struct timeline *timeline, const struct analyzer *analyzer);

int timeline_write(void *state, const struct page_opts *opts, struct analyzer *analyzer,
		   struct json *json);

void lanes_init(struct timeline *timeline);
void lanes_finish(struct timeline *timeline);

/* A zeroed lane in its place among `lanes`. NULL when memory runs out. */
void *lanes_add(struct timeline *timeline, struct buffer *lanes, size_t index, size_t size);

static ALWAYS_INLINE void *lanes_get(struct timeline *timeline, struct buffer *lanes, size_t index,
				     size_t size)
{
	if (likely(index < BUFFER_COUNT(lanes, void *) && BUFFER_ITEMS(lanes, void *)[index]))
		return BUFFER_ITEMS(lanes, void *)[index];
	return lanes_add(timeline, lanes, index, size);
}

static ALWAYS_INLINE struct cap_lane *lanes_cap(struct timeline *timeline, uint16_t number)
{
	return lanes_get(timeline, &timeline->caps, number, sizeof(struct cap_lane));
}

void lanes_name_thread(struct timeline *timeline, const struct analyzer *analyzer, uint64_t key,
		       struct slice name);
void lanes_close_chunk(struct timeline *timeline, const struct analyzer *analyzer, bool is_last);

/* As detail_trim(), keeping what is round the longest pauses, the slowest spans and markers. */
size_t lanes_trim(struct timeline *timeline, size_t size, size_t spared);
