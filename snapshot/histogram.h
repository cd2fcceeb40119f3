/* Counts of durations in narrow bins. The middle of a bin is within 0.8% of every value in it. */
#pragma once

#include "base/buffer.h"
#include "snapshot/snapshot.h"

#define HISTOGRAM_FEW 12

/*
 * Zeroed means empty. Up to 128 samples are a list of their bins, which needs no allocation while
 * they are few. More are a count for each bin in a range.
 */
struct histogram {
	uint16_t first_bin, bin_count; /* of `counts` */
	uint16_t listed;
	union {
		uint64_t *counts;
		uint16_t *list;
		uint16_t few[HISTOGRAM_FEW];
	};
};

/* Each power of two has 64 bins. */
static inline unsigned histogram_bin(uint64_t value)
{
	unsigned shift = 57 - __builtin_clzll(value | 64);

	return shift * 64 + (unsigned)(value >> shift);
}

/* A byte for each bin, which adds to its count. Hundreds of these fit the processor's cache. */
static inline uint8_t *histogram_low_counts(const struct histogram *histogram)
{
	return (uint8_t *)(histogram->counts + histogram->bin_count);
}

/* Both return false when memory runs out. */
bool histogram_add_to_bin(struct histogram *histogram, unsigned bin, uint64_t count);

static inline bool histogram_add(struct histogram *histogram, uint64_t value)
{
	unsigned bin = histogram_bin(value), index = bin - histogram->first_bin;

	if (unlikely(index >= histogram->bin_count))
		return histogram_add_to_bin(histogram, bin, 1);
	if (unlikely(!++histogram_low_counts(histogram)[index]))
		histogram->counts[index] += UINT8_MAX + 1;
	return true;
}

/* The largest value that falls in the bin. */
uint64_t histogram_bin_top(unsigned bin);
uint64_t histogram_bin_middle(unsigned bin);

/* Appends the counts to `out`. Returns their sum. */
uint64_t histogram_pack(struct histogram *histogram, struct buffer *out);

/* The same, and empties the histogram. */
void histogram_drain(struct histogram *histogram, struct buffer *out);

/* Adds what histogram_drain() wrote. */
bool histogram_add_drained(struct histogram *histogram, const uint8_t *at, const uint8_t *end);

/* Goes through the bins of a snapshot's histogram, from the lowest. A bin may come twice. */
struct bin_reader {
	const uint8_t *at, *end;
	unsigned bin;
	uint64_t count;
};

struct bin_reader histogram_read(const struct snapshot *snapshot, struct bins_ref bins);

/* Sets `bin` and `count`. False at the end, or where the bytes make no sense. */
bool histogram_read_next(struct bin_reader *reader);

/*
 * By nearest rank, of a histogram that holds `total` values; FIGURE_NONE if that is 0. `max` is the
 * largest value, which the bins do not tell exactly.
 */
uint64_t histogram_percentile(struct histogram *histogram, uint64_t total, unsigned thousandths,
			      uint64_t max);

uint64_t histogram_total(const struct histogram *histogram);

void histogram_finish(struct histogram *histogram);
