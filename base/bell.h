/* Wakes one sleeping thread, with no lock and no descriptor. A zeroed bell has not rung. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

struct bell {
	_Atomic uint32_t state;
};

/* Safe in a signal handler, and leaves errno alone. */
void bell_ring(struct bell *bell);

/*
 * Sleeps until the bell has rung since the last wait, or clock_now_ns() reaches the deadline,
 * which may be TIME_NEVER. Returns whether it rang.
 */
bool bell_wait(struct bell *bell, uint64_t deadline_ns);
