#include "eventlog/packing.h"

#include "base/bytes.h"
#include "base/varint.h"

/* An entry starts with these bits, from the low end: a slot, two flags, and the step in time. */
#define SLOT_MASK ((1u << PACKING_SLOT_BITS) - 1)
#define DIFFERS (1u << PACKING_SLOT_BITS)
#define FOUR_BYTES (2u << PACKING_SLOT_BITS)
#define STEP_SHIFT (PACKING_SLOT_BITS + 2)
#define SHORT_STEPS (1u << (24 - STEP_SHIFT))
#define STEP_FOLLOWS (UINT32_MAX >> STEP_SHIFT) /* as a varint */

/* The word of type, capability and size. */
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the size is its high half");
#define HEAD_AT offsetof(struct event, type)
#define REMEMBERED_BYTES (8 * (PACKING_WORDS - 1))

static ALWAYS_INLINE void store_word(void *at, uint64_t word)
{
	memcpy(at, &word, sizeof(word));
}

static ALWAYS_INLINE uint64_t low_bytes(uint64_t word, size_t count)
{
	return count < 8 ? word & ((UINT64_C(1) << 8 * count) - 1) : word;
}

static ALWAYS_INLINE uint32_t slot_of(uint64_t head, uint64_t key)
{
	return (head + __builtin_bswap64(key) * 0x10001) * UINT64_C(0x9e3779b97f4a7c15) >>
	       (64 - PACKING_SLOT_BITS);
}

/* One byte for where the word differs and for how long, then those bytes. */
static ALWAYS_INLINE uint8_t *put_difference(uint8_t *at, uint64_t *known, uint64_t word)
{
	uint64_t difference = *known ^ word;
	unsigned first = difference ? __builtin_ctzll(difference) / 8 : 0;
	unsigned count = difference ? 8 - __builtin_clzll(difference) / 8 - first : 0;

	*known = word;
	*at = first << 4 | count;
	store_word(at + 1, difference >> 8 * first);
	return at + 1 + count;
}

static ALWAYS_INLINE const uint8_t *take_difference(const uint8_t *at, uint64_t *known)
{
	unsigned count = *at & 15;

	*known ^= low_bytes(load_word(at + 1), count) << 8 * (*at >> 4);
	return at + 1 + count;
}

static ALWAYS_INLINE uint8_t *put_any(struct packing *packing, const struct event *event,
				      uint64_t step_ns, uint8_t *at)
{
	const size_t size = event->size, front = min_u64(size, REMEMBERED_BYTES);
	const uint64_t head = load_word((const uint8_t *)event + HEAD_AT);
	const uint64_t first = low_bytes(load_word(event->payload), size);
	/* Six bytes are a thread and why it stopped, or a message's keyword without its number. */
	const uint32_t slot = slot_of(head, size > 8 ? low_bytes(first, 6) : first);
	uint64_t *known = packing->slots[slot];
	uint64_t differs = (known[0] ^ head) | (known[1] ^ first);
	bool is_long = step_ns >= SHORT_STEPS;

	for (size_t i = 8; i < front; i += 8)
		differs |= known[1 + i / 8] ^ low_bytes(load_word(event->payload + i), front - i);
	store_word(at, slot | (differs ? DIFFERS : 0) | is_long * FOUR_BYTES |
			       min_u64(step_ns, STEP_FOLLOWS) << STEP_SHIFT);
	at += 3 + is_long;
	if (unlikely(step_ns >= STEP_FOLLOWS))
		at = varint_put(at, step_ns);
	if (differs) {
		at = put_difference(put_difference(at, known, head), known + 1, first);
		for (size_t i = 8; i < front; i += 8)
			at = put_difference(at, known + 1 + i / 8,
					    low_bytes(load_word(event->payload + i), front - i));
	}
	return unlikely(size > front) ? mempcpy(at, event->payload + front, size - front) : at;
}

uint8_t *packing_put(struct packing *packing, struct event_batch *events, uint8_t *at,
		     const uint8_t *end)
{
	const struct event *event = (const void *)events->bytes;
	const uint8_t *const events_end = events->bytes + events->size;

	while ((const uint8_t *)event < events_end &&
	       (size_t)(end - at) >= event->size + PACKING_OVERHEAD) {
		uint64_t step_ns = max_u64(event->time_ns, packing->time_ns) - packing->time_ns;

		packing->time_ns += step_ns;
		at = put_any(packing, event, step_ns, at);
		event = event_next(event);
	}
	events->size = events_end - (const uint8_t *)event;
	events->bytes = (uint8_t *)event;
	return at;
}

static ALWAYS_INLINE uint64_t take_step(const uint8_t **at)
{
	uint32_t word = load_word(*at);
	bool is_long = word & FOUR_BYTES;
	uint64_t step_ns = (is_long ? word : word & 0xffffff) >> STEP_SHIFT;

	*at += 3 + is_long;
	return unlikely(step_ns == STEP_FOLLOWS) ? varint_take(at) : step_ns;
}

uint64_t packing_next_ns(const struct packing *packing, const uint8_t *at)
{
	return packing->time_ns + take_step(&at);
}

const uint8_t *packing_take(struct packing *packing, const uint8_t *at, struct event *event)
{
	const uint32_t word = load_word(at);
	uint64_t *known = packing->slots[word & SLOT_MASK];

	event->time_ns = packing->time_ns += take_step(&at);
	if (word & DIFFERS)
		at = take_difference(take_difference(at, known), known + 1);
	store_word((uint8_t *)event + HEAD_AT, known[0]);
	store_word(event->payload, known[1]);

	const size_t size = event->size, front = min_u64(size, REMEMBERED_BYTES);

	for (size_t i = 8; i < front; i += 8) {
		if (word & DIFFERS)
			at = take_difference(at, known + 1 + i / 8);
		store_word(event->payload + i, known[1 + i / 8]);
	}
	if (unlikely(size > front))
		memcpy(event->payload + front, at, size - front);
	return at + (size - front);
}
