#include "report/timed/row_totals.h"

#include <errno.h>
#include <stdlib.h>

#include "report/timed/join.h"

#define FIRST_LIMIT 8192
#define SIGN_BIT (UINT64_C(1) << 63)

static bool resize(struct row_totals *totals, size_t limit)
{
	struct key_total *keys = reallocarray(totals->keys, limit, sizeof(*keys));
	uint32_t *slots = keys ? calloc(4 * limit, sizeof(*slots)) : NULL;

	if (keys)
		totals->keys = keys;
	if (!slots)
		return false;
	free(totals->slots);
	totals->slots = slots;
	totals->limit = limit;
	return true;
}

int row_totals_init(struct row_totals *totals)
{
	totals->last_edge_ns = totals->next_edge_ns = TIME_NEVER;
	totals->gc_clock_mask = UINT64_MAX;
	return resize(totals, FIRST_LIMIT) ? 0 : -ENOMEM;
}

void row_totals_finish(struct row_totals *totals)
{
	free(totals->keys);
	free(totals->slots);
	free(totals->activity.edges);
	sorter_finish(&totals->parts);
	spool_finish(&totals->activity.rows);
	buffer_finish(&totals->activity.ranks);
}

void row_totals_add_part(struct row_totals *totals, const struct row *part)
{
	uint8_t *at =
		totals->recording ? sorter_reserve(&totals->parts, row_max_bytes(part)) : NULL;

	if (at)
		sorter_commit(&totals->parts, (struct sort_key){part->series, part->id ^ SIGN_BIT},
			      row_put(at, part));
}

/* Moves the key's time to the sorter, with the whole buckets in `full`, if any. */
static void flush(struct row_totals *totals, struct key_total *key, struct bucket_fill full)
{
	uint8_t fills[2 * BUCKET_FILL_MAX_BYTES], *end = fills;

	if (totals->has_buckets && key->bucket != NO_BUCKET)
		end = bucket_fill_put(end,
				      (struct bucket_fill){key->bucket, .amount = key->bucket_ns});
	if (full.count)
		end = bucket_fill_put(end, full);
	if (key->flags || key->born_ns || key->finished_ns)
		row_totals_add_part(totals, &(struct row){
						    .series = key->series,
						    .flags = key->flags,
						    .id = key->id,
						    .total_ns = key->total_ns,
						    .start_ns = key->start_ns,
						    .born_ns = key->born_ns,
						    .finished_ns = key->finished_ns,
						    .fills = {(char *)fills, end - fills},
					    });
	key->total_ns = key->bucket_ns = key->born_ns = key->finished_ns = 0;
	key->flags = 0;
	key->bucket = NO_BUCKET;
}

/*
 * Subscripts often count up, so 16 ids in a row get slots side by side, which are in the
 * processor's cache together. After a collision the search steps over such a group.
 */
static ALWAYS_INLINE uint32_t *slot_for(const struct row_totals *totals, uint32_t series,
					uint64_t id)
{
	for (size_t at = hash_mix(id / 16 ^ (uint64_t)series << 40) + id % 16;; at += 17) {
		uint32_t *slot = &totals->slots[at & (4 * totals->limit - 1)];

		if (!*slot ||
		    (totals->keys[*slot - 1].id == id && totals->keys[*slot - 1].series == series))
			return slot;
	}
}

/* Leaves only the keys that are open, and at least a quarter of the table free. */
static NOINLINE void sweep(struct row_totals *totals)
{
	size_t kept = 0;

	for (size_t i = 0; i < totals->count; i++) {
		if (totals->keys[i].depth)
			totals->keys[kept++] = totals->keys[i];
		else
			flush(totals, &totals->keys[i], (struct bucket_fill){0});
	}
	if (kept > totals->limit / 4 * 3 && !resize(totals, 2 * totals->limit)) {
		totals->error = -ENOMEM;
		kept = 0;
	}
	memset(totals->slots, 0, 4 * totals->limit * sizeof(*totals->slots));
	for (size_t i = 0; i < kept; i++)
		*slot_for(totals, totals->keys[i].series, totals->keys[i].id) = i + 1;
	totals->count = kept;
}

struct key_total *row_totals_key(struct row_totals *totals, struct key_id id)
{
	uint32_t *slot = slot_for(totals, id.series, id.id);

	if (*slot)
		return &totals->keys[*slot - 1];
	if (unlikely(totals->count == totals->limit)) {
		sweep(totals);
		slot = slot_for(totals, id.series, id.id);
	}

	struct key_total *key = &totals->keys[totals->count++];

	*slot = totals->count;
	*key = (struct key_total){.id = id.id, .series = id.series, .bucket = NO_BUCKET};
	return key;
}

static NOINLINE void pass_edges(struct row_totals *totals, uint64_t now_ns)
{
	struct activity *activity = &totals->activity;

	while (totals->next_edge_ns <= now_ns && totals->next_edge_ns != TIME_NEVER) {
		totals->last_edge_ns = totals->next_edge_ns;
		activity->edges[totals->edge_count++] =
			row_totals_clock(totals, totals->last_edge_ns, true);
		totals->next_edge_ns = bucket_start_ns(&activity->axis, totals->edge_count);
	}
}

