#include "report/html/timeline/detail.h"

#include <stdlib.h>

#define LONG_SEGMENTS 12288 /* of each kind */
#define UNWANTED (UINT64_C(1) << 32)
#define DROPPED UINT64_MAX
#define REACH_INSIDE 24 /* chunks from each end of a wanted segment */
#define REACH_OUTSIDE 3
#define CROWDED_BYTES (8192 * sizeof(struct segment))

static void chunk_finish(struct detail_chunk *chunk)
{
	buffer_finish(&chunk->events);
	buffer_finish(&chunk->segments);
	buffer_finish(&chunk->survivors);
}

static bool is_long(const struct detail *detail, const struct segment *segment)
{
	return segment->kind != SEGMENT_ARROW &&
	       segment_ns(segment) >= detail->longs[segment->kind].least_ns;
}

/* Finds the survivors now, while they are in the cache, so that dropping a chunk is quick. */
static void find_survivors(const struct detail *detail, struct detail_chunk *chunk, uint32_t first)
{
	const struct segment *all = BUFFER_ITEMS(&chunk->segments, struct segment);
	const size_t count = BUFFER_COUNT(&chunk->segments, struct segment);

	for (uint32_t i = first; i < count; i++) {
		if (unlikely(all[i].from_ns < chunk->from_ns || is_long(detail, &all[i])))
			buffer_append(&chunk->survivors, &i, sizeof(i));
	}
}

void detail_close(struct detail *detail, uint64_t now_ns)
{
	struct detail_chunk *open = &detail->open;
	struct detail_chunk next = {.number = open->number + 1, .from_ns = now_ns};

	open->to_ns = now_ns;
	open->rank = UNWANTED + open->number;
	find_survivors(detail, open, 0);
	detail->failed |= open->events.failed || open->segments.failed || open->survivors.failed;
	if (!buffer_append(&detail->held, open, sizeof(*open))) {
		chunk_finish(open);
		detail->failed = true;
	}
	if (detail->spare.size) {
		detail->spare.size -= sizeof(next);

		const struct detail_chunk *spare =
			(void *)(detail->spare.bytes + detail->spare.size);

		next.events = spare->events;
		next.segments = spare->segments;
		next.survivors = spare->survivors;
		next.events.size = next.segments.size = next.survivors.size = 0;
	}
	*open = next;
}

