#include "report/timed/row.h"

#define THREAD_LABELS_BYTES 8192

uint8_t *row_put(uint8_t *at, const struct row *row)
{
	at = varint_put(varint_put(at, row->series << 2 | row->flags), row->id);
	at = varint_put(varint_put(at, row->total_ns), row->start_ns);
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
	const uint8_t *at = (const uint8_t *)record.bytes, *end = at + record.size;
	uint32_t head = varint_take(&at);
	bool is_thread = head >> 2 == SERIES_THREADS;

	row->series = head >> 2;
	row->flags = head & 3;
	row->id = varint_take(&at);
	row->total_ns = varint_take(&at);
	row->start_ns = varint_take(&at);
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
