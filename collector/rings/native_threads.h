/* Follows the threads that write to the rings: what they are called, and when they have gone. */
#pragma once

#include "base/buffer.h"
#include "base/map.h"
#include "collector/rings/stretches.h"
#include "collector/stream.h"

#define THREAD_NAME_SIZE 16

struct native_thread {
	uint32_t tid;
	bool active; /* it has recorded something since its name was read */
	uint64_t seen_ns;
	uint64_t next_check_ns;
	uint64_t gone_ns; /* when it was first missed, or 0 */
	char name[THREAD_NAME_SIZE];

	/* sampler.c */
	struct heard heard;
	struct thread_reading reading;
	uint64_t tried_ns;        /* when it was last due */
	uint64_t changed_ns;      /* when it last recorded something, blocked or woke */
	uint64_t blocked_ns;      /* when it last blocked */
	uint64_t earlier_wait_ns; /* for how long it had been blocked in the same call by then */
	uint8_t wait_status;
};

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

/* The thread has recorded entries from the one time to the other. */
static inline void native_threads_hear(struct native_threads *threads, uint32_t tid,
				       uint64_t first_ns, uint64_t last_ns)
{
	struct native_thread *thread = map_get(&threads->by_tid, tid);

	if (thread)
		thread->heard = (struct heard){
			thread->heard.first_ns ? thread->heard.first_ns : first_ns, last_ns};
}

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
