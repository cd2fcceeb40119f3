#include "snapshot/histogram.h"

#include <stdlib.h>
#include <string.h>

#include "base/varint.h"

#define LIST_MAX 128
#define LIST_STEP HISTOGRAM_FEW
#define BIN_STEP 64
#define COUNT_BITS 56 /* the most in a count from another process, so that sums cannot overflow */

static void carry_low_counts(struct histogram *histogram)
{
	for (unsigned i = 0; i < histogram->bin_count; i++) {
		histogram->counts[i] += histogram_low_counts(histogram)[i];
		histogram_low_counts(histogram)[i] = 0;
	}
}

static uint16_t *list_of(struct histogram *histogram)
{
	return histogram->listed > HISTOGRAM_FEW ? histogram->list : histogram->few;
}

/* Turns the histogram into counts, over a range that takes in `bin`. */
static bool widen(struct histogram *histogram, unsigned bin)
{
	unsigned low = bin, high = bin;

	if (histogram->bin_count) {
		low = min_u64(low, histogram->first_bin);
		high = max_u64(high, histogram->first_bin + histogram->bin_count - 1);
	}
	for (size_t i = 0; i < histogram->listed; i++) {
		low = min_u64(low, list_of(histogram)[i]);
		high = max_u64(high, list_of(histogram)[i]);
	}
	low -= low % BIN_STEP;
	high += BIN_STEP - high % BIN_STEP;

	uint64_t *counts = calloc(high - low, sizeof(*counts) + 1);

	if (!counts)
		return false;
	carry_low_counts(histogram);
	if (histogram->bin_count)
		memcpy(counts + (histogram->first_bin - low), histogram->counts,
		       histogram->bin_count * sizeof(*counts));
	for (size_t i = 0; i < histogram->listed; i++)
		counts[list_of(histogram)[i] - low]++;
	histogram_finish(histogram);
	histogram->counts = counts;
	histogram->first_bin = low;
	histogram->bin_count = high - low;
	return true;
}

bool histogram_add_to_bin(struct histogram *histogram, unsigned bin, uint64_t count)
{
	if (histogram->bin_count || histogram->listed + count > LIST_MAX) {
		if (bin - histogram->first_bin >= histogram->bin_count && !widen(histogram, bin))
			return false;
		histogram->counts[bin - histogram->first_bin] += count;
		return true;
	}
	for (; count; count--) {
		size_t listed = histogram->listed;

		if (listed && listed % LIST_STEP == 0) {
			bool was_few = listed == HISTOGRAM_FEW;
			uint16_t *list = reallocarray(was_few ? NULL : histogram->list,
						      listed + LIST_STEP, sizeof(*list));

			if (!list)
				return false;
			if (was_few)
				memcpy(list, histogram->few, sizeof(histogram->few));
			histogram->list = list;
		}
		histogram->listed++;
		list_of(histogram)[listed] = bin;
	}
	return true;
}

/* An insertion sort. A short list goes through every step, which needs no guess at a branch. */
static void sort_list(struct histogram *histogram)
{
	const size_t count = histogram->listed;
	uint16_t *list = list_of(histogram);

	for (size_t i = 1; i < count; i++) {
		uint16_t bin = list[i];
		size_t at = i;

		for (; at && (count <= HISTOGRAM_FEW || list[at - 1] > bin); at--) {
			list[at] = max_u64(list[at - 1], bin);
			bin = min_u64(list[at - 1], bin);
		}
		list[at] = bin;
	}
}

