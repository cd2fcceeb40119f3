#include "runtime/emit.h"

#include <string.h>

#include "base/bytes.h"
#include "base/clock.h"
#include "base/macros.h"
#include "runtime/emit_thread.h"
#include "runtime/stacks/sampling.h"
#include "runtime/tsc.h"

/* As eventlog/schema.h numbers them. */
enum emitted_type {
	TYPE_COUNTER = 914,
	TYPE_TEXT = 915,
	TYPE_SPAN_SKIPPED = 919,
	TYPE_SCOPE_END = 932,
	TYPE_ATTRIBUTE = 933,
};

enum emitted_kind {
	KIND_OF_TEXT,
	KIND_OF_INTEGER,
	KIND_OF_REAL
};

#define TAG_DROPPED (1u << 31)

/* A scope's key is its thread's id, above the low bits of its begin's stamp. */
#define KEY_STAMP_BITS (64 - TID_BITS)
#define KEY_STAMP_MASK ((UINT64_C(1) << KEY_STAMP_BITS) - 1)

THREAD_OWN struct thread_mark thread_mark;
THREAD_OWN _Atomic uint32_t thread_quick_epoch = NO_EPOCH, thread_open_epoch = NO_EPOCH;

static _Thread_local struct {
	_Atomic uint32_t identity; /* of the process for which the rest holds; stored last */
	uint32_t tid, tag;
	uint32_t sample_rate;          /* its member's, when it last looked */
	_Atomic uint64_t newest_scope; /* its key. It has ended, if it ended out of turn */
} self __attribute__((tls_model("initial-exec")));

static uint32_t tag_get(void)
{
	return atomic_load_explicit(&thread_mark.tag, memory_order_relaxed);
}

/* At a thread's first event in a process. A signal handler that comes between does the same. */
static NOINLINE bool identify(void)
{
	struct member_slot *slot = rings_identity() ? rings_own_slot() : member_join_unannounced();

	if (!slot)
		return false;
	member_set(slot, MEMBER_HAS_EMITTED);
	self.tid = member_own_tid();
	atomic_store_explicit(&self.newest_scope, (uint64_t)self.tid << KEY_STAMP_BITS,
			      memory_order_relaxed);
	self.tag = rings_next_serial(rings.memory) % (TAG_DROPPED - 1) + 1;
	atomic_store_explicit(&thread_mark.tag, self.tag, memory_order_relaxed);
	atomic_signal_fence(memory_order_seq_cst);
	atomic_store_explicit(&self.identity, rings_identity(), memory_order_relaxed);
	return true;
}

uint32_t emit_epoch(void)
{
	const uint32_t identity = rings_identity();

	if (unlikely(!identity ||
		     atomic_load_explicit(&self.identity, memory_order_relaxed) != identity) &&
	    !identify())
		return NO_EPOCH;

	const uint32_t epoch = process_epoch();

	if (unlikely(self.sample_rate != rings_own_slot()->sample_rate)) {
		self.sample_rate = rings_own_slot()->sample_rate;
		sampling_follow();
	}
	/* If the collector takes a process for dead, it gives the slot to another. */
	return epoch_is_paused(epoch) ||
			       atomic_load(&rings_own_slot()->identity) != rings_identity()
		       ? NO_EPOCH
		       : epoch;
}

static ALWAYS_INLINE bool is_emitting(void)
{
	return thread_is_quick() || emit_epoch() != NO_EPOCH;
}

/* Each drop changes the tag, so that an interrupted put() sees that there has been another. */
static NOINLINE void drop(void)
{
	atomic_store_explicit(&thread_mark.tag, (tag_get() + 1) | TAG_DROPPED,
			      memory_order_relaxed);
	atomic_store_explicit(&thread_open_epoch, NO_EPOCH, memory_order_relaxed);
	rings_count_drop(self.tid);
}

/* `chunks` hold the first slot and the last. */
static bool portable_put(struct ring *ring, uint64_t head, uint64_t new_head, const uint64_t *slots,
			 struct chunk *const chunks[2])
{
	const uint32_t first = (head >> 32) % CHUNK_SLOTS;
	const uint32_t count = (new_head >> 32) - (head >> 32);

