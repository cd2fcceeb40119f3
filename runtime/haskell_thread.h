/* Which Haskell thread the calling thread works for, in a safe or an unsafe foreign call. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/*
 * A GHC runtime is starting on this thread, and has that address in its object. `may_call` says
 * whether a system call is safe.
 */
void haskell_thread_start(uintptr_t runtime_address, bool (*may_call)(void));

/* The runtime is about to free what we read. */
void haskell_thread_stop(void);

/* Its number in the eventlog, HASKELL_THREAD_LATEST, or 0. Safe in a signal handler. */
uint32_t haskell_thread_find(void);
