/*
 * Each sampled thread has a timer on its own CPU time, and a stack for the signal's handler. Only
 * the thread itself sets them. All of these leave errno alone.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Rates are samples for each second of CPU time. */
#define SAMPLE_RATE_USUAL 100
#define SAMPLE_RATE_MAX 10000
#define SAMPLE_RATE_AUTO 0xffff /* the usual rate with a GHC runtime, and else none */

struct sampling_opts {
	uint32_t rate;
	bool copies_stacks;     /* the collector can unwind C */
	bool (*may_call)(void); /* whether a system call is safe */
};

/* Once, when the process has its rings. This makes no system call. */
void sampling_prepare(struct sampling_opts opts);

void sampling_note_haskell(void);
bool sampling_is_wanted(void);

/* The calling thread takes up the present rate. Safe in a signal handler. */
void sampling_follow(void);

/* Every other thread does so as it next runs. This reads /proc, and allocates. */
void sampling_tell_threads(void);

/* Deletes every timer, for good. */
void sampling_stop(void);

/* For a new thread that is to start with a timer. */
struct sampled_thread;
union thread_routine {
	void *(*posix)(void *argument);
	int (*c11)(void *argument);
};

struct thread_start {
	union thread_routine routine;
	void *argument;
};

/* NULL if it is not to be sampled. The new thread passes the result to sampling_enter(). */
struct sampled_thread *sampling_reserve(struct thread_start start);
struct thread_start sampling_enter(struct sampled_thread *thread);

/* After any attempt to make a thread. `unused` is NULL, unless that failed. */
void sampling_after_creation(struct sampled_thread *unused);
