/* A live source of events: something that fills streams of a merge when it is polled. */
#pragma once

#include <urcu/list.h>

#include "base/mailbox.h"
#include "collector/merge.h"

/* All times here are in the merge's base: CLOCK_MONOTONIC less `origin_ns`. */
struct source_poll {
	struct merge *merge; /* the same at every poll */
	uint64_t origin_ns;  /* likewise */
	uint64_t now_ns;     /* read before this poll */
	/*
	 * Take everything, and hold nothing back. A source that has too much for one poll returns
	 * SOURCE_MORE with a correct watermark, and is polled again.
	 */
	bool last;

	/* Results, shared by all sources. A source may lower the times, but never raise them. */
	uint64_t watermark_ns;  /* no event earlier than this will come; starts at now_ns */
	uint64_t poll_delay_ns; /* poll again within this long; 0 if there is more to take now */
	bool exhausted; /* set once nothing more will come; a session with only this source ends */
};

#define SOURCE_MORE 1

struct code_library;
struct ghc_memory;

/* What can change while a source runs. */
struct source_tuning {
	bool paused;
	uint32_t sample_rate; /* plus 1, once it is not as the process started */
};

/* Embedded in each source's own struct. Its functions run on the collector's thread. */
struct source {
	/* Returns 0, or a negative errno, after which it is not polled again. */
	int (*poll)(struct source *source, struct source_poll *poll);
	void (*destroy)(struct source *source);
	void (*retune)(struct source *source, struct source_tuning tuning); /* may be NULL */
	/* May be NULL, and may return NULL. The GHC runtime that it reads, until its next poll. */
	const struct ghc_memory *(*ghc_memory)(struct source *source);
	struct code_library *code; /* with which it names samples; or NULL */

	/* Used by the collector. */
	struct cds_lfs_node link;
	struct cds_list_head in_collector;
	bool done;
};