/* The first chunk that ends at this time or later. */
static size_t find(const struct detail *detail, uint64_t time_ns)
{
	size_t low = 0;

	for (size_t high = detail_count(detail); low < high;) {
		size_t middle = (low + high) / 2;

		if (detail_at(detail, middle)->to_ns < time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

bool detail_overlaps(const struct detail *detail, uint64_t from_ns, uint64_t to_ns)
{
	size_t at = find(detail, from_ns);

	return at == detail_count(detail) || detail_at(detail, at)->from_ns <= to_ns;
}

/* Ranks the chunks on one side of `end_ns`, and stops at a missing chunk. */
static void want_from(struct detail *detail, uint64_t end_ns, int step, uint64_t from_ns,
		      uint64_t to_ns, uint64_t rank)
{
	size_t at = find(detail, end_ns);

	if (at == detail_count(detail) || detail_at(detail, at)->from_ns > end_ns)
		return;

	uint64_t number = detail_at(detail, at)->number;

	for (unsigned inside = 0, outside = 0; at < detail_count(detail);
	     at += step, number += step) {
		struct detail_chunk *chunk = detail_at(detail, at);

		if (chunk->to_ns < from_ns || chunk->from_ns > to_ns)
			outside++;
		else
			inside++;
		if (chunk->number != number || inside > REACH_INSIDE || outside > REACH_OUTSIDE)
			return;
		chunk->rank = min_u64(chunk->rank, rank * (3 + inside + 4 * outside * outside));
	}
}

void detail_want(struct detail *detail, uint64_t from_ns, uint64_t to_ns, uint64_t rank)
{
	for (int step = -1; step <= 1; step += 2) {
		want_from(detail, from_ns, step, from_ns, to_ns, rank);
		want_from(detail, to_ns, step, from_ns, to_ns, rank);
	}
}

static NOINLINE void keep_long(struct detail *detail, const struct segment *segment)
{
	struct long_segments *longs = &detail->longs[segment->kind];
	struct buffer *kept = &longs->segments;

	detail->failed |= !buffer_append(kept, segment, sizeof(*segment));
	while (BUFFER_COUNT(kept, struct segment) > LONG_SEGMENTS) {
		struct segment *all = BUFFER_ITEMS(kept, struct segment);
		size_t count = 0;

		longs->least_ns += longs->least_ns / 2 + 1000;
		for (size_t i = 0; i < BUFFER_COUNT(kept, struct segment); i++) {
			if (segment_ns(&all[i]) >= longs->least_ns)
				all[count++] = all[i];
		}
		kept->size = count * sizeof(*all);
	}
}

/* Thousands of threads that sleep right through a chunk would leave no room for other chunks. */
static bool fits_in(const struct segment *segment, const struct detail_chunk *chunk)
{
	return chunk->segments.size < CROWDED_BYTES || segment->from_ns >= chunk->from_ns ||
	       segment->kind != SEGMENT_THREAD || !segment->state;
}

static void move_to_earlier(struct detail *detail, struct detail_chunk *before,
			    const struct segment *segment)
{
	const size_t count = BUFFER_COUNT(&before->segments, struct segment);

	buffer_append(&before->segments, segment, sizeof(*segment));
	find_survivors(detail, before, count);
	detail->failed |= before->segments.failed || before->survivors.failed;
}

static void drop(struct detail *detail, struct detail_chunk *chunk, struct detail_chunk *before)
{
	for (size_t i = 0; i < BUFFER_COUNT(&chunk->survivors, uint32_t); i++) {
		const struct segment *segment = BUFFER_ITEMS(&chunk->segments, struct segment) +
						BUFFER_ITEMS(&chunk->survivors, uint32_t)[i];

		if (before && segment->from_ns < before->to_ns && fits_in(segment, before))
			move_to_earlier(detail, before, segment);
		else if (is_long(detail, segment))
			keep_long(detail, segment);
	}
	if (chunk->segments.capacity > CROWDED_BYTES / 4) {
		buffer_finish(&chunk->segments);
		buffer_finish(&chunk->survivors);
	}
	if (!buffer_append(&detail->spare, chunk, sizeof(*chunk)))
		chunk_finish(chunk);
}

static int by_rank(const void *a, const void *b)
{
	const struct detail_chunk *left = *(struct detail_chunk *const *)a,
				  *right = *(struct detail_chunk *const *)b;

	if (left->rank != right->rank)
		return left->rank < right->rank ? -1 : 1;
	return left < right ? -1 : 1;
}

static size_t choose(struct detail *detail, size_t count, size_t size)
{
	struct detail_chunk **order = malloc((count + 1) * sizeof(*order));
	size_t taken = 0;

	if (!order) {
		detail->failed = true;
		return 0;
	}
	for (size_t i = 0; i < count; i++)
		order[i] = detail_at(detail, i);
	qsort(order, count, sizeof(*order), by_rank);
	for (size_t i = 0; i < count; i++) {
		size_t more = order[i]->events.size + order[i]->segments.size;

		if (taken + more > size)
			order[i]->rank = DROPPED;
		else
			taken += more;
	}
	free(order);
	return taken;
}

size_t detail_trim(struct detail *detail, size_t size, size_t recent)
{
	size_t count = detail_count(detail), kept = 0;
	size_t taken = choose(detail, count - min_u64(count, recent), size);

	for (size_t i = 0; i < count; i++) {
		struct detail_chunk *chunk = detail_at(detail, i);

		if (chunk->rank == DROPPED) {
			drop(detail, chunk, kept ? detail_at(detail, kept - 1) : NULL);
		} else {
			chunk->rank = UNWANTED + chunk->number;
			*detail_at(detail, kept++) = *chunk;
		}
	}
	detail->held.size = kept * sizeof(struct detail_chunk);
	return taken;
}

static void chunks_finish(struct buffer *chunks)
{
	buffer_for_each (struct detail_chunk, chunk, chunks)
		chunk_finish(chunk);
	buffer_finish(chunks);
}

void detail_finish(struct detail *detail)
{
	chunk_finish(&detail->open);
	chunks_finish(&detail->held);
	chunks_finish(&detail->spare);
	for (size_t i = 0; i < ARRAY_SIZE(detail->longs); i++)
		buffer_finish(&detail->longs[i].segments);
}
