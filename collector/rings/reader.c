#include "collector/rings/reader.h"

#include <errno.h>

#include "runtime/functions.h"

/* No slot becomes more bytes than a ENTRY_THREAD that tells of a loss. */
#define WIRE_PER_SLOT_MAX (WIRE_FIXED_HEAD + EVENT_LOST_SIZE)
#define ENTRY_SLOTS_MAX (2 + EVTAP_TEXT_MAX / 8)

static const uint16_t event_of_kind[] = {
	[EVTAP_KIND_BEGIN] = EVENT_SPAN_BEGIN,    [EVTAP_KIND_END] = EVENT_SPAN_END,
	[EVTAP_KIND_CACHE_HIT] = EVENT_CACHE_HIT, [EVTAP_KIND_MARK] = EVENT_MARK,
	[ENTRY_COUNTER] = EVENT_COUNTER,          [ENTRY_SKIPPED] = EVENT_SPAN_SKIPPED,
};

static const _Atomic uint64_t *slot_at(const struct ring_reader *reader, uint32_t position)
{
	return &atomic_load_explicit(ring_chunk_at(reader->ring, position), memory_order_relaxed)
			->slots[position % CHUNK_SLOTS];
}

/* Pairs with the last store in portable_put(): if this is not 0, the whole record is there. */
static uint64_t slot_load(const _Atomic uint64_t *slot)
{
	return atomic_load_explicit(slot, memory_order_acquire);
}

static uint64_t slot_take(struct ring_reader *reader)
{
	return slot_load(slot_at(reader, reader->tail++));
}

static bool is_muted(uint32_t id)
{
	return atomic_load_explicit(&functions.muted[id], memory_order_relaxed);
}

/* A function's category is its module. One that is filtered out is muted instead. */
static int define_site(struct ring_context *context, uint32_t id)
{
	const struct site_copy *site = site_get(id);
	const struct module *module = function_module(site);
	uint8_t payload[8 + SITE_STRINGS_MAX];
	char *end = (char *)store_be32(store_be32(payload, id), module ? 0 : site->line);

	if (module) {
		const char *category = function_names_get(&context->names, module, site->line, end);

		if (!category) {
			atomic_store_explicit(&functions.muted[id], true, memory_order_relaxed);
			return 0;
		}
		end = mempcpy(stpcpy(end + strlen(end) + 1, category), "\0", 2);
	} else {
		end = mempcpy(end, site->strings, site->size);
	}
	context->site_defined[id] = true;
	return stream_inject(context->definitions, EVENT_SITE,
			     context->floor_ns - context->origin_ns, payload,
			     end - (char *)payload);
}

/* The usual case: a run of one-slot records of known sites, within a chunk. */
static uint8_t *read_plain(struct ring_reader *reader, const struct ring_context *context,
			   uint32_t limit, uint8_t *at)
{
	const _Atomic uint64_t *const first = slot_at(reader, reader->tail);
	const _Atomic uint64_t *const end =
		first + min_u64(limit, CHUNK_SLOTS - reader->tail % CHUNK_SLOTS);
	const _Atomic uint64_t *slot = first;
	const struct ring_clock clock = *reader->clock;
	const uint64_t thread = (uint64_t)reader->tid << 32;
	uint64_t time_ns = reader->last_ns;

	for (; slot < end; slot++) {
		uint64_t entry = slot_load(slot);
		uint64_t ticks = ring_clock_ticks(&clock, entry);
		uint32_t site = entry_argument(entry);

		if (unlikely(entry_kind(entry) - 1 >= EVTAP_KIND_MARK ||
			     !context->site_defined[site] || ticks > clock.length_ticks))
			break;
		time_ns = max_u64(time_ns, ring_clock_ns(&clock, ticks));
		at = wire_put_fixed(at, event_of_kind[entry_kind(entry)], time_ns);
		at = store_be64(at, thread | site);
	}
	reader->tail += slot - first;
	reader->last_ns = time_ns;
	return at;
}

/* Any one record, and the ENTRY_THREAD before it. */
static int read_any(struct ring_reader *reader, struct ring_context *context, uint8_t **out)
{
	uint64_t entry = slot_take(reader);
	uint8_t *at = *out;
	bool after_loss = false;
	int err = 0;

	if (entry_kind(entry) == ENTRY_THREAD) {
		after_loss = entry_argument(entry);
		reader->tid = entry >> ENTRY_STAMP_SHIFT;
		err = ring_context_touch(context, reader->tid);
		entry = slot_take(reader);
	}

	uint32_t argument = entry_argument(entry);
	uint64_t time_ns = max_u64(reader->last_ns, ring_clock_convert(reader->clock, entry));

	reader->last_ns = time_ns;
	if (after_loss) {
		at = wire_put_fixed(at, EVENT_LOST, time_ns);
		event_put_loss(at, LOSS_RING_FULL, reader->tid, 0, 0);
		at += EVENT_LOST_SIZE;
	}
	if (entry_kind(entry) == ENTRY_TEXT) {
		at = wire_put_variable(at, EVENT_TEXT, time_ns, 4 + argument);
		at = store_be32(at, reader->tid);
		for (uint32_t done = 0; done < argument; done += 8)
			memcpy(at + done, &(uint64_t){slot_take(reader)}, 8);
		*out = at + argument;
		return err;
	}

	const bool has_value =
		entry_kind(entry) == ENTRY_COUNTER || entry_kind(entry) == ENTRY_SKIPPED;
	const uint64_t value = has_value ? slot_take(reader) : 0;

	if (!err && !context->site_defined[argument] && !is_muted(argument))
		err = define_site(context, argument);
	*out = at;
	if (is_muted(argument))
		return err;
	at = wire_put_fixed(at, event_of_kind[entry_kind(entry)], time_ns);
	at = store_be32(store_be32(at, reader->tid), argument);
	*out = has_value ? store_be64(at, value) : at;
	return err;
}

int ring_reader_drain(struct ring_reader *reader, struct ring_context *context, uint32_t quota)
{
	const uint32_t first = reader->tail;
	const uint32_t limit = min_u64(quota, reader->head - first);
	uint8_t *const start =
		stream_reserve(reader->stream, (limit + ENTRY_SLOTS_MAX) * WIRE_PER_SLOT_MAX);
	uint8_t *at = start;
	uint64_t entry = slot_load(slot_at(reader, first));
	int err = 0;

	if (!start)
		return -ENOMEM;
	/*
	 * A record that was committed after the watermark passed its stamp moves up to there. Its
	 * writer had not returned by then, so that time is as true as the stamp.
	 */
	reader->last_ns = max_u64(reader->last_ns, context->floor_ns + 1);
	if (!entry)
		return 0;
	if (entry_kind(entry) != ENTRY_THREAD)
		err = ring_context_touch(context, reader->tid);
	while (!err && reader->tail - first < limit) {
		at = read_plain(reader, context, limit - (reader->tail - first), at);
		if (reader->tail - first == limit || !slot_load(slot_at(reader, reader->tail)))
			break;
		err = read_any(reader, context, &at);
	}
	ring_release(reader->ring, first, reader->tail);
	err = err ? err : stream_commit(reader->stream, at - start);
	return err ? err : (int)(reader->tail - first);
}
