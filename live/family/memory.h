/*
 * The memory that a family of processes shares with the collector beside it: this header, and then
 * the rings. It is a sealed memfd, which a program opens through the collector's folder in /proc.
 *
 * Each member holds a shared flock() on it. That lasts as long as its mapping, also in its forks,
 * and needs no descriptor. So the collector can take the lock only when the whole family has gone.
 */
#pragma once

#include <signal.h>

#include "base/clock.h"
#include "live/lttng_module.h"
#include "live/settings.h"
#include "runtime/rings.h"

#define FAMILY_MEMORY_NAME "evtap-family"
#define FAMILY_MEMORY_PATH "/memfd:" FAMILY_MEMORY_NAME /* as /proc shows it */
#define FAMILY_MEMORY_FD 3                              /* in the collector */
#define FAMILY_WAKE_SIGNAL SIGURG /* from a program that joins. It harms no other process */
#define FAMILY_COLLECTOR_NAME "evtap-collector"

#define FAMILY_EXIT_WAIT_NS (3 * NS_PER_S) /* how long an exiting process waits for its files */

struct family_header {
	uint64_t layout;
	uint64_t variables_hash; /* of the EVTAP_ variables that gave the settings */
	struct settings settings;
	struct lttng_module lttng;
	_Atomic uint64_t heartbeat_ns; /* the collector's latest sign of life */
};

/* Another build of the library does not join. Raise the first term if a meaning changes. */
#define FAMILY_LAYOUT                                                                              \
	(UINT64_C(3) << 56 | (uint64_t)sizeof(struct family_header) << 32 |                        \
	 sizeof(struct ring_memory))

#define FAMILY_RINGS_AT PAGE_BYTES_MAX
_Static_assert(sizeof(struct family_header) <= FAMILY_RINGS_AT, "the rings follow the header");

static inline size_t family_memory_size(uint32_t pool_chunks)
{
	return FAMILY_RINGS_AT + ring_memory_size(pool_chunks);
}

/* Whether memory of that size has a pool that the rings can use. */
static inline bool family_memory_fits(size_t size)
{
	return size > family_memory_size(0) && size < family_memory_size(RING_CHUNKS);
}

static inline struct ring_view family_rings(struct family_header *header, size_t size)
{
	return (struct ring_view){(void *)((char *)header + FAMILY_RINGS_AT),
				  (size - family_memory_size(0)) / sizeof(struct chunk)};
}

/*
 * The mark by which a process knows of the traced ones that started it: a vast soft limit on file
 * locks. Linux has not enforced that limit since 2.4. It hands it down through fork and exec, also
 * to orphans and to children with a clean environment, which a variable would not reach.
 */
struct family_mark {
	pid_t first;     /* the first traced process; 0 if there is no mark */
	pid_t collector; /* the latest that one of them started or joined, or 0 */
};

#define MARK_MAGIC UINT64_C(0x65767)

static inline uint64_t family_mark_encode(struct family_mark mark)
{
	return (MARK_MAGIC << TID_BITS | mark.collector) << TID_BITS | mark.first;
}

static inline struct family_mark family_mark_decode(uint64_t limit)
{
	if (limit >> 2 * TID_BITS != MARK_MAGIC)
		return (struct family_mark){0};
	return (struct family_mark){(pid_t)(limit % TID_LIMIT),
				    (pid_t)((limit >> TID_BITS) % TID_LIMIT)};
}
