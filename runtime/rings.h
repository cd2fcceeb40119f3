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
 *
 * A whole family of processes may share this memory. It holds no pointers, and every index that is
 * read from it is checked: so one process cannot make another read or write anywhere else.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

#include "runtime/members.h"
#include "runtime/sites.h"

#define RING_CPUS 1024
#define RING_PORTABLES 64
#define RING_COUNT (RING_CPUS + RING_PORTABLES)

#define CHUNK_SHIFT 12
#define CHUNK_SLOTS (1u << CHUNK_SHIFT)
#define RING_CHUNKS 1024 /* more than the pool has, so that a ring cannot lap its reader */
#define POOL_CHUNKS 512  /* 16 MB, and one more for each CPU to leave half used */

#define TID_BITS 22
#define TID_LIMIT (1u << TID_BITS) /* the kernel's PID_MAX_LIMIT */

/* An entry's first slot is never 0. From its low end: a kind, an argument, a stamp's low bits.
 * An entry with no stamp has the time of the one before it. */
#define ENTRY_KIND_BITS 3
#define ENTRY_STAMP_SHIFT (ENTRY_KIND_BITS + SITE_BITS)

/* Marks a whole stamp that is of CLOCK_MONOTONIC, and not of the TSC. */
#define STAMP_IS_NS (UINT64_C(1) << 63)

/* These follow enum evtap_kind, whose entries are one slot with a site as the argument. */
enum ring_entry_kind {
	/*
	 * In place of a stamp, the writer of the entries from here on: see entry_writer(). The
	 * argument is 1 if it has dropped some since its last. Always committed together with the
	 * next entry. On a portable ring, every entry has one before it.
	 */
	ENTRY_THREAD = EVTAP_KIND_MARK + 1,
	/*
	 * Any other event. The argument has its type and a size: see event_argument(). So many
	 * bytes follow, which are the event's fields after its thread, as eventlog/schema.h has
	 * them. An EVENT_SCOPE_END has its begin's whole stamp, or 0, in place of its length.
	 */
	ENTRY_EVENT,
	/* In place of a portable ring's ENTRY_THREAD, until so many slots have been written. */
	ENTRY_PENDING,
};

/* An event's type is this plus an enum evtap_kind, or plus the low bits of an argument. */
#define ENTRY_TYPE_BASE 909
#define ENTRY_TYPE_TRAFFIC ENTRY_TYPE_BASE /* no event, but a note of runtime/traffic/notes.h */
#define ENTRY_TYPE_SAMPLE 917              /* likewise, of runtime/stacks/notes.h */
#define ENTRY_TYPE_STACK_BYTES 918
#define ENTRY_TYPE_BITS 5
#define ENTRY_FIELDS_MAX ((SITE_LIMIT >> ENTRY_TYPE_BITS) - 1)

static inline uint32_t event_argument(uint16_t type, uint32_t size)
{
	return size << ENTRY_TYPE_BITS | (type - ENTRY_TYPE_BASE);
}

static inline uint64_t entry_make(unsigned int kind, uint32_t argument, uint64_t stamp)
{
	return kind | argument * (1u << ENTRY_KIND_BITS) | stamp << ENTRY_STAMP_SHIFT;
}

static inline unsigned int entry_kind(uint64_t entry)
{
	return entry & ((1u << ENTRY_KIND_BITS) - 1);
}

static inline uint32_t entry_argument(uint64_t entry)
{
	return (entry >> ENTRY_KIND_BITS) & (SITE_LIMIT - 1);
}

static inline uint64_t entry_writer(uint32_t member, uint32_t tid)
{
	return (uint64_t)member << TID_BITS | tid;
}

struct chunk {
	_Atomic uint64_t slots[CHUNK_SLOTS];
};

struct ring {
	/* Writers only. Above bit 32, the next slot's position; below, the last writer's tag. */
	_Alignas(128) _Atomic uint64_t head;
	/* Places in the pool, plus 1. Writers fill one that is 0; the reader empties those it
	 * passes. */
	_Alignas(128) _Atomic uint16_t chunks[RING_CHUNKS];
};

#define PAGE_BYTES_MAX (64 * 1024)

/* The arrays of words are bitmaps, which both sides change. */
struct ring_memory {
	_Atomic uint32_t serial;
	atomic_uchar per_cpu; /* the reader clears it if the TSC goes wrong */
	struct site_table sites;
	char gap[PAGE_BYTES_MAX]; /* so that the rest shares no page with the above */