static uint64_t clock_at_edge(const struct activity *activity, uint32_t bucket, bool skips_gc)
{
	return skips_gc ? activity->edges[bucket] : bucket_start_ns(&activity->axis, bucket);
}

static ALWAYS_INLINE void charge(struct key_total *key, uint64_t start_ns, uint64_t ns)
{
	if (!(key->flags & ROW_EXISTS))
		key->start_ns = start_ns;
	key->flags |= ROW_EXISTS;
	key->total_ns += ns;
}

static ALWAYS_INLINE void charge_bucket(struct row_totals *totals, struct key_total *key,
					uint32_t bucket, uint64_t start_ns, uint64_t ns)
{
	if (unlikely(key->bucket != bucket && key->bucket != NO_BUCKET))
		flush(totals, key, (struct bucket_fill){0});
	charge(key, start_ns, ns);
	key->bucket = bucket;
	key->bucket_ns += ns;
}

/* For an interval that did not start in the present bucket. */
static NOINLINE void settle_across(struct row_totals *totals, struct key_total *key, uint64_t clock,
				   uint64_t weight)
{
	const struct activity *activity = &totals->activity;
	uint64_t since_ns = key->since_ns, since = key->since_clock;
	bool skips_gc = key->skips_gc;

	if (!totals->recording)
		return;
	if (since_ns < activity->axis.start_ns) {
		uint64_t start = totals->edge_count ? clock_at_edge(activity, 0, skips_gc) : clock;

		if (!totals->clips && key->series != SERIES_UNCOVERED)
			charge(key, since_ns, weight * (start - since));
		since_ns = activity->axis.start_ns;
		since = start;
	}
	if (!totals->edge_count)
		return;

	uint32_t last = totals->edge_count - 1;
	uint32_t first = min_u64(bucket_holding(&activity->axis, since_ns), last);

	if (first < last) {
		uint64_t full_from = clock_at_edge(activity, first + 1, skips_gc);
		uint64_t full_to = clock_at_edge(activity, last, skips_gc);

		charge_bucket(totals, key, first, since_ns, weight * (full_from - since));
		key->total_ns += weight * (full_to - full_from);
		flush(totals, key,
		      (struct bucket_fill){first + 1, last - first - 1, skips_gc, weight});
		since = full_to;
	}
	charge_bucket(totals, key, last, since_ns, weight * (clock - since));
}

void row_totals_step(struct row_totals *totals, struct key_total *key, uint64_t now_ns, int change)
{
	uint64_t clock = row_totals_clock(totals, now_ns, key->skips_gc);
	uint64_t weight = totals->adds_overlaps ? key->depth : 1;

	if (unlikely(now_ns >= totals->next_edge_ns))
		pass_edges(totals, now_ns);
	if (likely(key->since_ns >= totals->last_edge_ns && totals->recording))
		charge_bucket(totals, key, totals->edge_count - 1, key->since_ns,
			      weight * (clock - key->since_clock));
	else
		settle_across(totals, key, clock, weight);
	key->since_ns = now_ns;
	key->since_clock = clock;
	key->depth += change;
}

void row_totals_pause(struct row_totals *totals, uint64_t now_ns, const struct pause_view *pause)
{
	struct key_total *key = row_totals_key(totals, (struct key_id){SERIES_GC});

	pass_edges(totals, now_ns);
	if (pause->end_ns == TIME_NEVER)
		row_totals_open(totals, key, now_ns, false);
	else
		row_totals_close(totals, key, now_ns);
	totals->gc_clock_mask = pause->end_ns == TIME_NEVER ? 0 : UINT64_MAX;
	totals->gc_clock_base = pause_clock_ns(pause, now_ns) - (now_ns & totals->gc_clock_mask);
}

void row_totals_begin(struct row_totals *totals, uint64_t start_ns, uint64_t end_ns,
		      uint32_t buckets, bool clips)
{
	struct activity *activity = &totals->activity;
	uint64_t length_ns = end_ns > start_ns ? end_ns - start_ns : 1;
	size_t count = min_u64(max_u64(buckets, 1), length_ns);

	sweep(totals);
	for (size_t i = 0; i < totals->count; i++)
		flush(totals, &totals->keys[i], (struct bucket_fill){0});
	spool_finish(&activity->rows);
	free(activity->edges);
	activity->axis = (struct bucket_axis){start_ns, TIME_NEVER, length_ns / count, count};
	activity->edges = calloc(count, sizeof(*activity->edges));
	if (!activity->edges) {
		totals->error = -ENOMEM;
		return;
	}
	totals->recording = true;
	totals->clips = clips;
	totals->edge_count = 0;
	totals->next_edge_ns = start_ns;
}

int row_totals_end(struct row_totals *totals, uint64_t now_ns)
{
	for (size_t i = 0; i < totals->count; i++) {
		if (totals->keys[i].depth)
			row_totals_step(totals, &totals->keys[i], now_ns, 0);
		flush(totals, &totals->keys[i], (struct bucket_fill){0});
	}
	totals->recording = false;
	totals->last_edge_ns = totals->next_edge_ns = TIME_NEVER;
	totals->activity.axis.end_ns = max_u64(now_ns, totals->activity.axis.start_ns);

	int err =
		totals->error ? totals->error : join_parts(&totals->parts, &totals->activity.rows);

	return err ? err : activity_rank_labels(&totals->activity);
}
