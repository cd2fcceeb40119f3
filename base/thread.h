#pragma once

#include <pthread.h>
#include <stdbool.h>

/* Whatever `ulimit -s` says. The tests check that less than half of it is used. */
#define THREAD_STACK_BYTES (512u << 10)

/* A named thread that takes no signals. */
struct thread {
	pthread_t id;
	const char *name; /* NULL unless it is running */
	void (*run)(void *context);
	void *context;
};

/* `thread` must stay where it is until it is joined. The name has at most 15 bytes. */
int thread_start(struct thread *thread, const char *name, void (*run)(void *context),
		 void *context);

/* What thread_start() gives to pthread_create(), by which a hook there knows our threads. */
void *thread_main(void *argument);

/* The caller takes this one signal, and so do the threads that are started from now on. */
void threads_take_signal(int number);

/* Whether the caller was started by thread_start(). */
bool thread_is_ours(void);

/* How many threads from thread_start() have begun to run, and how many of those have returned. */
unsigned threads_started(void);
unsigned threads_ended(void);

/* Zeroes both counts. For a forked child, which has none of those threads. */
void threads_forget(void);

/* Does nothing for a zeroed thread, or one that failed to start. */
void thread_join(struct thread *thread);
