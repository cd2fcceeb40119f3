/*
 * Turns the opens and closes of keys into an activity. Recent keys are added up in a table; what
 * leaves it goes to a sorter as a part of a row, and the parts are joined at the end.
 */
#pragma once

#include "base/clock.h"
#include "base/sorter.h"
#include "report/timed/activity.h"

#define NO_BUCKET UINT32_MAX

struct key_id {
	uint32_t series;
	uint64_t id;
};

struct key_total {
	uint64_t id;
	uint32_t series, depth;
	uint64_t since_ns, since_clock; /* while it is open */
	uint64_t total_ns;
	uint64_t bucket_ns; /* its time in `bucket` */
	uint32_t bucket;
	uint8_t flags;
	bool skips_gc;
	uint64_t start_ns, born_ns, finished_ns;
};

struct row_totals {
	bool has_buckets, adds_overlaps; /* for the caller to set */
	int error;

	struct key_total *keys;
	size_t count, limit;
	uint32_t *slots; /* 4 * limit of them: a key's place plus 1, or 0 */

	uint64_t gc_clock_base, gc_clock_mask; /* see row_totals_clock() */

	bool recording, clips;
	uint32_t edge_count;                 /* how many of the activity's edges have passed */
	uint64_t last_edge_ns, next_edge_ns; /* TIME_NEVER where there is none */
	struct sorter parts;
	struct activity activity;
};

/* Returns 0 or -ENOMEM. */
int row_totals_init(struct row_totals *totals);
void row_totals_finish(struct row_totals *totals);

/*
 * Starts an activity at a time that has not passed. With `clips` false, what comes before that
 * still counts in the totals. `end_ns` only sets the size of the buckets.
 */
void row_totals_begin(struct row_totals *totals, uint64_t start_ns, uint64_t end_ns,
		      uint32_t buckets, bool clips);

/* Completes `activity`, up to now. What is open stays so. Returns 0 or a negative errno. */
int row_totals_end(struct row_totals *totals, uint64_t now_ns);

/* This and the functions below take times that never fall. */
void row_totals_pause(struct row_totals *totals, uint64_t now_ns, const struct pause_view *pause);

/* For any time since the last pause began or ended. */
static ALWAYS_INLINE uint64_t row_totals_clock(const struct row_totals *totals, uint64_t time_ns,
					       bool skips_gc)
{
	return skips_gc ? totals->gc_clock_base + (time_ns & totals->gc_clock_mask) : time_ns;
}

/* Charges an open key with its time up to now, and then changes its depth. */
void row_totals_step(struct row_totals *totals, struct key_total *key, uint64_t now_ns, int change);

/* The processor cannot predict whether other spans of the key are open, so no branch asks that. */
static ALWAYS_INLINE void row_totals_open(struct row_totals *totals, struct key_total *key,
					  uint64_t now_ns, bool skips_gc)
{
	if (unlikely(totals->adds_overlaps) && key->depth) {
		row_totals_step(totals, key, now_ns, 1);
		return;
	}

	const uint64_t is_first = -(uint64_t)!key->depth++;

	key->skips_gc ^= (key->skips_gc ^ skips_gc) & is_first;
	key->since_ns += (now_ns - key->since_ns) & is_first;
	key->since_clock +=
		(row_totals_clock(totals, now_ns, skips_gc) - key->since_clock) & is_first;
}

static ALWAYS_INLINE void row_totals_close(struct row_totals *totals, struct key_total *key,
					   uint64_t now_ns)
{
	if (likely(key->depth && !totals->adds_overlaps && now_ns < totals->next_edge_ns &&
		   key->bucket + 1 == totals->edge_count &&
		   key->since_ns >= totals->last_edge_ns)) {
		/* All of it lies in the bucket that the key is filling. */
		const uint64_t is_last = -(uint64_t) !--key->depth;
		const uint64_t ns =
			(row_totals_clock(totals, now_ns, key->skips_gc) - key->since_clock) &
			is_last;

		key->total_ns += ns;
		key->bucket_ns += ns;
	} else if (key->depth == 1 || (key->depth && totals->adds_overlaps)) {
		row_totals_step(totals, key, now_ns, -1);
	} else {
		key->depth -= key->depth != 0;
	}
}

/* Adds a part of a row to the activity, if there is one under way. */
void row_totals_add_part(struct row_totals *totals, const struct row *part);

/* Finds or adds a key. The result is valid until the next call. */
struct key_total *row_totals_key(struct row_totals *totals, struct key_id id);

/* Whether the key is at this place in `keys`. */
static ALWAYS_INLINE bool row_totals_has_at(const struct row_totals *totals, struct key_id id,
					    uint32_t place)
{
	return place < totals->count && totals->keys[place].id == id.id &&
	       totals->keys[place].series == id.series;
}

/* row_totals_key(), which also notes the key's place. */
static inline struct key_total *row_totals_key_noted(struct row_totals *totals, struct key_id id,
						     uint32_t *place)
{
	struct key_total *key = row_totals_key(totals, id);

	*place = key - totals->keys;
	return key;
}
