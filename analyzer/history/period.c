#include "analyzer/history/period.h"

#include <errno.h>
#include <stdlib.h>

#include "snapshot/tally.h"

#define BUCKET_THREADS 64 /* how many threads that begin and end in a bucket keep their rows */
#define BUCKET_STACKS 1024
#define UNCOMPACTED_BYTES (64 * 1024)
#define BUCKETS_MIN 16 /* the bound on bytes never leaves fewer */

int period_create(const struct period *shape, uint64_t start_ns, struct period **out)
{
	struct period *period = malloc(sizeof(*period));

	if (!period)
		return -ENOMEM;
	*period = *shape;
	period->due_ns = start_ns;
	CDS_INIT_LIST_HEAD(&period->link);

	int err = period_turn(period, start_ns);

	if (err)
		period_destroy(period);
	else
		*out = period;
	return err;
}

void period_destroy(struct period *period)
{
	if (!period)
		return;
	cds_list_del(&period->link);
	for (size_t i = 0; i < period_bucket_count(period); i++)
		buffer_finish(&period_bucket(period, i)->deltas);
	buffer_finish(&period->buckets);
	free(period);
}

/* Adds up the deltas that share a key, and gives back spare room. */
static int bucket_compact(struct bucket *bucket)
{
	struct tally tally = {
		.thread_limit = BUCKET_THREADS, .partial = true, .stacks = {BUCKET_STACKS}};
	struct buffer packed = {0};

	if (bucket->deltas.size == bucket->compact_size)
		return 0;

	int err = tally_add(&tally, &bucket->deltas);

	tally_drain(&tally, &packed);
	buffer_finish(&bucket->deltas);
	if (!buffer_append(&bucket->deltas, packed.bytes, packed.size) || packed.failed)
		err = -ENOMEM;
	bucket->compact_size = bucket->deltas.size;
	buffer_finish(&packed);
	return err;
}

static int bucket_add(struct bucket *bucket, const struct buffer *deltas)
{
	if (!deltas->size)
		return 0;
	if (!bucket->deltas.size && deltas->size < UNCOMPACTED_BYTES)
		bucket->compact_size = deltas->size;
	return buffer_append(&bucket->deltas, deltas->bytes, deltas->size) ? 0 : -ENOMEM;
}

int period_add(struct period *period, const struct buffer *deltas)
{
	struct bucket *last = period_bucket(period, period_bucket_count(period) - 1);
	int err = bucket_add(last, deltas);

	if (!err && last->deltas.size > 2 * last->compact_size + UNCOMPACTED_BYTES)
		err = bucket_compact(last);
	return err;
}

static void remove_bucket(struct period *period, size_t index)
{
	struct bucket *bucket = period_bucket(period, index);

	buffer_finish(&bucket->deltas);
	period->buckets.size -= sizeof(*bucket);
	memmove(bucket, bucket + 1, period->buckets.size - index * sizeof(*bucket));
}

static int join_with_next(struct period *period, size_t index)
{
	struct bucket *bucket = period_bucket(period, index);
	int err = bucket_add(bucket, &bucket[1].deltas);

	remove_bucket(period, index + 1);
	return err ? err : bucket_compact(bucket);
}

static bool is_over_bytes_limit(const struct period *period)
{
	size_t bytes = 0;

	for (size_t i = 0; i < period_bucket_count(period); i++)
		bytes += period_bucket(period, i)->deltas.size;
	return bytes > period->bytes_limit && period_bucket_count(period) > BUCKETS_MIN;
}

/* Joins the oldest of the shortest pairs, so that the recent past stays the finest. */
static int join_one_pair(struct period *period)
{
	const struct bucket *buckets = period_bucket(period, 0);
	size_t best = 0;

	for (size_t i = 1; i + 2 < period_bucket_count(period); i++) {
		if (buckets[i + 2].start_ns - buckets[i].start_ns <
		    buckets[best + 2].start_ns - buckets[best].start_ns)
			best = i;
	}
	return join_with_next(period, best);
}

int period_turn(struct period *period, uint64_t until_ns)
{
	struct bucket next = {.start_ns = period->due_ns};
	size_t count = period_bucket_count(period);
	int err = count ? bucket_compact(period_bucket(period, count - 1)) : 0;

	if (period->rolling) {
		uint64_t length_ns = period->bucket_limit * period->bucket_ns;

		while (period_bucket_count(period) > 1 &&
		       period_bucket(period, 1)->start_ns + length_ns <= next.start_ns)
			remove_bucket(period, 0);
		while (!err && is_over_bytes_limit(period))
			err = join_one_pair(period);
		/* Skip the buckets that would be dropped again before `until_ns`. */
		if (until_ns > period->due_ns + 2 * length_ns)
			period->due_ns +=
				((until_ns - length_ns - period->due_ns) / period->bucket_ns - 1) *
				period->bucket_ns;
	} else if (count % 2 == 0 &&
		   (count >= period->bucket_limit || is_over_bytes_limit(period))) {
		for (size_t i = 0; !err && i < count / 2; i++)
			err = join_with_next(period, i);
		period->bucket_ns *= 2;
	}
	period->due_ns += min_u64(period->bucket_ns, UINT64_MAX - period->due_ns);
	return buffer_append(&period->buckets, &next, sizeof(next)) ? err : -ENOMEM;
}
