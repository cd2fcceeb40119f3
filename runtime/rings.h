/*
 * The rings: many writers, which are the program's threads, and one reader, the collector.
 *
 * A ring is a sequence of 8-byte slots. It has no memory of its own: writers take chunks from one
 * pool as they go, and the reader gives them back. So one busy CPU among 64 can use the whole
 * pool, and a light load keeps to a few warm chunks. A ring is full when the pool is empty.
 *
 * The first RING_CPUS rings each belong to a CPU, are committed with rseq and are stamped with
 * the TSC. The rest are portable: a thread keeps to one of them, reserves slots with a
 * compare-and-swap, and stamps them with CLOCK_MONOTONIC. Stamps rise along every ring.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

#include "runtime/sites.h"

#define RING_CPUS 1024
#define RING_PORTABLES 64
#define RING_COUNT (RING_CPUS + RING_PORTABLES)

#define CHUNK_SHIFT 12
#define CHUNK_SLOTS (1u << CHUNK_SHIFT)
#define RING_CHUNKS 1024 /* more than the pool has, so that a ring cannot lap its reader */
#define POOL_CHUNKS 512  /* 16 MB, and one more for each CPU to leave half used */

#define TID_BITS 22 /* the kernel's PID_MAX_LIMIT */

/* An entry's first slot is never 0. From its low end: a kind, an argument, a stamp's low bits. */
#define ENTRY_KIND_BITS 3
#define ENTRY_STAMP_SHIFT (ENTRY_KIND_BITS + SITE_BITS)

/* These follow enum evtap_kind, whose entries are one slot with a site as the argument. */
enum ring_entry_kind {
	/*
	 * In place of a stamp, the thread that wrote the entries from here on. The argument is 1
	 * if it has dropped some since its last. Always committed together with the next entry.
	 */
	ENTRY_THREAD = EVTAP_KIND_MARK + 1,
	/*
	 * Any other event. The argument has its type and a size: see event_argument(). So many
	 * bytes follow, which are the event's fields after its thread, as eventlog/schema.h has
	 * them.
	 */
	ENTRY_EVENT,
};

/* An event's type is this plus an enum evtap_kind, or plus the low bits of an argument. */
#define ENTRY_TYPE_BASE 909
#define ENTRY_TYPE_BITS 5
#define ENTRY_FIELDS_MAX ((SITE_LIMIT >> ENTRY_TYPE_BITS) - 1)

static inline uint32_t event_argument(uint16_t type, uint32_t size)
{
	return size << ENTRY_TYPE_BITS | (type - ENTRY_TYPE_BASE);
}

static inline uint64_t entry_make(unsigned int kind, uint32_t argument, uint64_t stamp)
{
	return kind | argument << ENTRY_KIND_BITS | stamp << ENTRY_STAMP_SHIFT;
}

static inline unsigned int entry_kind(uint64_t entry)
{
	return entry & ((1u << ENTRY_KIND_BITS) - 1);
}

static inline uint32_t entry_argument(uint64_t entry)
{
	return (entry >> ENTRY_KIND_BITS) & (SITE_LIMIT - 1);
}

struct chunk {
	_Atomic uint64_t slots[CHUNK_SLOTS];
};

struct ring {
	/* Writers only. Above bit 32, the next slot's position; below, the last writer's tid. */
	_Alignas(128) _Atomic uint64_t head;
	_Atomic uint64_t dropped;
	/* Writers fill an entry that is NULL; the reader empties one that it has passed. */
	_Alignas(128) struct chunk *_Atomic chunks[RING_CHUNKS];
};

/* All zeros is the empty state. The arrays of words are bitmaps, which both sides change. */
struct ring_memory {
	struct ring rings[RING_COUNT];
	_Atomic uint64_t rings_used[RING_COUNT / 64];
	_Alignas(128) _Atomic uint64_t pool_taken[RING_CHUNKS / 64];
	/* Threads that dropped events and have not yet said so, and which words of that to read. */
	_Alignas(128) _Atomic uint64_t droppers[(1u << TID_BITS) / 64];
	_Atomic uint64_t dropper_words[(1u << TID_BITS) / 64 / 64];
	_Alignas(4096) struct chunk pool[];
};

/* Set by rings_init(). Afterwards the reader may clear `per_cpu`, if the TSC goes wrong. */
extern struct rings {
	struct ring_memory *memory;
	ptrdiff_t rseq_offset;
	uint32_t pool_chunks;
	uint32_t portables;
	atomic_bool per_cpu;
	_Atomic uint32_t epoch; /* never 0. It rises when tracing pauses or resumes */
} rings __attribute__((visibility("hidden")));

/* Once, before anything is recorded. Does not call malloc(). Returns 0 or a negative errno. */
int rings_init(void);

/* Empties everything. Nobody else may be using the rings, as in a forked child. */
void rings_reset(void);

static inline bool ring_is_portable(const struct ring *ring)
{
	return ring >= &rings.memory->rings[RING_CPUS];
}

static inline struct chunk *_Atomic *ring_chunk_at(struct ring *ring, uint32_t position)
{
	return &ring->chunks[(position >> CHUNK_SHIFT) % RING_CHUNKS];
}

/* For writers. All are lock-free. */

struct chunk *ring_grow(struct ring *ring, uint32_t position);

/* The chunk that holds a position, taken from the pool if need be. NULL if the ring is full. */
static inline struct chunk *ring_provide(struct ring *ring, uint32_t position)
{
	/* Pairs with the exchange in ring_grow(): a portable chunk is seen cleared. */
	struct chunk *chunk =
		atomic_load_explicit(ring_chunk_at(ring, position), memory_order_acquire);

	return chunk ? chunk : ring_grow(ring, position);
}

void ring_count_drop(struct ring *ring, uint32_t tid);

/* The thread is about to say in an entry that it dropped events. */
void rings_forget_dropper(uint32_t tid);

/* For the reader. */

/* Gives back the chunks whose ends it passed in going from one position to the other. */
void ring_release(struct ring *ring, uint32_t from, uint32_t to);

/* Calls `tell` for each thread that has lost an event and has recorded nothing since. */
void rings_take_droppers(void (*tell)(void *context, uint32_t tid), void *context);
