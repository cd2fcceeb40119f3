/*
 * Carries what a GHC runtime flushes from its threads to the collector, in the same process or
 * beside it. Of a block it keeps only the part that was not yet read from memory. When it is full,
 * it counts the events that are lost.
 */
#pragma once

#include "collector/ghc/source.h"

/* A mapping of ghc_queue_size() bytes. All zeros is an empty queue. */
struct ghc_queue;

size_t ghc_queue_size(void);

/* Of the memfd in which a host shares it. */
#define GHC_QUEUE_NAME "evtap-ghc"

/* What a collector beside the host cannot find out well by itself. */
struct ghc_runtime_facts {
	uint64_t clock_zero_ns; /* CLOCK_MONOTONIC at the log's time 0 */
	uintptr_t bss_start, bss_end;
	uint16_t rtsopts, gc_choices; /* as in struct ghc_host */
};

/* The host fills these in before it offers the queue. */
struct ghc_runtime_facts *ghc_queue_facts(struct ghc_queue *queue);

struct ghc_queue_writer {
	struct ghc_queue *queue;
	struct format *format; /* NULL until the first header; format_destroy() it */
};

/*
 * Takes one write of the runtime's: a header, whole blocks or an end marker. The runtime's lock
 * lets in one thread at a time. It never waits, and allocates only for a header.
 */
void ghc_queue_put(struct ghc_queue_writer *writer, const uint8_t *bytes, size_t size);

/*
 * Makes the feed that reads the queue. If the writer is another process (`is_shared`), the feed
 * unmaps the queue when it is destroyed. In one process, the writer may outlast the feed.
 */
int ghc_queue_read(struct ghc_queue *queue, bool is_shared, struct ghc_feed **out);
