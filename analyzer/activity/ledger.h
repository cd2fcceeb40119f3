/*
 * Turns the opens and closes of keys into an activity. Recent keys are added up in a table; what
 * leaves it goes to a sorter as a part of a row, and the parts are joined at the end.
 */
#pragma once

#include "analyzer/activity/activity.h"
#include "analyzer/activity/sorter.h"
#include "base/clock.h"

#define NO_BUCKET UINT32_MAX

struct account {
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

struct ledger {
	bool has_buckets, adds_overlaps; /* for the caller to set */
	int error;

	struct account *accounts;
	size_t count, limit;
	uint32_t *slots; /* 4 * limit of them: an account's place plus 1, or 0 */

	bool paused;
	uint64_t pause_start_ns, stopped_ns;

	bool recording, clips;
	uint32_t edge_count;                 /* how many of the activity's edges have passed */
	uint64_t last_edge_ns, next_edge_ns; /* TIME_NEVER where there is none */
	struct sorter parts;
	struct activity activity;
};

/* Returns 0 or -ENOMEM. */
int ledger_init(struct ledger *ledger);
void ledger_finish(struct ledger *ledger);

/*
 * Starts an activity at a time that has not passed. With `clips` false, what comes before that
 * still counts in the totals. `end_ns` only sets the size of the buckets.
 */
void ledger_begin(struct ledger *ledger, uint64_t start_ns, uint64_t end_ns, uint32_t buckets,
		  bool clips);

/* Completes `activity`, up to now. What is open stays so. Returns 0 or a negative errno. */
int ledger_end(struct ledger *ledger, uint64_t now_ns);

/* These take times that never fall. Settling charges an open account with its time up to now. */
void ledger_settle(struct ledger *ledger, struct account *account, uint64_t now_ns);
void ledger_pause(struct ledger *ledger, uint64_t now_ns, bool paused);

/* For any time since the last pause began or ended. */
static ALWAYS_INLINE uint64_t ledger_clock(const struct ledger *ledger, uint64_t time_ns,
					   bool skips_gc)
{
	return skips_gc ? (ledger->paused ? ledger->pause_start_ns : time_ns) - ledger->stopped_ns
			: time_ns;
}

static ALWAYS_INLINE void ledger_open(struct ledger *ledger, struct account *account,
				      uint64_t now_ns, bool skips_gc)
{
	if (likely(!account->depth)) {
		account->skips_gc = skips_gc;
		account->since_ns = now_ns;
		account->since_clock = ledger_clock(ledger, now_ns, skips_gc);
	} else if (unlikely(ledger->adds_overlaps)) {
		ledger_settle(ledger, account, now_ns);
	}
	account->depth++;
}

static ALWAYS_INLINE void ledger_close(struct ledger *ledger, struct account *account,
				       uint64_t now_ns)
{
	if (likely(account->depth == 1 && now_ns < ledger->next_edge_ns &&
		   account->bucket + 1 == ledger->edge_count &&
		   account->since_ns >= ledger->last_edge_ns && account->flags & ROW_EXISTS &&
		   ledger->recording)) {
		/* All of it lies in the bucket that the account is filling. */
		uint64_t ns =
			ledger_clock(ledger, now_ns, account->skips_gc) - account->since_clock;

		account->total_ns += ns;
		account->bucket_ns += ns;
	} else if (account->depth == 1 || (account->depth && ledger->adds_overlaps)) {
		ledger_settle(ledger, account, now_ns);
	}
	account->depth -= account->depth != 0;
}

/* Adds a part of a row to the activity, if there is one under way. */
void ledger_add_part(struct ledger *ledger, const struct row *part);

struct account *ledger_add_account(struct ledger *ledger, uint32_t *slot, uint32_t series,
				   uint64_t id);

static ALWAYS_INLINE uint32_t *ledger_probe(const struct ledger *ledger, uint32_t series,
					    uint64_t id)
{
	for (size_t at = hash_mix(id ^ (uint64_t)series << 40);; at++) {
		uint32_t *slot = &ledger->slots[at & (4 * ledger->limit - 1)];

		if (!*slot || (ledger->accounts[*slot - 1].id == id &&
			       ledger->accounts[*slot - 1].series == series))
			return slot;
	}
}

/* The account lasts until the next is asked for. */
static ALWAYS_INLINE struct account *ledger_account(struct ledger *ledger, uint32_t series,
						    uint64_t id)
{
	uint32_t *slot = ledger_probe(ledger, series, id);

	return *slot ? &ledger->accounts[*slot - 1] : ledger_add_account(ledger, slot, series, id);
}

/* The same, quicker if `hint` is where this account was last found. */
static ALWAYS_INLINE struct account *ledger_account_near(struct ledger *ledger, uint32_t series,
							 uint64_t id, uint32_t *hint)
{
	struct account *account = &ledger->accounts[*hint];

	if (likely(*hint < ledger->count && account->id == id && account->series == series))
		return account;
	account = ledger_account(ledger, series, id);
	*hint = account - ledger->accounts;
	return account;
}
