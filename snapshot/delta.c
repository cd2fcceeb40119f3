/*
 * A delta is varints: the key and kind; a mask of the figures that are not 0, and of whether a
 * text and a histogram follow; those figures; and the text and histogram, each after its size.
 */
#include "snapshot/delta.h"

#include "base/bytes.h"
#include "base/varint.h"

#define KIND_BITS 4
#define HAS_TEXT 1
#define HAS_HISTOGRAM 2
#define FIGURES_SHIFT 2

_Static_assert(FIGURES_SHIFT + DELTA_FIGURES_MAX <= 64, "the mask has a bit for each figure");

static const struct {
	uint8_t maxima, latest, count;
} shapes[] = {
	[DELTA_RUN] = {RUN_MAXIMA, RUN_FIGURES, RUN_FIGURES},
	[DELTA_SPAN] = {SPAN_MAXIMA, SPAN_FIGURES, SPAN_FIGURES},
	[DELTA_THREAD] = {THREAD_MAXIMA, THREAD_FIGURES, THREAD_FIGURES},
	[DELTA_CAP] = {CAP_MAXIMA, CAP_FIGURES, CAP_FIGURES},
	[DELTA_GENERATION] = {GENERATION_MAXIMA, GENERATION_FIGURES, GENERATION_FIGURES},
	[DELTA_COUNTER] = {COUNTER_MAXIMA, COUNTER_LATEST, COUNTER_FIGURES},
	[DELTA_MARK] = {MARK_MAXIMA, MARK_FIGURES, MARK_FIGURES},
	[DELTA_WAIT] = {WAIT_MAXIMA, WAIT_FIGURES, WAIT_FIGURES},
	[DELTA_STACK] = {STACK_FIGURES, STACK_FIGURES, STACK_FIGURES},
};

size_t delta_figure_count(enum delta_kind kind)
{
	return shapes[kind].count;
}

void delta_drain(struct buffer *out, enum delta_kind kind, uint64_t key, uint64_t *figures,
		 struct strview text, struct histogram *histogram)
{
	size_t count = shapes[kind].count;
	uint8_t *at = buffer_reserve(out, (count + 4) * VARINT_MAX + text.size);
	uint64_t mask = text.size ? HAS_TEXT : 0;

	if (!at)
		return;
	if (histogram && (histogram->listed || histogram->bin_count))
		mask |= HAS_HISTOGRAM;
	for (size_t i = 0; i < count; i++)
		mask |= (uint64_t)(figures[i] != 0) << (i + FIGURES_SHIFT);
	at = varint_put(varint_put(at, key << KIND_BITS | kind), mask);
	for (size_t i = 0; i < count; i++) {
		if (figures[i])
			at = varint_put(at, figures[i]);
		figures[i] = 0;
	}
	if (mask & HAS_TEXT)
		at = mempcpy(varint_put(at, text.size), text.bytes, text.size);
	out->size = at - out->bytes;
	if (mask & HAS_HISTOGRAM) {
		size_t start = out->size += 2;

		histogram_drain(histogram, out);
		store_be16(out->bytes + start - 2, out->size - start);
	}
}

bool delta_next(const struct buffer *deltas, size_t *cursor, struct figure_delta *delta)
{
	if (*cursor >= deltas->size)
		return false;

	const uint8_t *at = deltas->bytes + *cursor;
	uint64_t head = varint_take(&at), mask = varint_take(&at);

	delta->kind = head & ((1 << KIND_BITS) - 1);
	delta->key = head >> KIND_BITS;
	for (size_t i = 0; i < shapes[delta->kind].count; i++)
		delta->figures[i] = mask >> (i + FIGURES_SHIFT) & 1 ? varint_take(&at) : 0;
	delta->text.size = mask & HAS_TEXT ? varint_take(&at) : 0;
	delta->text.bytes = (const char *)at;
	delta->histogram = delta->histogram_end = at += delta->text.size;
	if (mask & HAS_HISTOGRAM) {
		delta->histogram = at + 2;
		delta->histogram_end = delta->histogram + load_be16(at);
	}
	*cursor = delta->histogram_end - deltas->bytes;
	return true;
}

void delta_add_figures(enum delta_kind kind, uint64_t *sum, const uint64_t *figures)
{
	size_t i = 0;

	for (; i < shapes[kind].maxima; i++)
		sum[i] += figures[i];
	for (; i < shapes[kind].latest; i++)
		sum[i] = max_u64(sum[i], figures[i]);
	for (; i < shapes[kind].count; i++)
		sum[i] = figures[i] ? figures[i] : sum[i];
}
