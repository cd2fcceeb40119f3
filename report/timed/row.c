#include "report/timed/row.h"

#include "base/bytes.h"

#define THREAD_LABELS_BYTES 8192

/*
 * A record starts with a 32-bit head: the series, the flags, and the sizes of the next three
 * fields. Those are read with no loop, which varints would need.
 */
#define SIZE_BITS 3
#define FLAG_BITS 2

static ALWAYS_INLINE uint8_t *field_put(uint8_t *at, uint64_t value, uint32_t *head)
{
	const unsigned last_byte = (63 - __builtin_clzll(value | 1)) / 8;

	value = htole64(value);
	memcpy(at, &value, sizeof(value));
	*head = *head << SIZE_BITS | last_byte;
	return at + last_byte + 1;
}

static ALWAYS_INLINE uint64_t field_take(const uint8_t **at, uint32_t size_bits)
{
	const unsigned last_byte = size_bits % (1 << SIZE_BITS);
	const uint64_t word = le64toh(load_word((const char *)*at));

	*at += last_byte + 1;
	return word & UINT64_MAX >> (56 - 8 * last_byte);
}

uint8_t *row_put(uint8_t *start, const struct row *row)
{
	uint32_t head = row->series << FLAG_BITS | row->flags;
	uint8_t *at = field_put(start + sizeof(head), row->id, &head);

	at = field_put(field_put(at, row->total_ns, &head), row->start_ns, &head);
	memcpy(start, &head, sizeof(head));
	if (row->series == SERIES_THREADS) {
		at = varint_put(varint_put(at, row->born_ns), row->finished_ns);
		at = varint_put(at, row->labels.size);
		if (row->labels.size)
			at = mempcpy(at, row->labels.bytes, row->labels.size);
	}
	return row->fills.size ? mempcpy(at, row->fills.bytes, row->fills.size) : at;
}

void row_take(struct strview record, struct row *row)
{
	uint32_t head;
	const uint8_t *at = (const uint8_t *)record.bytes + sizeof(head);
	const uint8_t *end = (const uint8_t *)record.bytes + record.size;

	memcpy(&head, record.bytes, sizeof(head));

	const uint32_t series = head >> (3 * SIZE_BITS + FLAG_BITS);
	const bool is_thread = series == SERIES_THREADS;

	row->series = series;
	row->flags = (head >> 3 * SIZE_BITS) % (1 << FLAG_BITS);
	row->id = field_take(&at, head >> 2 * SIZE_BITS);
	row->total_ns = field_take(&at, head >> SIZE_BITS);
	row->start_ns = field_take(&at, head);
	row->born_ns = is_thread ? varint_take(&at) : 0;
	row->finished_ns = is_thread ? varint_take(&at) : 0;
	row->labels.size = is_thread ? varint_take(&at) : 0;
	row->labels.bytes = (const char *)at;
	at += row->labels.size;
	row->fills = (struct strview){(const char *)at, end - at};
}

void label_append(struct buffer *out, struct strview text)
{
	for (const char *nul; text.size && (nul = memchr(text.bytes, 0, text.size));) {
		buffer_append(out, text.bytes, nul - text.bytes);
		buffer_append(out, "\\x00", 4);
		text = (struct strview){nul + 1, text.size - (nul + 1 - text.bytes)};
	}
	buffer_append(out, text.bytes, text.size);
	buffer_append(out, NULL, 1);
}

void thread_labels_add(struct buffer *labels, struct strview later)
{
	for (size_t at = 0, size; at < later.size; at += size) {
		const char *label = later.bytes + at;

		size = strlen(label) + 1;

		size_t last = labels->size - size;

		if (labels->size < size || (last && labels->bytes[last - 1]) ||
		    memcmp(labels->bytes + last, label, size) != 0)
			buffer_append(labels, label, size);
	}
	if (labels->size <= THREAD_LABELS_BYTES)
		return;

	const uint8_t *cut = memrchr(labels->bytes, 0, labels->size - THREAD_LABELS_BYTES / 2);

	if (cut)
		buffer_drop_front(labels, cut + 1 - labels->bytes);
}
