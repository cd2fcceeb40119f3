/*
 * Reads the stacks of a GHC process's waiting threads, a few at a time and while it runs. A read
 * that a collection overlapped, or during which the thread changed, is discarded. A thread may also
 * run and block again unseen: only the log shows that, so the caller must check it there.
 */
#pragma once

#include "collector/ghc/memory.h"

struct thread_reader;

struct stack_taker {
	void *context;
	bool (*wants)(void *context, uint32_t thread);
	/* The frames are haskell_walk()'s. clock_now_ns() was `read_ns` before the read. */
	void (*take)(void *context, uint32_t thread, uint64_t read_ns, const uintptr_t *frames,
		     size_t count);
};

/* NULL when memory runs out. */
struct thread_reader *thread_reader_create(struct stack_taker taker);
void thread_reader_destroy(struct thread_reader *reader);

/*
 * Goes on through the lists of threads until clock_now_ns() is `until_ns`. Returns -EAGAIN if it
 * has more to do, and -ENOENT if the runtime's lists cannot be found. Otherwise the round is over,
 * and the next call starts another: 0 if it saw each list to its end, and -EBUSY if it gave up on
 * one.
 */
int thread_reader_step(struct thread_reader *reader, const struct ghc_memory *memory,
		       uint64_t until_ns);
