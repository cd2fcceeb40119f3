/* Runs are sorted by radix, and merged through a heap. */
#include "base/sorter.h"

#include <errno.h>
#include <stdlib.h>

#define RUN_ENTRIES 34000
#define RUN_BYTES (1000 * 1000)
#define MERGE_BYTES (1 << 20)
#define LEAST_PIECE_BYTES 2048
#define DIGIT_BITS 11
#define DIGITS (1 << DIGIT_BITS)

struct sort_entry {
	uint64_t high;
	uint32_t offset,
		size; /* between the halves, or gcc copies those slowly through the stack */
	uint64_t low;
};

struct sorted_run {
	struct sort_key key;
	struct strview record;
	struct spool_reader reader;
};

static struct sort_key key_of(const struct sort_entry *entry)
{
	return (struct sort_key){entry->high, entry->low};
}

static struct strview record_of(const struct sorter *sorter, const struct sort_entry *entry)
{
	return (struct strview){(const char *)sorter->records.bytes + entry->offset, entry->size};
}

/* Word 0 is the low half of the key. */
static ALWAYS_INLINE size_t digit_of(const struct sort_entry *entry, size_t word, unsigned shift)
{
	return (*(word ? &entry->high : &entry->low) >> shift) % DIGITS;
}

static ALWAYS_INLINE void sort_by_digit(struct sorter *sorter, size_t word, unsigned shift)
{
	const struct sort_entry *from = BUFFER_ITEMS(&sorter->entries, struct sort_entry);
	struct sort_entry *to = BUFFER_ITEMS(&sorter->spare, struct sort_entry);
	size_t count = BUFFER_COUNT(&sorter->entries, struct sort_entry);
	struct buffer sorted = sorter->spare;
	uint32_t places[DIGITS + 1] = {0};

	for (size_t i = 0; i < count; i++)
		places[digit_of(&from[i], word, shift) + 1]++;
	for (size_t i = 1; i < DIGITS; i++)
		places[i] += places[i - 1];
	for (size_t i = 0; i < count; i++)
		to[places[digit_of(&from[i], word, shift)]++] = from[i];
	sorted.size = sorter->entries.size;
	sorter->spare = sorter->entries;
	sorter->spare.size = 0;
	sorter->entries = sorted;
}

static bool sort_run(struct sorter *sorter)
{
	const struct sort_entry *entries = BUFFER_ITEMS(&sorter->entries, struct sort_entry);
	uint64_t varying[2] = {0};

	if (sorter->entries.failed || sorter->records.failed ||
	    !buffer_reserve(&sorter->spare, sorter->entries.size)) {
		sorter->runs.error = -ENOMEM;
		return false;
	}
	for (size_t i = 1; i < BUFFER_COUNT(&sorter->entries, struct sort_entry); i++) {
		varying[0] |= entries[i].low ^ entries[0].low;
		varying[1] |= entries[i].high ^ entries[0].high;
	}
#pragma GCC unroll 2
	for (size_t word = 0; word < 2; word++) {
		while (varying[word]) {
			unsigned shift = __builtin_ctzll(varying[word]);

			sort_by_digit(sorter, word, shift);
			varying[word] &= ~((uint64_t)(DIGITS - 1) << shift);
		}
	}
	return true;
}

/* Each key is stored as the bits in which it differs from the one before. */
static NOINLINE void spill_run(struct sorter *sorter)
{
	size_t count = sort_run(sorter) ? BUFFER_COUNT(&sorter->entries, struct sort_entry) : 0;
	const struct sort_entry *entries = BUFFER_ITEMS(&sorter->entries, struct sort_entry);
	struct sort_key last = {0};

	for (size_t i = 0; i < count; i++) {
		struct sort_key key = key_of(&entries[i]);
		uint8_t head[2 * VARINT_MAX];
		uint8_t *end =
			varint_put(varint_put(head, key.high ^ last.high), key.low ^ last.low);

		spool_add(&sorter->runs, (struct strview){(char *)head, end - head},
			  record_of(sorter, &entries[i]));
		last = key;
	}

	uint64_t end = spool_size(&sorter->runs);

	if (!buffer_append(&sorter->run_ends, &end, sizeof(end)))
		sorter->runs.error = -ENOMEM;
	sorter->entries.size = sorter->records.size = 0;
}

