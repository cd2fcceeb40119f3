/* Reads the rings' entries in time order, and makes runs of them. Times are CLOCK_MONOTONIC. */
#pragma once

#include "collector/rings/clock.h"
#include "collector/rings/function_names.h"
#include "collector/rings/native_threads.h"
#include "eventlog/run.h"

struct ring_cursor {
	struct ring *ring;
	struct ring_clock *clock;
	uint32_t tail;     /* the next slot to read */
	uint32_t head;     /* as the source last saw it */
	uint32_t tid;      /* who wrote the slot at `tail`, unless that says otherwise */
	uint64_t dropped;  /* how many drops have been told of */
	uint64_t stuck_ns; /* since when a writer has been at work on `tail`, or 0 */
};

struct ring_reader {
	uint64_t origin_ns;
	uint64_t floor_ns; /* the last watermark: an earlier entry moves up to here */
	struct stream *stream;
	int err;
	struct native_threads threads;
	struct function_names names;
	bool site_defined[SITE_LIMIT]; /* never, for a function that is filtered out */
	uint16_t
		short_codes[1 << ENTRY_STAMP_SHIFT]; /* by an entry's kind and argument; mostly 0 */
	struct run_writer run;
	size_t cursor_count;
	struct ring_cursor cursors[RING_COUNT];
	uint64_t tournament[2 * RING_COUNT]; /* the cursors' next times, and each pair's earlier */
};

/* Names the thread in the stream, if it is new. */
void ring_reader_meet_thread(struct ring_reader *reader, uint32_t tid);

/* Whether the next slot is reserved, and its writer has yet to fill it. */
bool ring_cursor_is_stuck(const struct ring_cursor *cursor);

/*
 * Reads the entries before *until_ns, in about *quota slots, and lowers *quota by those that it
 * read. If it stops sooner, at the quota or at a cursor that gets stuck, it lowers *until_ns to the
 * time that it came to. Cursors that are stuck already are passed over. A failure shows in `err`.
 */
void ring_reader_drain(struct ring_reader *reader, uint64_t *until_ns, uint32_t *quota);
