/* Finds the Haskell threads that are stuck together now. */
#pragma once

#include "analyzer/state.h"

#define STUCK_FACTOR 10 /* times SLOW: a shorter wait is in no deadlock */

struct stuck_thread {
	const struct traced_thread *thread;
	const struct span *work; /* its outermost span, other than endless loops; or NULL */
	enum held_role role;
};

/* Appends a struct stuck_thread for each. The interval must just have been cut. */
void deadlock_search(const struct analyzer *analyzer, struct buffer *found);
