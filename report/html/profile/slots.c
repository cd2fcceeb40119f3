#include "report/html/profile/slots.h"

#include <errno.h>
#include <stdlib.h>

#define MOST_SLOTS 8192
#define PIECE_BYTES 65536

struct key_sums {
	uint64_t counts[SLOT_COUNTS_MAX];
	bool met;
};

struct slot {
	struct key_sums *sums; /* by key */
	uint32_t *keys;
	size_t key_count, entries;
	uint64_t first_ns, last_ns; /* of its entries */
};

void slots_add(struct slots *slots, uint64_t time_ns, uint32_t key, const uint64_t *counts)
{
	uint8_t entry[(2 + SLOT_COUNTS_MAX) * VARINT_MAX];

	if (!spool_size(&slots->spool))
		slots->first_ns = slots->latest_ns = time_ns;
	time_ns = max_u64(time_ns, slots->latest_ns);

	uint8_t *at = varint_put(varint_put(entry, time_ns - slots->latest_ns), key);

	for (size_t i = 0; i < slots->width; i++)
		at = varint_put(at, counts[i]);
	slots->latest_ns = time_ns;
	spool_add(&slots->spool, (struct strview){0}, (struct strview){(char *)entry, at - entry});
}

static void end_slot(struct slot *slot, size_t width, struct buffer *packed)
{
	if (!slot->entries)
		return;
	PACKED_ADD(packed, slot->first_ns, slot->last_ns - slot->first_ns, slot->key_count);
	for (size_t i = 0; i < slot->key_count; i++) {
		struct key_sums *sums = &slot->sums[slot->keys[i]];

		packed_add(packed, slot->keys[i]);
		packed_add_all(packed, sums->counts, width);
		*sums = (struct key_sums){0};
	}
	*slot = (struct slot){slot->sums, slot->keys};
}

/* Gives up once it has more than `most_bytes`. */
static void pack(struct slots *slots, const uint32_t *written_as, struct slot *slot,
		 uint64_t slot_ns, size_t most_bytes, struct buffer *packed)
{
	struct spool_reader reader = {&slots->spool, 0, spool_size(&slots->spool), PIECE_BYTES};
	uint64_t time_ns = slots->first_ns;
	struct strview entry;

	packed->size = 0;
	while (packed->size <= most_bytes && spool_read(&reader, &entry)) {
		const uint8_t *at = (const uint8_t *)entry.bytes;

		time_ns += varint_take(&at);

		uint32_t key = written_as ? written_as[varint_take(&at)] : varint_take(&at);

		if (time_ns - slot->first_ns > slot_ns)
			end_slot(slot, slots->width, packed);
		if (!slot->entries++)
			slot->first_ns = time_ns;
		slot->last_ns = time_ns;
		if (!slot->sums[key].met)
			slot->keys[slot->key_count++] = key;
		slot->sums[key].met = true;
		for (size_t i = 0; i < slots->width; i++)
			slot->sums[key].counts[i] += varint_take(&at);
	}
	end_slot(slot, slots->width, packed);
	spool_reader_finish(&reader);
}

int slots_write(struct slots *slots, const uint32_t *written_as, size_t key_count,
		size_t most_bytes, struct json *json)
{
	struct slot slot = {calloc(key_count + 1, sizeof(*slot.sums)),
			    calloc(key_count + 1, sizeof(*slot.keys))};
	uint64_t span_ns = slots->latest_ns - slots->first_ns, slot_ns = span_ns / MOST_SLOTS + 1;
	struct buffer packed = {.failed = !slot.sums || !slot.keys};

	for (; slot.sums && slot.keys; slot_ns *= 2) {
		pack(slots, written_as, &slot, slot_ns, most_bytes, &packed);
		if (packed.size <= most_bytes || slot_ns >= span_ns || slot_ns > UINT64_MAX / 2)
			break;
	}
	free(slot.sums);
	free(slot.keys);
	return json_packed_finish(json, "slots", &packed) ? -ENOMEM : slots->spool.error;
}
