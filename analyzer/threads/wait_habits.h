/* How the spans of each label have ended and waited so far. */
#pragma once

#include "analyzer/state.h"

struct wait_habit {
	uint64_t ended, longest_span_ns;
	uint64_t longest_wait_ns;
	uint64_t timer_waits, io_waits;
	uint64_t program_waits; /* for a lock or a queue. A sleep too may meet a black hole */
	/* Of the threads that have a label, the one that ended the longest wait; or NULL. */
	const struct name *releaser;
	uint64_t releaser_ns;
};

/* One for each label, by its index. Free it. NULL when memory runs out. */
struct wait_habit *wait_habits_create(const struct analyzer *analyzer);
