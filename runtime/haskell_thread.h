/* Which Haskell thread the calling thread works for. Both ways to ask are safe in a signal handler.
 */
#pragma once

#include "runtime/stacks/own_memory.h"

/*
 * A GHC runtime is starting on this thread, and has that address in its object. `may_call` says
 * whether a system call is safe. Only one that `logs` tells us when it ends.
 */
void haskell_thread_start(uintptr_t runtime_address, bool logs, bool (*may_call)(void));

/* The runtime is about to free what we read. */
void haskell_thread_stop(void);

/* A library may have gone, with code that a walk would otherwise read. */
void haskell_thread_on_unload(void);

/* In a safe or an unsafe foreign call: its number in the eventlog, HASKELL_THREAD_LATEST, or 0. */
uint32_t haskell_thread_find(void);

struct haskell_place {
	bool is_runtimes; /* the calling thread is one of the runtime's */
	uint32_t id;      /* as above */
	uintptr_t tso;    /* or 0 */
	uintptr_t cap;    /* with a `tso`: the one that it holds, or 0 in a safe call */
	uintptr_t tso_at; /* in a safe call: where a collection that moves `tso` puts its address */
	struct haskell_layout layout;
};

/* Wherever the thread was interrupted. `base` is what its register for BaseReg held. */
struct haskell_place haskell_thread_locate(struct haskell_memory *memory, uintptr_t base);