	/* Pairs with the reader's load of the head: it finds the chunks in place. */
	if (!atomic_compare_exchange_weak_explicit(&ring->head, &head, new_head,
						   memory_order_release, memory_order_relaxed))
		return false;
	/* We may be killed, or a signal handler may never return. The reader then skips these
	 * slots. */
	atomic_store_explicit(&chunks[0]->slots[first],
			      entry_make(ENTRY_PENDING, count, slots[0] >> ENTRY_STAMP_SHIFT),
			      memory_order_relaxed);
	atomic_signal_fence(memory_order_seq_cst);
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
 * which keeps a ring in time order. Returns the whole stamp, or 0 if nothing was recorded.
 */
static uint64_t put(uint64_t *slots, uint32_t count)
{
	const uint64_t entry = slots[1];

	for (uint32_t epoch; (epoch = emit_epoch()) != NO_EPOCH;) {
		uint32_t tag = tag_get();
		uint32_t cpu = rings.has_rseq && atomic_load(&rings.memory->per_cpu) ? rseq_cpu()
										     : UINT32_MAX;
		bool per_cpu = cpu < RING_CPUS, has_dropped = tag & TAG_DROPPED;
		struct ring *ring =
			&rings.memory
				 ->rings[per_cpu ? cpu : RING_CPUS + self.tag % rings.portables];
		/* Pairs with portable_put(): the chunks that we look up are no older than this. */
		uint64_t head = atomic_load_explicit(&ring->head, memory_order_acquire);
		bool introduce = !per_cpu || (uint32_t)head != tag;
		uint32_t end = (uint32_t)(head >> 32) + introduce + count;
		uint64_t new_head = (uint64_t)end << 32 | self.tag;
		struct chunk *chunks[2] = {ring_provide(ring, head >> 32)};

		atomic_store_explicit(&thread_quick_epoch, per_cpu ? epoch : NO_EPOCH,
				      memory_order_relaxed);
		if (unlikely(!chunks[0] || !(chunks[1] = ring_provide(ring, end - 1)))) {
			drop();
			return 0;
		}
		if (unlikely(has_dropped))
			rings_forget_dropper(self.tid);
		slots[0] = entry_make(ENTRY_THREAD, has_dropped,
				      entry_writer(rings_identity() % MEMBERS_MAX, self.tid));

		const uint64_t stamp = per_cpu ? tsc_read() : clock_now_ns() | STAMP_IS_NS;

		slots[1] = entry | stamp << ENTRY_STAMP_SHIFT;
		atomic_signal_fence(memory_order_seq_cst);
		/* A signal handler's drop that came before our stamp must be told of first. */
		if (unlikely(tag_get() != tag))
			continue;
		atomic_store_explicit(&thread_mark.cpu, cpu, memory_order_relaxed);
		if (per_cpu ? rseq_put_many(cpu, head, new_head, slots + !introduce)
			    : portable_put(ring, head, new_head, slots, chunks)) {
			/* This leaves the tag alone if a signal handler has changed it. */
			if (unlikely(has_dropped))
				atomic_compare_exchange_strong(&thread_mark.tag, &tag, self.tag);
			return stamp;
		}
	}
	return 0;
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
		id = site_intern(&rings.memory->sites, site);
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

	if (unlikely(!size) || !thread_is_quick() ||
	    !rseq_put_event(entry, &thread_mark, fields, max_u64(size, 8)))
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
	if (emit_epoch() != NO_EPOCH)
		emit_numbered(kind, site_id(site));
}

void emit_site(struct evtap_site *site, enum evtap_kind kind)
{
	uint32_t id = site_known_id(site);

	if (unlikely(!id) || !emit_quickly(kind, id))
		emit_site_slowly(site, kind);
}

static ALWAYS_INLINE uint64_t key_of(struct evtap_ticket ticket)
{
	return (ticket.outer & ~KEY_STAMP_MASK) | (ticket.stamp & KEY_STAMP_MASK);
}

static ALWAYS_INLINE struct evtap_ticket push_scope(uint64_t stamp)
{
	const struct evtap_ticket ticket = {
		stamp, atomic_load_explicit(&self.newest_scope, memory_order_relaxed)};

	atomic_store_explicit(&self.newest_scope, key_of(ticket), memory_order_relaxed);
	return ticket;
}

static NOINLINE struct evtap_ticket enter_slowly(struct evtap_site *site)
{
	return push_scope(
		emit_epoch() == NO_EPOCH
			? 0
			: put((uint64_t[]){0, entry_make(EVTAP_KIND_BEGIN, site_id(site), 0)}, 1));
}

struct evtap_ticket emit_enter(struct evtap_site *site)
{
	const uint32_t id = site_known_id(site);
	uint64_t stamp = 0;

