#include "base/bell.h"

#include <errno.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"

enum {
	QUIET,
	RUNG,
	AWAITED,
};

void bell_ring(struct bell *bell)
{
	/* Pairs with the acquire in bell_wait(): the sleeper sees what it was woken for. */
	if (atomic_exchange_explicit(&bell->state, RUNG, memory_order_release) != AWAITED)
		return;

	int saved = errno;

	syscall(SYS_futex, &bell->state, FUTEX_WAKE_PRIVATE, 1);
	errno = saved;
}

bool bell_wait(struct bell *bell, uint64_t deadline_ns)
{
	struct timespec deadline = clock_timespec(deadline_ns);
	uint32_t state = QUIET;

	if (atomic_compare_exchange_strong_explicit(&bell->state, &state, AWAITED,
						    memory_order_relaxed, memory_order_relaxed))
		while (!syscall(SYS_futex, &bell->state, FUTEX_WAIT_BITSET_PRIVATE, AWAITED,
				deadline_ns == TIME_NEVER ? NULL : &deadline, NULL,
				FUTEX_BITSET_MATCH_ANY) ||
		       errno == EINTR)
			continue; /* once it has rung, the call fails with EAGAIN */
	return atomic_exchange_explicit(&bell->state, QUIET, memory_order_acquire) == RUNG;
}

void futex_wake_shared(_Atomic uint32_t *word)
{
	syscall(SYS_futex, word, FUTEX_WAKE, INT32_MAX);
}

void futex_wait_shared(_Atomic uint32_t *word, uint32_t value, uint64_t deadline_ns)
{
	const struct timespec deadline = clock_timespec(deadline_ns);

	while (atomic_load(word) == value && clock_now_ns() < deadline_ns)
		syscall(SYS_futex, word, FUTEX_WAIT_BITSET, value, &deadline, NULL,
			FUTEX_BITSET_MATCH_ANY);
}
