/*
 * Reads the rings' entries in time order, and makes runs of them for each process. It trusts
 * nothing that it reads there, and anything may change as it looks. Times are CLOCK_MONOTONIC.
 */
#pragma once

#include "collector/rings/clock.h"
#include "collector/rings/function_names.h"
#include "collector/rings/output.h"

struct ring_cursor {
	struct ring *ring;
	struct ring_clock *clock;
	uint32_t tail;        /* the next slot to read */
	uint32_t head;        /* at the latest survey */
	uint32_t member, tid; /* who wrote the slot at `tail`, unless that says otherwise */
	bool is_met;          /* its output knows of that thread */
	uint32_t doubtful;    /* so many chunks from `tail` on may still get a late write */
	uint64_t stuck_ns;    /* since when a writer has been at work on `tail`, or 0 */
};

struct ring_reader {
	struct ring_view view;
	const struct ring_clock *tsc;
	uint64_t floor_ns; /* the last watermark: an earlier entry moves up to here */
	uint64_t last_ns;  /* of the latest entry */
	uint32_t chunks_given_up;
	struct function_names names;
	struct cds_list_head attached; /* the outputs */
	struct ring_output
		*outputs[MEMBERS_MAX]; /* by member. Other members' entries are left out */
	size_t cursor_count;
	struct ring_cursor cursors[RING_COUNT];
	uint64_t tournament[2 * RING_COUNT]; /* the cursors' next times, and each pair's earlier */
};

/* Whether the next slot is reserved, and its writer has yet to fill it. */
bool ring_cursor_is_stuck(const struct ring_reader *reader, const struct ring_cursor *cursor);

/* Goes past such slots, and counts a loss. */
void ring_cursor_skip(struct ring_reader *reader, struct ring_cursor *cursor);

/*
 * Reads the entries before *until_ns, in about *quota slots, and lowers *quota by those that it
 * read. If it stops sooner, at the quota or at a cursor that gets stuck, it lowers *until_ns to the
 * time that it came to.
 */
void ring_reader_drain(struct ring_reader *reader, uint64_t *until_ns, uint32_t *quota);