	if (unlikely(!id) || !thread_is_quick() ||
	    unlikely(!rseq_put_stamped(entry_make(EVTAP_KIND_BEGIN, id, 0), &thread_mark, &stamp)))
		return enter_slowly(site);
	return push_scope(stamp);
}

/* A later scope may still be open, as among coroutines. So the end says which begin is its own. */
static NOINLINE void leave_out_of_turn(struct evtap_site *site, struct evtap_ticket ticket)
{
	uint8_t fields[16];

	if (!is_emitting())
		return;
	store_be64(store_be32(store_be32(fields, site_id(site)), ticket.outer >> KEY_STAMP_BITS),
		   ticket.stamp);
	emit_event(TYPE_SCOPE_END, fields, sizeof(fields));
}

void emit_leave(struct evtap_site *site, struct evtap_ticket ticket)
{
	const uint32_t id = site_known_id(site);

	if (unlikely(atomic_load_explicit(&self.newest_scope, memory_order_relaxed) !=
		     key_of(ticket))) {
		leave_out_of_turn(site, ticket);
		return;
	}
	atomic_store_explicit(&self.newest_scope, ticket.outer, memory_order_relaxed);
	if (unlikely(!id) || !emit_quickly(EVTAP_KIND_END, id))
		emit_site_slowly(site, EVTAP_KIND_END);
}

void emit_counter(struct evtap_site *site, int64_t value)
{
	if (is_emitting())
		emit_with_value(TYPE_COUNTER, site_id(site), value);
}

/* The first `size` bytes, which are fewer than 8, as they would lie in memory. */
static ALWAYS_INLINE uint64_t pad_text(const char *text, uint32_t size)
{
	uint64_t padded = 0;

	for (uint32_t i = 0; i < size; i++)
		padded |= (uint64_t)(uint8_t)text[i] << 8 * i;
	return htole64(padded);
}

static NOINLINE void emit_attribute_slowly(struct evtap_site *site, enum emitted_kind kind,
					   const void *value, uint32_t size)
{
	uint64_t slots[3 + EVTAP_TEXT_MAX / 8];

	if (!is_emitting())
		return;
	slots[1] = entry_make(ENTRY_EVENT, event_argument(TYPE_ATTRIBUTE, 8 + size), 0);
	slots[2] = htobe64((uint64_t)site_id(site) << 32 | kind);
	memcpy(&slots[3], value, size);
	put(slots, 2 + (size + 7) / 8);
}

/* Its time does not matter, so it saves the reading of the clock. 8 bytes can be read at `value`.
 */
static ALWAYS_INLINE void emit_attribute(struct evtap_site *site, enum emitted_kind kind,
					 const void *value, uint32_t size)
{
	const uint32_t id = site_known_id(site);

	if (unlikely(!id || !size) || !thread_is_quick() ||
	    unlikely(!rseq_put_unstamped(
		    entry_make(ENTRY_EVENT, event_argument(TYPE_ATTRIBUTE, 8 + size), 0),
		    &thread_mark, htobe64((uint64_t)id << 32 | kind), value, max_u64(size, 8))))
		emit_attribute_slowly(site, kind, value, size);
}

void emit_text_attribute(struct evtap_site *site, const char *text)
{
	const uint32_t size = strnlen(text, EVTAP_TEXT_MAX);
	const uint64_t padded = size < 8 ? pad_text(text, size) : 0;

	emit_attribute(site, KIND_OF_TEXT, size < 8 ? (const void *)&padded : text, size);
}

void emit_integer_attribute(struct evtap_site *site, int64_t value)
{
	emit_attribute(site, KIND_OF_INTEGER, &(uint64_t){htobe64(value)}, 8);
}

void emit_real_attribute(struct evtap_site *site, double value)
{
	uint64_t bits;

	memcpy(&bits, &value, sizeof(bits));
	emit_attribute(site, KIND_OF_REAL, &(uint64_t){htobe64(bits)}, 8);
}

void emit_text(const char *text)
{
	if (!text || !is_emitting())
		return;

	const uint32_t size = strnlen(text, EVTAP_TEXT_MAX);
	const uint64_t padded = unlikely(size < 8) ? pad_text(text, size) : 0;

	emit_event(TYPE_TEXT, size < 8 ? (const void *)&padded : text, size);
}

void emit_for_collector(uint16_t type, const void *bytes, uint32_t size)
{
	emit_event(type, bytes, size);
}
