/*
 * The spans and waits of NOTABLE_NS or more that have ended lately. When one thread wakes another,
 * they tell what it did during that wait.
 */
#pragma once

#include "analyzer/threads/waits.h"

/* The span has been settled. */
void recent_add_span(struct analyzer *analyzer, const struct span *span);

/* The thread is still waiting. */
void recent_add_wait(struct analyzer *analyzer, struct traced_thread *thread,
		     enum wait_reason reason, const struct wait_cause *cause);

/*
 * What `waker` did for over half of the wait of a thread that works in a span. The result holds no
 * reference.
 */
struct wait_cause recent_find_cause(struct analyzer *analyzer, const struct traced_thread *waker,
				    const struct traced_thread *thread);

/* Adds to `sum` if it is the same cause. Otherwise the longer one stays. */
void wait_cause_add(struct wait_cause *sum, const struct wait_cause *cause);

void recent_finish(struct analyzer *analyzer);
