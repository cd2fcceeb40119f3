/*
 * GHC can stop a thread only where it allocates. One that is in an unsafe foreign call, or in a
 * loop that does not allocate, keeps its capability. That is a stall if other threads wait for that
 * capability, or if a collection does, which stops them all.
 */
#pragma once

#include "analyzer/threads/stall_list.h"

/* A span ends during a long turn. It has been settled. */
void stalls_on_span_end(struct analyzer *analyzer, const struct span *span);

/* A long turn ends. */
void stalls_on_turn_end(struct analyzer *analyzer, struct traced_thread *thread);

/* A collection starts, which was asked for then. */
void stalls_on_sync(struct analyzer *analyzer, uint64_t requested_ns);

/* Calls `take` for the longest that ended since then or still last. Spans have been settled. */
void stalls_for_longest(struct analyzer *analyzer, uint64_t from_ns,
			void (*take)(void *context, const struct stall *stall), void *context);

void stalls_finish(struct analyzer *analyzer);
