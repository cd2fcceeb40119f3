#include "runtime/emit.h"

#include <pthread.h>
#include <string.h>

#include "base/bytes.h"
#include "base/clock.h"
#include "base/macros.h"
#include "runtime/emit_thread.h"
#include "runtime/tsc.h"

/* As eventlog/schema.h numbers them. */
enum emitted_type {
	TYPE_COUNTER = 914,
	TYPE_TEXT = 915,
	TYPE_SPAN_SKIPPED = 919,
};

#define TAG_UNKNOWN (1u << 31)
#define TAG_ONE_DROP (1u << TID_BITS)
#define TAG_DROPPED (1u << 30)

THREAD_OWN _Atomic uint32_t thread_tag = TAG_UNKNOWN;
THREAD_OWN _Atomic uint32_t thread_epoch;

void emit_forget_thread(void)
{
	atomic_store_explicit(&thread_tag, TAG_UNKNOWN, memory_order_relaxed);
	atomic_store_explicit(&thread_epoch, 0, memory_order_relaxed);
}

void emit_suspend(bool paused)
{
	if (paused != epoch_is_paused(atomic_load(&rings.epoch)))
		atomic_fetch_add(&rings.epoch, 1);
}

static bool is_paused(void)
{
	return unlikely(epoch_is_paused(atomic_load_explicit(&rings.epoch, memory_order_relaxed)));
}

static uint32_t tag_get(void)
{
	return atomic_load_explicit(&thread_tag, memory_order_relaxed);
}

/* Leaves the tag alone if a signal handler has changed it. */
static void tag_replace(uint32_t old, uint32_t tag)
{
	atomic_compare_exchange_strong_explicit(&thread_tag, &old, tag, memory_order_relaxed,
						memory_order_relaxed);
}

/* The kernel's name for a thread's CPU clock holds its id, which libc knows without asking. */
static NOINLINE void tag_identify(void)
{
	clockid_t clock = 0;

	pthread_getcpuclockid(pthread_self(), &clock);
	tag_replace(TAG_UNKNOWN, (~(uint32_t)clock >> 3) % TAG_ONE_DROP);
}

/* Each drop changes the tag, so that an interrupted put() sees that there has been another. */
static NOINLINE void drop(struct ring *ring, uint32_t tid)
{
	atomic_store_explicit(&thread_tag, (tag_get() + TAG_ONE_DROP) % TAG_DROPPED | TAG_DROPPED,
			      memory_order_relaxed);
	atomic_store_explicit(&thread_epoch, 0, memory_order_relaxed);
	ring_count_drop(ring, tid);
}

/* `chunks` hold the first slot and the last. */
static bool portable_put(struct ring *ring, uint64_t head, uint64_t new_head, const uint64_t *slots,
			 struct chunk *const chunks[2])
{
	uint32_t first = (head >> 32) % CHUNK_SLOTS;
	uint32_t count = (new_head >> 32) - (head >> 32);

	/* Pairs with the reader's load of the head: it finds the chunks in place. */
	if (!atomic_compare_exchange_weak_explicit(&ring->head, &head, new_head,
						   memory_order_release, memory_order_relaxed))
		return false;
	for (uint32_t i = 1; i < count; i++)
		atomic_store_explicit(
			&chunks[first + i >= CHUNK_SLOTS]->slots[(first + i) % CHUNK_SLOTS],
			slots[i], memory_order_relaxed);
	/* Pairs with the reader's load of this slot: it never takes half an entry. */
	atomic_store_explicit(&chunks[0]->slots[first], slots[0], memory_order_release);
	return true;
}

/*
 * Records anything, on either kind of ring. slots[0] is spare, and the entry's `count` slots
 * follow it. The clock is read after the head, and the commit fails if the head has moved since,
 * which keeps a ring in time order.
 */
