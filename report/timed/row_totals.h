/*
 * Turns the opens and closes of keys into an activity. Recent keys are added up in a table; what
 * leaves it goes to a sorter as a part of a row, and the parts are joined at the end.
 */
#pragma once

#include "base/clock.h"
#include "base/sorter.h"
#include "report/timed/activity.h"

#define NO_BUCKET UINT32_MAX

struct key_total {
	uint64_t id;
	uint32_t series, depth;
	uint64_t since_ns, since_clock; /* while it is open */
	uint64_t total_ns, start_ns;
	uint64_t bucket_ns; /* its time in `bucket` */
	uint64_t born_ns, finished_ns;
	uint32_t bucket;
	uint8_t flags;
	bool skips_gc;
};

struct row_totals {
	bool has_buckets, adds_overlaps; /* for the caller to set */
	int error;

	struct key_total *keys;
	size_t count, limit;
	uint32_t *slots; /* 4 * limit of them: a key's place plus 1, or 0 */

	struct pause_view pause; /* the latest; zeroed before the first */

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

/* These take times that never fall. Settling charges an open key with its time up to now. */
void row_totals_settle(struct row_totals *totals, struct key_total *key, uint64_t now_ns);
void row_totals_pause(struct row_totals *totals, uint64_t now_ns, const struct pause_view *pause);

/* For any time since the last pause began or ended. */
static ALWAYS_INLINE uint64_t row_totals_clock(const struct row_totals *totals, uint64_t time_ns,
					       bool skips_gc)
{
	return skips_gc ? pause_clock_ns(&totals->pause, time_ns) : time_ns;
}

static ALWAYS_INLINE void row_totals_open(struct row_totals *totals, struct key_total *key,
					  uint64_t now_ns, bool skips_gc)
{
	if (likely(!key->depth)) {
		key->skips_gc = skips_gc;
		key->since_ns = now_ns;
		key->since_clock = row_totals_clock(totals, now_ns, skips_gc);
	} else if (unlikely(totals->adds_overlaps)) {
		row_totals_settle(totals, key, now_ns);
	}
	key->depth++;
}

static ALWAYS_INLINE void row_totals_close(struct row_totals *totals, struct key_total *key,
					   uint64_t now_ns)
{
	if (likely(key->depth == 1 && now_ns < totals->next_edge_ns &&
		   key->bucket + 1 == totals->edge_count && key->since_ns >= totals->last_edge_ns &&
		   key->flags & ROW_EXISTS && totals->recording)) {
		/* All of it lies in the bucket that the key is filling. */
		uint64_t ns = row_totals_clock(totals, now_ns, key->skips_gc) - key->since_clock;

		key->total_ns += ns;
		key->bucket_ns += ns;
	} else if (key->depth == 1 || (key->depth && totals->adds_overlaps)) {
		row_totals_settle(totals, key, now_ns);
	}
	key->depth -= key->depth != 0;
}

/* Adds a part of a row to the activity, if there is one under way. */
void row_totals_add_part(struct row_totals *totals, const struct row *part);

struct key_total *row_totals_add_key(struct row_totals *totals, uint32_t *slot, uint32_t series,
				     uint64_t id);

/*
 * Subscripts often count up, so 16 ids in a row get slots side by side, which are in the
 * processor's cache together. After a collision the search steps over such a group.
 */
static ALWAYS_INLINE uint32_t *row_totals_slot_for(const struct row_totals *totals, uint32_t series,
						   uint64_t id)
{
	for (size_t at = hash_mix(id / 16 ^ (uint64_t)series << 40) + id % 16;; at += 17) {
		uint32_t *slot = &totals->slots[at & (4 * totals->limit - 1)];

		if (!*slot ||
		    (totals->keys[*slot - 1].id == id && totals->keys[*slot - 1].series == series))
			return slot;
	}
}

/* The result is valid until the next call. */
static ALWAYS_INLINE struct key_total *row_totals_key(struct row_totals *totals, uint32_t series,
						      uint64_t id)
{
	uint32_t *slot = row_totals_slot_for(totals, series, id);

	return *slot ? &totals->keys[*slot - 1] : row_totals_add_key(totals, slot, series, id);
}

/* The same, quicker if `hint` is where this key was last found. */
static ALWAYS_INLINE struct key_total *
row_totals_key_near(struct row_totals *totals, uint32_t series, uint64_t id, uint32_t *hint)
{
	struct key_total *key = &totals->keys[*hint];

	if (likely(*hint < totals->count && key->id == id && key->series == series))
		return key;
	key = row_totals_key(totals, series, id);
	*hint = key - totals->keys;
	return key;
}
