/*
 * Joins the eventlogs that an untrusted writer sends, one after another, into one trace. It finds
 * the blocks among any garbage, marks the gaps, and keeps time increasing across restarts.
 */
#pragma once

#include "collector/ghc/log.h"

struct wire_log {
	/* Set by the owner before wire_log_init(). */
	bool foreign_clock; /* as for collector_create() */
	/* On our clock: where our process's runtime keeps its time 0, or NULL while it has none. */
	const uint64_t *_Atomic *clock_zero_ns;

	struct ghc_log log;
	struct stream *notes;
	struct buffer unread; /* the owner appends to it */
	uint64_t released_ns; /* the owner's: earlier events have left the merge */
	uint64_t latest_ns;   /* of any event or whole block, in the merge's time */
	uint64_t late_blocks; /* that brought events from before `released_ns` */

	/* The present log. */
	enum {
		WIRE_NO_HEADER,
		WIRE_NO_BLOCK,
		WIRE_REPEATING, /* it is the previous log again, with nothing new so far */
		WIRE_FLOWING,
	} state;
	bool is_recording;
	bool start_marked;
	uint64_t opened_ns;   /* the earliest of its blocks, on its own clock */
	uint64_t flush_ns;    /* of a recording: no later block holds an earlier event */
	uint64_t offset;      /* of `unread` */
	size_t skip, garbage; /* bytes still to pass over, and bytes not yet reported */

	/* The present run of the program, which may send several logs. */
	bool has_run, gap_marked;
	struct buffer closed; /* of uint64_t: when each reader's last block was, on its own clock */
	uint8_t first_marker[WIRE_MARKER_SIZE];
	uint64_t taken_to;    /* the end of the last block that was begun in that marker's log */
	uint64_t received_ns; /* clock_now_ns() at that block */
};

/* Each int here is 0 or a negative errno. */
int wire_log_init(struct wire_log *wire, struct merge *merge, uint64_t origin_ns);
void wire_log_finish(struct wire_log *wire);

/* Takes what it can of `unread`. */
int wire_log_take(struct wire_log *wire);

/* The writer has closed. `for_good` means that no other writer will follow. */
int wire_log_break(struct wire_log *wire, bool for_good);

/* Marks a log that we joined late. Call it before any of the log's events leaves the merge. */
int wire_log_mark_start(struct wire_log *wire);

/* Frees the buffers of readers that hold no event. */
int wire_log_tidy(struct wire_log *wire);
