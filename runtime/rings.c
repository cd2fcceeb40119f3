#include "runtime/rings.h"

#include <errno.h>
#include <sched.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "base/bitmap.h"
#include "base/macros.h"
#include "base/pages.h"
#include "runtime/rseq.h"
#include "runtime/tsc.h"

struct rings rings;

static size_t memory_size(void)
{
	return sizeof(struct ring_memory) + rings.pool_chunks * sizeof(struct chunk);
}

int rings_init(void)
{
	cpu_set_t allowed;
	int err = sites_init();

	if (err)
		return err;

	uint32_t cpus =
		sched_getaffinity(0, sizeof(allowed), &allowed) ? RING_CPUS : CPU_COUNT(&allowed);

	rings.pool_chunks = MIN(POOL_CHUNKS + cpus, RING_CHUNKS - 1);
	rings.portables = MIN(2 * cpus, RING_PORTABLES);

	void *memory = pages_reserve(memory_size());

	if (!memory)
		return -errno;
	/* Otherwise each fork would make the parent's writers fault on every page again. */
	madvise(memory, memory_size(), MADV_WIPEONFORK);
	rings.memory = memory;
	atomic_fetch_add(&rings.epoch, 2);
	atomic_init(&rings.per_cpu, rseq_locate(&rings.rseq_offset) && tsc_is_reliable());
	return 0;
}

void rings_reset(void)
{
	madvise(rings.memory, memory_size(), MADV_DONTNEED);
}

/* Looks first, so that a bit that stays set costs no write to a shared line. */
static void bit_set(_Atomic uint64_t *bitmap, size_t index)
{
	if (!(atomic_load(&bitmap[index / 64]) & bit_of(index)))
		atomic_fetch_or(&bitmap[index / 64], bit_of(index));
}

static struct chunk *pool_take(void)
{
	int index = bitmap_take(rings.memory->pool_taken, rings.pool_chunks);

	return index < 0 ? NULL : &rings.memory->pool[index];
}

static void pool_give(const struct chunk *chunk)
{
	bitmap_give(rings.memory->pool_taken, chunk - rings.memory->pool);
}

/* A writer that was held up may fill an entry that the reader has passed: the next lap uses it. */
struct chunk *ring_grow(struct ring *ring, uint32_t position)
{
	struct chunk *chunk = pool_take();
	struct chunk *present = NULL;

	bit_set(rings.memory->rings_used, ring - rings.memory->rings);
	if (!chunk)
		return NULL;
	if (ring_is_portable(ring))
		memset(chunk, 0, sizeof(*chunk)); /* there, 0 means reserved but not yet written */
	if (atomic_compare_exchange_strong_explicit(ring_chunk_at(ring, position), &present, chunk,
						    memory_order_acq_rel, memory_order_acquire))
		return chunk;
	pool_give(chunk);
	return present;
}

void ring_release(struct ring *ring, uint32_t from, uint32_t to)
{
	for (from &= ~(CHUNK_SLOTS - 1); to - from >= CHUNK_SLOTS; from += CHUNK_SLOTS)
		pool_give(atomic_exchange_explicit(ring_chunk_at(ring, from), NULL,
						   memory_order_relaxed));
}

/*
 * The reader goes through these three in the opposite order, and both sides are sequentially
 * consistent: if it sees the count rise, it finds the thread.
 */
void ring_count_drop(struct ring *ring, uint32_t tid)
{
	bit_set(rings.memory->droppers, tid);
	bit_set(rings.memory->dropper_words, tid / 64);
	atomic_fetch_add(&ring->dropped, 1);
}

void rings_forget_dropper(uint32_t tid)
{
	atomic_fetch_and(&rings.memory->droppers[tid / 64], ~bit_of(tid));
}

static uint64_t bits_take(_Atomic uint64_t *word)
{
	return atomic_load(word) ? atomic_exchange(word, 0) : 0;
}

void rings_take_droppers(void (*tell)(void *context, uint32_t tid), void *context)
{
	struct ring_memory *memory = rings.memory;

	for (uint32_t i = 0; i < ARRAY_SIZE(memory->dropper_words); i++) {
		for (uint64_t words = bits_take(&memory->dropper_words[i]); words;
		     words &= words - 1) {
			uint32_t word = i * 64 + __builtin_ctzll(words);

			for (uint64_t tids = bits_take(&memory->droppers[word]); tids;
			     tids &= tids - 1)
				tell(context, word * 64 + __builtin_ctzll(tids));
		}
	}
}
