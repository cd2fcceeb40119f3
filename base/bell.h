/* Wakes one sleeping thread, with no lock and no descriptor. A zeroed bell has not rung. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* For a word in memory that processes share. The wait ends once it differs from `value`. */
void futex_wake_shared(_Atomic uint32_t *word);
void futex_wait_shared(_Atomic uint32_t *word, uint32_t value, uint64_t deadline_ns);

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
