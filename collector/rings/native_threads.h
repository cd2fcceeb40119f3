/* Follows the threads that write to the rings: what they are called, and when they have gone. */
#pragma once

#include "base/buffer.h"
#include "base/map.h"
#include "collector/stream.h"

#define THREAD_NAME_SIZE 16

/* Zeroed means empty. Times are in the merge's base. */
struct native_threads {
	pid_t pid; /* 0 if its threads cannot be looked up, as in another pid namespace */
	struct map by_tid;
	struct buffer by_age; /* of struct native_thread *, oldest first */
	uint64_t next_sweep_ns;
	unsigned int names_read; /* since the last sweep */
	char process_name[THREAD_NAME_SIZE];
};

/* A thread has recorded something. If it is new, it gets an EVENT_NATIVE_THREAD at `time_ns`. */
int native_threads_touch(struct native_threads *threads, uint32_t tid, struct stream *stream,
			 uint64_t time_ns);

/* Whether the thread has recorded something, or is the process's now. */
bool native_threads_may_have(const struct native_threads *threads, uint32_t tid);

/* Every thread has ended, as in an exec. */
int native_threads_end_all(struct native_threads *threads, struct stream *stream, uint64_t time_ns);

/*
 * Now and then, reports new names and threads that have gone, at `now_ns`. Every entry
 * earlier than `read_ns` has been read; TIME_NEVER there makes this the last sweep.
 */
int native_threads_sweep(struct native_threads *threads, struct stream *stream, uint64_t now_ns,
			 uint64_t read_ns);

void native_threads_finish(struct native_threads *threads);
