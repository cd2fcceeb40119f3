/* The part of recording that is inlined into the runtime's other hooks. */
#pragma once

#include "base/macros.h"
#include "runtime/rseq.h"

#define THREAD_OWN _Thread_local __attribute__((tls_model("initial-exec"), visibility("hidden")))

/*
 * The thread's id. Until that is known, and from a drop until a record has told of it, higher
 * bits are set too. It then matches no ring's last writer, so one comparison guards the fast path.
 * Shared only with the thread's own signal handlers.
 */
extern THREAD_OWN _Atomic uint32_t thread_tag;

/* Whoever has opened the thread's spans sets this to `rings.epoch`. A drop or a fork clears it. */
extern THREAD_OWN _Atomic uint32_t thread_epoch;

static inline bool epoch_is_paused(uint32_t epoch)
{
	return epoch & 1;
}

static ALWAYS_INLINE bool thread_is_whole(void)
{
	return atomic_load_explicit(&thread_epoch, memory_order_relaxed) ==
	       atomic_load_explicit(&rings.epoch, memory_order_relaxed);
}

/* A record of one slot, paused or not. If the first fails, the second is needed. */
static ALWAYS_INLINE bool emit_quickly(unsigned int kind, uint32_t site)
{
	return likely(atomic_load_explicit(&rings.per_cpu, memory_order_relaxed)) &&
	       likely(rseq_put_one(entry_make(kind, site, 0), &thread_tag));
}

void emit_numbered(unsigned int kind, uint32_t site);
void emit_skipped(uint32_t site, bool unseen);
