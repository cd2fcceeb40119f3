/* The part of recording that is inlined into the runtime's other hooks. */
#pragma once

#include "base/macros.h"
#include "runtime/rseq.h"

#define THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))
#define THREAD_OWN THREAD_LOCAL __attribute__((visibility("hidden")))

#define NO_EPOCH UINT32_MAX

/* These three are shared only with the thread's own signal handlers. */

extern THREAD_OWN struct thread_mark thread_mark;

/*
 * The process's epoch when the thread last found that it can use a CPU's ring. A pause and a
 * fork both change that epoch.
 */
extern THREAD_OWN _Atomic uint32_t thread_quick_epoch;

/* Whoever has opened the thread's spans sets this to emit_epoch(). A drop clears it. */
extern THREAD_OWN _Atomic uint32_t thread_open_epoch;

static ALWAYS_INLINE uint32_t process_epoch(void)
{
	return atomic_load_explicit(&rings_own_slot()->epoch, memory_order_relaxed);
}

static ALWAYS_INLINE bool thread_is_quick(void)
{
	return likely(atomic_load_explicit(&thread_quick_epoch, memory_order_relaxed) ==
		      process_epoch()) &&
	       likely(atomic_load_explicit(&rings.memory->per_cpu, memory_order_relaxed));
}

static ALWAYS_INLINE bool thread_is_whole(void)
{
	return atomic_load_explicit(&thread_open_epoch, memory_order_relaxed) == process_epoch();
}

/* The process's epoch, or NO_EPOCH while it emits nothing. */
uint32_t emit_epoch(void);

/* An entry of one slot. If the first fails, the second is needed. */
static ALWAYS_INLINE bool emit_quickly(unsigned int kind, uint32_t site)
{
	return thread_is_quick() && likely(rseq_put_one(entry_make(kind, site, 0), &thread_mark));
}

void emit_numbered(unsigned int kind, uint32_t site);
void emit_skipped(uint32_t site, bool unseen);
