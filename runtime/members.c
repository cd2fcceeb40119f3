#include "runtime/members.h"

#include <pthread.h>

#include "base/bitmap.h"
#include "base/clock.h"
#include "runtime/rings.h"

static atomic_bool has_left;

/* The kernel's name for a thread's CPU clock holds its id. */
uint32_t member_own_tid(void)
{
	clockid_t clock = 0;

	pthread_getcpuclockid(pthread_self(), &clock);
	return (~(uint32_t)clock >> 3) % TID_LIMIT;
}

struct member_slot *member_join(enum member_origin origin, uint64_t born_ns, const char *program,
				uint32_t flags)
{
	struct member_table *table = &rings.memory->members;
	uint32_t identity = rings_identity();

	if (identity || atomic_load(&has_left))
		return identity ? rings_own_slot() : NULL;
	atomic_fetch_or(&table->taken[0], 1);

	const int index = bitmap_take(table->taken, MEMBERS_MAX);

	if (index <= 0) {
		atomic_store(&table->was_full, true);
		return NULL;
	}

	struct member_slot *slot = &table->slots[index];
	const uint32_t serial = rings_next_serial(rings.memory);

	atomic_store(&slot->identity, serial << MEMBER_BITS | index);
	atomic_store(&slot->epoch, 2 * serial);
	atomic_store(&slot->tid, origin == MEMBER_LOADED ? rings.pid : member_own_tid());
	atomic_store(&slot->born_ns, born_ns);
	atomic_store(&slot->flags, flags);
	/* A free slot is zeroed. A call of libc would cost a new child a page fault. */
	for (size_t i = 0; program && i + 1 < sizeof(slot->program); i++)
		if (!(slot->program[i] = program[i]))
			break;
	/* Another thread, or a signal handler, may have joined meanwhile. */
	if (atomic_compare_exchange_strong(rings.identity, &identity,
					   serial << MEMBER_BITS | index))
		atomic_store_explicit(&slot->origin, origin, memory_order_release);
	else
		bitmap_give(table->taken, index);
	return rings_own_slot();
}

struct member_slot *member_join_unannounced(void)
{
	return atomic_load(&has_left) ? NULL : member_join(MEMBER_CLONED, clock_now_ns(), NULL, 0);
}

void member_leave(void)
{
	atomic_store(&has_left, true);
	if (rings.memory)
		atomic_store(rings.identity, 0);
}
