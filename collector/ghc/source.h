/* A running GHC program as a source: what it flushes, and ahead of that what its buffers hold. */
#pragma once

#include "collector/ghc/log.h"
#include "collector/ghc/memory.h"
#include "collector/source.h"
#include "eventlog/rts_flags.h"

/* Where the flushed bytes come from. Embedded in its own struct; used on the collector's thread. */
struct ghc_feed {
	/* How many bytes wait. That includes all that the runtime had flushed before this call. */
	uint64_t (*waiting)(struct ghc_feed *feed);

	/* Passes at most `limit` bytes to the log. Returns by how much `waiting` fell. */
	ssize_t (*pump)(struct ghc_feed *feed, struct ghc_log *log, size_t limit);

	/* May be NULL. Tells how far a reader has summed its open block: see ghc_log_skip(). */
	void (*note_progress)(struct ghc_feed *feed, const struct ghc_cap_reader *reader);

	void (*destroy)(struct ghc_feed *feed);

	/*
	 * NULL unless it gives the readers' blocks in an order of its own. Whether any of this
	 * reader's bytes wait, of all that the runtime had flushed before this call.
	 */
	bool (*holds)(struct ghc_feed *feed, uint16_t cap);
};

/* What the runtime's log does not say about it. */
struct ghc_host {
	pid_t pid;        /* 0 if there is nothing to tell */
	uint16_t rtsopts; /* enum ghc_rtsopts */
	uint16_t gc_choices;
};

struct ghc_source_opts {
	struct ghc_feed *feed; /* becomes the source's, even on failure */
	/* Whose buffers to read, or zeros to go by flushed bytes alone. The source takes its `fd`.
	 */
	struct ghc_process process;
	/* CLOCK_MONOTONIC at the log's time 0. With no process, it may be TIME_NEVER. */
	uint64_t clock_zero_ns;
	void (*say)(const char *format, ...) PRINTF_LIKE(1, 2);
	/*
	 * May be NULL. Called at the first poll, and so with the collector's table of descriptors,
	 * to complete `process`. Returns 0, or a negative errno if its memory cannot be read.
	 */
	int (*open)(struct ghc_process *process);
	int process_err; /* without `open`: why there is no process to read, if the user should hear
			  */
	struct ghc_host host;
};

int ghc_source_create(const struct ghc_source_opts *opts, struct source **out);