/* Pairs of varints: how far the bin is from the one before, and its count. */
uint64_t histogram_pack(struct histogram *histogram, struct buffer *out)
{
	uint8_t *at = buffer_reserve(out, (histogram->listed + histogram->bin_count) *
						  (size_t)(2 + VARINT_MAX));
	unsigned previous = 0;
	uint64_t total = histogram->listed;

	if (!at)
		return 0;
	sort_list(histogram);
	carry_low_counts(histogram);
	for (size_t i = 0; i < histogram->listed; i++) {
		at = varint_put(varint_put(at, list_of(histogram)[i] - previous), 1);
		previous = list_of(histogram)[i];
	}
	for (unsigned i = 0; i < histogram->bin_count; i++) {
		if (!histogram->counts[i])
			continue;
		at = varint_put(at, histogram->first_bin + i - previous);
		at = varint_put(at, histogram->counts[i]);
		previous = histogram->first_bin + i;
		total += histogram->counts[i];
	}
	out->size = at - out->bytes;
	return total;
}

void histogram_drain(struct histogram *histogram, struct buffer *out)
{
	if (histogram_pack(histogram, out) <= LIST_MAX)
		histogram_finish(histogram);
	else
		memset(histogram->counts, 0, histogram->bin_count * sizeof(*histogram->counts));
}

bool histogram_add_drained(struct histogram *histogram, const uint8_t *at, const uint8_t *end)
{
	for (unsigned bin = 0; at < end;) {
		bin += varint_take(&at);
		if (!histogram_add_to_bin(histogram, bin, varint_take(&at)))
			return false;
	}
	return true;
}

struct bin_reader histogram_read(const struct snapshot *snapshot, struct bins_ref bins)
{
	const uint8_t *all = snapshot_rows(snapshot, SNAPSHOT_BINS);

	if ((uint64_t)bins.at + bins.size > snapshot_count(snapshot, SNAPSHOT_BINS))
		bins = (struct bins_ref){0};
	return (struct bin_reader){.at = all + bins.at, .end = all + bins.at + bins.size};
}

static bool take_checked(struct bin_reader *reader, uint64_t *value)
{
	for (ptrdiff_t i = 0; i < COUNT_BITS / 7 && i < reader->end - reader->at; i++) {
		if (reader->at[i] < 0x80) {
			*value = varint_take(&reader->at);
			return true;
		}
	}
	return false;
}

bool histogram_read_next(struct bin_reader *reader)
{
	uint64_t step;

	if (!take_checked(reader, &step) || !take_checked(reader, &reader->count) ||
	    reader->bin + step > histogram_bin(UINT64_MAX))
		return false;
	reader->bin += step;
	return true;
}

static unsigned bin_shift(unsigned bin)
{
	return bin < 128 ? 0 : bin / 64 - 1;
}

uint64_t histogram_bin_top(unsigned bin)
{
	unsigned shift = bin_shift(bin);

	return ((uint64_t)(bin - shift * 64 + 1) << shift) - 1;
}

uint64_t histogram_bin_middle(unsigned bin)
{
	unsigned shift = bin_shift(bin);

	return ((uint64_t)(bin - shift * 64) << shift) + (UINT64_C(1) << shift) / 2;
}

uint64_t histogram_percentile(struct histogram *histogram, uint64_t total, unsigned thousandths,
			      uint64_t max)
{
	uint64_t rank = (total * thousandths + 999) / 1000;
	unsigned index = 0;

	if (rank == total)
		return total ? max : FIGURE_NONE;
	sort_list(histogram);
	if (histogram->listed)
		return min_u64(histogram_bin_middle(list_of(histogram)[rank - 1]), max);
	carry_low_counts(histogram);
	for (; histogram->counts[index] < rank; index++)
		rank -= histogram->counts[index];
	return min_u64(histogram_bin_middle(histogram->first_bin + index), max);
}

uint64_t histogram_total(const struct histogram *histogram)
{
	uint64_t total = histogram->listed;

	for (unsigned i = 0; i < histogram->bin_count; i++)
		total += histogram->counts[i] + histogram_low_counts(histogram)[i];
	return total;
}

void histogram_finish(struct histogram *histogram)
{
	if (histogram->bin_count)
		free(histogram->counts);
	else if (histogram->listed > HISTOGRAM_FEW)
		free(histogram->list);
	*histogram = (struct histogram){0};
}
