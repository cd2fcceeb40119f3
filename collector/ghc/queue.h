/*
 * Carries what a GHC runtime flushes from its threads to the collector of the same process. Of a
 * block it keeps only the part that was not yet read from memory. When full, it counts losses.
 */
#pragma once

#include "collector/ghc/source.h"

struct ghc_queue;

int ghc_queue_create(struct ghc_queue **out);

/* Only once neither end can use it again: destroying the feed does not free it. */
void ghc_queue_destroy(struct ghc_queue *queue);

struct ghc_feed *ghc_queue_feed(struct ghc_queue *queue);

/*
 * Takes one write of the runtime's: a header, whole blocks or an end marker. The runtime's lock
 * lets in one thread at a time. It never waits, and allocates only for a header.
 */
void ghc_queue_put(struct ghc_queue *queue, const uint8_t *bytes, size_t size);
