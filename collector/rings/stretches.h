/*
 * Works out what a thread did between two readings of its counts. The counts give amounts. Their
 * order is known only if the thread blocked at the ends and not between, and its own events show
 * when it was awake. Times are in the merge's base.
 */
#pragma once

#include "collector/rings/task_files.h"

/* The thread spent at least so long in each state, in an order that is not known. */
struct stretch {
	uint64_t from_ns, until_ns;
	uint64_t run_ns, runnable_ns, blocked_ns;
};

/* Zeroed before the first reading. */
struct thread_reading {
	uint64_t time_ns;
	struct task_counts counts; /* its two times are those that stretches have accounted for */
	uint64_t missed_turns;     /* that the kernel has not counted */
};

/* When the thread's first and last events since the earlier reading were. Both 0 for none. */
struct heard {
	uint64_t first_ns, last_ns;
};

static inline bool task_is_blocked(const struct task_counts *counts)
{
	return counts->state != 'R';
}

/*
 * Moves `reading` on to the new counts, and returns two stretches that follow each other. Either
 * may be empty. If the thread was blocked at the earlier reading, it stayed so until the first. If
 * it is blocked now, it has been since the second.
 */
void stretches_between(struct thread_reading *reading, struct task_counts counts, uint64_t now_ns,
		       struct heard heard, struct stretch out[2]);