static void put(uint64_t *slots, uint32_t count)
{
	const uint64_t entry = slots[1];

	if (unlikely(tag_get() == TAG_UNKNOWN))
		tag_identify();
	for (;;) {
		uint32_t tag = tag_get();
		uint32_t tid = tag % TAG_ONE_DROP;
		uint32_t cpu = atomic_load_explicit(&rings.per_cpu, memory_order_relaxed)
				       ? rseq_cpu()
				       : UINT32_MAX;
		bool per_cpu = cpu < RING_CPUS;
		struct ring *ring =
			&rings.memory->rings[per_cpu ? cpu : RING_CPUS + tid % rings.portables];
		/* Pairs with portable_put(): the chunks that we look up are no older than this. */
		uint64_t head = atomic_load_explicit(&ring->head, memory_order_acquire);
		bool introduce = (uint32_t)head != tag;
		uint32_t end = (uint32_t)(head >> 32) + introduce + count;
		uint64_t new_head = (uint64_t)end << 32 | tid;
		struct chunk *chunks[2] = {ring_provide(ring, head >> 32)};

		if (unlikely(!chunks[0] || !(chunks[1] = ring_provide(ring, end - 1)))) {
			drop(ring, tid);
			return;
		}
		if (unlikely(tag != tid))
			rings_forget_dropper(tid);
		slots[0] = entry_make(ENTRY_THREAD, tag != tid, tid);
		slots[1] = entry | (per_cpu ? tsc_read() : clock_now_ns()) << ENTRY_STAMP_SHIFT;
		atomic_signal_fence(memory_order_seq_cst);
		/* A signal handler's drop that came before our stamp must be told of first. */
		if (unlikely(tag_get() != tag))
			continue;
		if (per_cpu ? rseq_put_many(cpu, head, new_head, slots + !introduce)
			    : portable_put(ring, head, new_head, slots + !introduce, chunks)) {
			if (unlikely(tag != tid))
				tag_replace(tag, tid);
			return;
		}
	}
}

/* Pairs with the store below: whoever sees the number, the reader too, sees our copy. */
static uint32_t site_known_id(const struct evtap_site *site)
{
	return __atomic_load_n(&site->id, __ATOMIC_ACQUIRE);
}

static uint32_t site_id(struct evtap_site *site)
{
	uint32_t id = site_known_id(site);

	if (unlikely(!id)) {
		id = site_intern(site);
		__atomic_store_n(&site->id, id, __ATOMIC_RELEASE);
	}
	return id;
}

void emit_numbered(unsigned int kind, uint32_t site)
{
	put((uint64_t[]){0, entry_make(kind, site, 0)}, 1);
}

static NOINLINE void emit_event_slowly(uint64_t entry, const void *fields, uint32_t size)
{
	uint64_t slots[2 + EVTAP_TEXT_MAX / 8];

	slots[1] = entry;
	memcpy(&slots[2], fields, size);
	put(slots, 1 + (size + 7) / 8);
}

/* At least 8 bytes can be read at `fields`. */
static ALWAYS_INLINE void emit_event(uint16_t type, const void *fields, uint32_t size)
{
	const uint64_t entry = entry_make(ENTRY_EVENT, event_argument(type, size), 0);

	if (!atomic_load_explicit(&rings.per_cpu, memory_order_relaxed) ||
	    !rseq_put_event(entry, &thread_tag, fields, max_u64(size, 8)))
		emit_event_slowly(entry, fields, size);
}

static void emit_with_value(uint16_t type, uint32_t site, uint64_t value)
{
	uint8_t fields[12];

	store_be64(store_be32(fields, site), value);
	emit_event(type, fields, sizeof(fields));
}

void emit_skipped(uint32_t site, bool unseen)
{
	emit_with_value(TYPE_SPAN_SKIPPED, site, unseen);
}

static NOINLINE void emit_site_slowly(struct evtap_site *site, enum evtap_kind kind)
{
	emit_numbered(kind, site_id(site));
}

void emit_site(struct evtap_site *site, enum evtap_kind kind)
{
	uint32_t id = site_known_id(site);

	if (!is_paused() && !(likely(id) && emit_quickly(kind, id)))
		emit_site_slowly(site, kind);
}

void emit_counter(struct evtap_site *site, int64_t value)
{
	if (!is_paused())
		emit_with_value(TYPE_COUNTER, site_id(site), value);
}

void emit_text(const char *text)
{
	if (!text || is_paused())
		return;

	const uint32_t size = strnlen(text, EVTAP_TEXT_MAX);
	uint64_t padded = 0;

	for (uint32_t i = 0; unlikely(size < 8) && i < size; i++)
		padded |= (uint64_t)(uint8_t)text[i] << 8 * i;
	padded = htole64(padded);
	emit_event(TYPE_TEXT, size < 8 ? (const void *)&padded : text, size);
}
