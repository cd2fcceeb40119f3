#include "runtime/rings.h"

#include <errno.h>
#include <sched.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/bitmap.h"
#include "base/macros.h"
#include "base/pages.h"
#include "runtime/rseq.h"
#include "runtime/tsc.h"

#define POOL_CHUNKS_LEAST 32

struct rings rings;

static uint32_t count_cpus(void)
{
	cpu_set_t allowed;

	return sched_getaffinity(0, sizeof(allowed), &allowed) ? RING_CPUS : CPU_COUNT(&allowed);
}

uint32_t ring_memory_plan_chunks(void)
{
	const size_t usual =
		MIN(POOL_CHUNKS + count_cpus(), RING_CHUNKS - 1) * sizeof(struct chunk);

	return MAX(pages_affordable(usual) / sizeof(struct chunk), POOL_CHUNKS_LEAST);
}

void ring_memory_init(struct ring_memory *memory)
{
	sites_init(&memory->sites);
	atomic_init(&memory->per_cpu, tsc_is_reliable());
}

int rings_use(struct ring_view shared)
{
	void *page = pages_reserve(sizeof(*rings.identity));

	if (!page || madvise(page, sizeof(*rings.identity), MADV_WIPEONFORK))
		return -errno;
	rings.identity = page;
	rings.pool_chunks = shared.pool_chunks;
	rings.portables = MIN(2 * count_cpus(), RING_PORTABLES);
	rings.has_rseq = rseq_locate(&rings.rseq_offset);
	rings.pid = getpid();
	rings.first_ring = shared.memory->rings;
	rings.pool = shared.memory->pool;
	rings.memory = shared.memory;
	return 0;
}

int rings_make_private(uint32_t chunks)
{
	struct ring_memory *memory = pages_reserve(ring_memory_size(chunks));
	const size_t kept = offsetof(struct ring_memory, rings) / PAGE_BYTES_MAX * PAGE_BYTES_MAX;

	if (!memory ||
	    madvise((char *)memory + kept, ring_memory_size(chunks) - kept, MADV_WIPEONFORK))
		return -errno;
	ring_memory_init(memory);
	return rings_use((struct ring_view){memory, chunks});
}

/* Looks first, so that a bit that stays set costs no write to a shared line. */
static void bit_set(_Atomic uint64_t *bitmap, size_t index)
{
	if (!(atomic_load(&bitmap[index / 64]) & bit_of(index)))
		atomic_fetch_or(&bitmap[index / 64], bit_of(index));
}

/* A writer that was held up may fill a place that the reader has passed: the next lap uses it. */
struct chunk *ring_grow(struct ring *ring, uint32_t position)
{
	struct ring_memory *memory = rings.memory;
	const int index = bitmap_take(memory->pool_taken, rings.pool_chunks);
	uint16_t none = 0;

	bit_set(memory->rings_used, ring - memory->rings);
	if (index < 0)
		return NULL;
	if (ring_is_portable(memory, ring)) /* there, 0 means reserved but not yet written */
		memset(&memory->pool[index], 0, sizeof(struct chunk));
	if (!atomic_compare_exchange_strong_explicit(ring_chunk_at(ring, position), &none,
						     index + 1, memory_order_acq_rel,
						     memory_order_acquire))
		bitmap_give(memory->pool_taken, index);
	return ring_find_chunk(rings_view(), ring, position);
}

void ring_release(struct ring_view view, struct ring *ring, uint32_t position, bool reuse)
{
	const uint32_t index =
		atomic_exchange_explicit(ring_chunk_at(ring, position), 0, memory_order_relaxed) -
		1u;

	if (reuse && index < view.pool_chunks)
		bitmap_give(view.memory->pool_taken, index);
}

/*
 * The reader goes through these three in the opposite order, and both sides are sequentially
 * consistent: if it sees the count rise, it finds the thread.
 */
void rings_count_drop(uint32_t tid)
{
	bit_set(rings.memory->droppers, tid);
	bit_set(rings.memory->dropper_words, tid / 64);
	atomic_fetch_add(&rings_own_slot()->dropped, 1);
}

void rings_forget_dropper(uint32_t tid)
{
	atomic_fetch_and(&rings.memory->droppers[tid / 64], ~bit_of(tid));
}

static uint64_t bits_take(_Atomic uint64_t *word)
{
	return atomic_load(word) ? atomic_exchange(word, 0) : 0;
}

void rings_take_droppers(struct ring_memory *memory, void (*tell)(void *context, uint32_t tid),
			 void *context)
{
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
