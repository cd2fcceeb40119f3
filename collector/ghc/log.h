/*
 * The bytes that a GHC runtime flushes, in pieces of any size: a header, blocks, an end marker, and
 * perhaps another header. Each block goes to its buffer's reader.
 */
#pragma once

#include "base/buffer.h"
#include "base/clock.h"
#include "collector/ghc/cap_reader.h"
#include "collector/merge.h"

struct ghc_log {
	/* Set by the owner before the first write. */
	struct merge *merge;
	uint64_t origin_ns;
	uint64_t clock_zero_ns; /* TIME_NEVER: the first block is taken to be closed just now */

	struct format *format;     /* NULL until a header is whole */
	struct buffer cap_readers; /* the global buffer's, then one for each capability */
	bool ended;
	bool differed; /* a block was not what had been read from memory */

	struct buffer pending;  /* the start of a header or a marker */
	struct ghc_block block; /* the present one, while `at` is short of `size` */
	uint16_t block_cap;
};

void ghc_log_finish(struct ghc_log *log);

/* Needs a format. A new reader moves the others in memory. NULL if memory runs out. */
struct ghc_cap_reader *ghc_log_cap_reader(struct ghc_log *log, uint16_t cap);

/* Those that were never used have no stream. */
#define ghc_log_for_each_cap_reader(name, log)                                                     \
	for (struct ghc_cap_reader * (name) =                                                      \
		     BUFFER_ITEMS(&(log)->cap_readers, struct ghc_cap_reader);                     \
	     (name) && (uint8_t *)(name) < (log)->cap_readers.bytes + (log)->cap_readers.size;     \
	     (name)++)                                                                             \
		if ((name)->stream)

/* The time up to which every capability's events have come; 0 while there is no capability. */
uint64_t ghc_log_watermark(const struct ghc_log *log);

/* Returns 0, -EBADMSG if the bytes are no eventlog, or -ENOMEM. */
int ghc_log_write(struct ghc_log *log, const uint8_t *bytes, size_t size);

/* The same for blocks that come side by side. Each has a `block`, zeroed before its marker. */
int ghc_log_write_apart(struct ghc_log *log, uint16_t cap, struct ghc_block *block,
			const uint8_t *bytes, size_t size);

/* Right after a marker: skips bytes that the reader has already, given their ghc_digest(). */
int ghc_log_skip(struct ghc_log *log, size_t size, uint64_t digest);

/* Right after a marker: the block, which held `events`, is lost. */
int ghc_log_lose(struct ghc_log *log, size_t events);
