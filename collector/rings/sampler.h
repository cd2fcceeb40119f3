/*
 * Finds out what native threads are doing, with no privileges and no help from them. It reads each
 * thread's counts in /proc every few milliseconds, and less often the longer the thread is silent.
 * Times are in the merge's base, except where said.
 */
#pragma once

#include "collector/rings/native_threads.h"
#include "collector/source.h"

/* Bounds the work for a whole family. Zeroed at first. */
struct sampling_pace {
	uint64_t period_ns; /* the least time between two readings of a thread */
	uint64_t since_ns;  /* CLOCK_MONOTONIC */
	uint64_t readings;  /* since then */
	struct task_files files;
};

/* Of one process. Zeroed means empty. */
struct sampler {
	struct buffer pending; /* of events that the watermark has not passed */
	uint64_t watermark_ns; /* no event may be earlier than this any more */
	uint64_t round_due_ns, heard_ns;
	size_t next_thread;
	bool has_started, may_read_calls;
};

/*
 * Reads the threads that are due, and adds events to `stream`, which nothing else adds to. Every
 * entry earlier than `read_ns` has been read. Returns 0 or -ENOMEM.
 */
int sampler_poll(struct sampler *sampler, struct sampling_pace *pace,
		 struct native_threads *threads, struct stream *stream, struct source_poll *poll,
		 uint64_t read_ns);

/* Tracing is paused or resumed: all that was known of the threads is forgotten. */
void sampler_reset(struct sampler *sampler, struct native_threads *threads);

void sampler_finish(struct sampler *sampler);