void sorter_commit(struct sorter *sorter, struct sort_key key, const uint8_t *end)
{
	struct sort_entry *entry = (void *)buffer_reserve(&sorter->entries, sizeof(*entry));
	size_t offset = sorter->records.size;

	if (unlikely(!entry))
		return;
	sorter->records.size = end - sorter->records.bytes;
	*entry = (struct sort_entry){key.high, offset, sorter->records.size - offset, key.low};
	sorter->entries.size += sizeof(*entry);
	if (unlikely(sorter->entries.size == RUN_ENTRIES * sizeof(*entry) ||
		     sorter->records.size > RUN_BYTES))
		spill_run(sorter);
}

static ALWAYS_INLINE bool run_advance(struct sorted_run *run)
{
	struct strview record;

	if (!spool_read(&run->reader, &record))
		return false;

	const uint8_t *at = (const uint8_t *)record.bytes;

	run->key.high ^= varint_take(&at);
	run->key.low ^= varint_take(&at);
	run->record =
		(struct strview){(const char *)at, record.bytes + record.size - (const char *)at};
	return true;
}

static ALWAYS_INLINE bool run_precedes(const struct sorted_run *a, const struct sorted_run *b)
{
	unsigned __int128 first = (unsigned __int128)a->key.high << 64 | a->key.low;
	unsigned __int128 second = (unsigned __int128)b->key.high << 64 | b->key.low;

	return (first < second) | ((first == second) & (a < b));
}

static ALWAYS_INLINE void sift_down(struct sorted_run **heap, size_t count, size_t at)
{
	struct sorted_run *run = heap[at];

	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		if (child + 1 < count)
			child += run_precedes(heap[child + 1], heap[child]);
		if (!run_precedes(heap[child], run))
			break;
		heap[at] = heap[child];
	}
	heap[at] = run;
}

static void merge_runs(struct sorter *sorter, record_taker *take, void *context)
{
	const uint64_t *ends = BUFFER_ITEMS(&sorter->run_ends, uint64_t);
	size_t count = BUFFER_COUNT(&sorter->run_ends, uint64_t), left = 0;
	struct sorted_run *runs = calloc(count, sizeof(*runs) + sizeof(runs));

	if (!runs) {
		sorter->runs.error = -ENOMEM;
		return;
	}

	struct sorted_run **heap = (struct sorted_run **)(runs + count);

	for (size_t i = 0; i < count; i++) {
		runs[i].reader = (struct spool_reader){&sorter->runs, i ? ends[i - 1] : 0, ends[i],
						       MERGE_BYTES / count + LEAST_PIECE_BYTES};
		if (run_advance(&runs[i]))
			heap[left++] = &runs[i];
	}
	for (size_t i = left; i--;)
		sift_down(heap, left, i);
	while (left) {
		take(context, heap[0]->key, heap[0]->record);
		if (!run_advance(heap[0]))
			heap[0] = heap[--left];
		sift_down(heap, left, 0);
	}
	for (size_t i = 0; i < count; i++)
		spool_reader_finish(&runs[i].reader);
	free(runs);
}

int sorter_drain(struct sorter *sorter, record_taker *take, void *context)
{
	if (sorter->run_ends.size) {
		spill_run(sorter);
		merge_runs(sorter, take, context);
	} else if (sort_run(sorter)) {
		const struct sort_entry *entries =
			BUFFER_ITEMS(&sorter->entries, struct sort_entry);

		for (size_t i = 0; i < BUFFER_COUNT(&sorter->entries, struct sort_entry); i++)
			take(context, key_of(&entries[i]), record_of(sorter, &entries[i]));
	}

	int err = sorter->runs.error;

	sorter_finish(sorter);
	return err;
}

void sorter_finish(struct sorter *sorter)
{
	buffer_finish(&sorter->entries);
	buffer_finish(&sorter->spare);
	buffer_finish(&sorter->records);
	buffer_finish(&sorter->run_ends);
	spool_finish(&sorter->runs);
}