	/* All zeros is the empty state of the rest. A forked child with private rings gets that. */
	struct ring rings[RING_COUNT];
	_Atomic uint64_t rings_used[RING_COUNT / 64];
	_Alignas(128) _Atomic uint64_t pool_taken[RING_CHUNKS / 64];
	struct member_table members;
	/* Threads that dropped events and have not yet said so, and which words of that to read. */
	_Alignas(128) _Atomic uint64_t droppers[TID_LIMIT / 64];
	_Atomic uint64_t dropper_words[TID_LIMIT / 64 / 64];
	_Alignas(4096) struct chunk pool[];
};

/* The memory, and how many chunks it has. Each process keeps this to itself. */
struct ring_view {
	struct ring_memory *memory;
	uint32_t pool_chunks;
};

static inline size_t ring_memory_size(uint32_t pool_chunks)
{
	return sizeof(struct ring_memory) + pool_chunks * sizeof(struct chunk);
}

/* Fewer than usual if the process has a tight limit on its address space. */
uint32_t ring_memory_plan_chunks(void);

/* Once, on zeroed memory. */
void ring_memory_init(struct ring_memory *memory);

/* Never the same within a family, until it wraps. Epochs, tags and identities are made from it. */
static inline uint32_t rings_next_serial(struct ring_memory *memory)
{
	return atomic_fetch_add_explicit(&memory->serial, 1, memory_order_relaxed) + 1;
}

static inline bool ring_is_portable(const struct ring_memory *memory, const struct ring *ring)
{
	return ring >= &memory->rings[RING_CPUS];
}

static inline _Atomic uint16_t *ring_chunk_at(struct ring *ring, uint32_t position)
{
	return &ring->chunks[(position >> CHUNK_SHIFT) % RING_CHUNKS];
}

/* The chunk that holds a position, or NULL. */
static inline struct chunk *ring_find_chunk(struct ring_view view, struct ring *ring,
					    uint32_t position)
{
	/* Pairs with the exchange in ring_grow(): a portable chunk is seen cleared. */
	const uint32_t index =
		atomic_load_explicit(ring_chunk_at(ring, position), memory_order_acquire) - 1u;

	return index < view.pool_chunks ? &view.memory->pool[index] : NULL;
}

/* For writers. All but the first two are lock-free, and make no system call. */

/* What this process knows of its rings. It does not change after rings_use(). */
extern struct rings {
	struct ring_memory *memory;
	struct ring *first_ring; /* these two are parts of `memory`, for the assembly */
	struct chunk *pool;
	uint32_t pool_chunks, portables;
	ptrdiff_t rseq_offset;
	bool has_rseq;
	uint32_t pid; /* that mapped them */
	/* Its member's index in the low bits, or 0. The kernel clears it in any child process. */
	_Atomic uint32_t *identity;
} rings __attribute__((visibility("hidden")));

/* One of these, once, before anything is recorded. Each returns 0 or a negative errno. */
int rings_use(struct ring_view shared);
int rings_make_private(uint32_t chunks);

static inline struct ring_view rings_view(void)
{
	return (struct ring_view){rings.memory, rings.pool_chunks};
}

static inline uint32_t rings_identity(void)
{
	return atomic_load_explicit(rings.identity, memory_order_relaxed);
}

static inline struct member_slot *rings_own_slot(void)
{
	return &rings.memory->members.slots[rings_identity() % MEMBERS_MAX];
}

struct chunk *ring_grow(struct ring *ring, uint32_t position);

/* The chunk that holds a position, taken from the pool if need be. NULL if the ring is full. */
static inline struct chunk *ring_provide(struct ring *ring, uint32_t position)
{
	struct chunk *chunk = ring_find_chunk(rings_view(), ring, position);

	return chunk ? chunk : ring_grow(ring, position);
}

void rings_count_drop(uint32_t tid);

/* The thread is about to say in an entry that it dropped events. */
void rings_forget_dropper(uint32_t tid);

/* For the reader. */

/* Takes the chunk that holds the position off the ring. Unless `reuse`, nobody gets it again. */
void ring_release(struct ring_view view, struct ring *ring, uint32_t position, bool reuse);

/* Calls `tell` for each thread that has lost an event and has recorded nothing since. */
void rings_take_droppers(struct ring_memory *memory, void (*tell)(void *context, uint32_t tid),
			 void *context);
