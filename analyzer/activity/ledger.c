#include "analyzer/activity/ledger.h"

#include <errno.h>
#include <stdlib.h>

#include "analyzer/activity/join.h"

#define FIRST_LIMIT 8192
#define SIGN_BIT (UINT64_C(1) << 63)

static bool resize(struct ledger *ledger, size_t limit)
{
	struct account *accounts = reallocarray(ledger->accounts, limit, sizeof(*accounts));
	uint32_t *slots = accounts ? calloc(4 * limit, sizeof(*slots)) : NULL;

	if (accounts)
		ledger->accounts = accounts;
	if (!slots)
		return false;
	free(ledger->slots);
	ledger->slots = slots;
	ledger->limit = limit;
	return true;
}

int ledger_init(struct ledger *ledger)
{
	ledger->last_edge_ns = ledger->next_edge_ns = TIME_NEVER;
	return resize(ledger, FIRST_LIMIT) ? 0 : -ENOMEM;
}

void ledger_finish(struct ledger *ledger)
{
	free(ledger->accounts);
	free(ledger->slots);
	free(ledger->activity.edges);
	sorter_finish(&ledger->parts);
	spool_finish(&ledger->activity.rows);
	buffer_finish(&ledger->activity.ranks);
}

void ledger_add_part(struct ledger *ledger, const struct row *part)
{
	uint8_t *at =
		ledger->recording ? sorter_reserve(&ledger->parts, row_max_bytes(part)) : NULL;

	if (at)
		sorter_commit(&ledger->parts, (struct sort_key){part->series, part->id ^ SIGN_BIT},
			      row_put(at, part));
}

/* Moves what the account holds to the sorter, along with some full buckets if `full` has any. */
static void flush(struct ledger *ledger, struct account *account, struct stretch full)
{
	uint8_t stretches[2 * STRETCH_MAX_BYTES], *end = stretches;

	if (ledger->has_buckets && account->bucket != NO_BUCKET)
		end = stretch_put(end,
				  (struct stretch){account->bucket, .amount = account->bucket_ns});
	if (full.count)
		end = stretch_put(end, full);
	if (account->flags || account->born_ns || account->finished_ns)
		ledger_add_part(ledger, &(struct row){
						.series = account->series,
						.flags = account->flags,
						.id = account->id,
						.total_ns = account->total_ns,
						.start_ns = account->start_ns,
						.born_ns = account->born_ns,
						.finished_ns = account->finished_ns,
						.stretches = {(char *)stretches, end - stretches},
					});
	account->total_ns = account->bucket_ns = account->born_ns = account->finished_ns = 0;
	account->flags = 0;
	account->bucket = NO_BUCKET;
}

/* Leaves only the accounts that are open, and at least a quarter of the table free. */
static NOINLINE void sweep(struct ledger *ledger)
{
	size_t kept = 0;

	for (size_t i = 0; i < ledger->count; i++) {
		if (ledger->accounts[i].depth)
			ledger->accounts[kept++] = ledger->accounts[i];
		else
			flush(ledger, &ledger->accounts[i], (struct stretch){0});
	}
	if (kept > ledger->limit / 4 * 3 && !resize(ledger, 2 * ledger->limit)) {
		ledger->error = -ENOMEM;
		kept = 0;
	}
	memset(ledger->slots, 0, 4 * ledger->limit * sizeof(*ledger->slots));
	for (size_t i = 0; i < kept; i++)
		*ledger_probe(ledger, ledger->accounts[i].series, ledger->accounts[i].id) = i + 1;
	ledger->count = kept;
}

struct account *ledger_add_account(struct ledger *ledger, uint32_t *slot, uint32_t series,
				   uint64_t id)
{
	if (unlikely(ledger->count == ledger->limit)) {
		sweep(ledger);
		slot = ledger_probe(ledger, series, id);
	}

	struct account *account = &ledger->accounts[ledger->count++];

	*slot = ledger->count;
	*account = (struct account){.id = id, .series = series, .bucket = NO_BUCKET};
	return account;
}

static NOINLINE void pass_edges(struct ledger *ledger, uint64_t now_ns)
{
	struct activity *activity = &ledger->activity;

	while (ledger->next_edge_ns <= now_ns && ledger->next_edge_ns != TIME_NEVER) {
		ledger->last_edge_ns = ledger->next_edge_ns;
		activity->edges[ledger->edge_count++] =
			ledger_clock(ledger, ledger->last_edge_ns, true);
		ledger->next_edge_ns = ledger->edge_count < activity->bucket_count
					       ? ledger->last_edge_ns + activity->bucket_ns
					       : TIME_NEVER;
	}
}

static uint64_t clock_at_edge(const struct activity *activity, uint32_t bucket, bool skips_gc)
{
	return skips_gc ? activity->edges[bucket]
			: activity->start_ns + bucket * activity->bucket_ns;
}

static ALWAYS_INLINE void charge(struct account *account, uint64_t start_ns, uint64_t ns)
{
	if (!(account->flags & ROW_EXISTS))
		account->start_ns = start_ns;
	account->flags |= ROW_EXISTS;
	account->total_ns += ns;
}

static ALWAYS_INLINE void charge_bucket(struct ledger *ledger, struct account *account,
					uint32_t bucket, uint64_t start_ns, uint64_t ns)
{
	if (unlikely(account->bucket != bucket && account->bucket != NO_BUCKET))
		flush(ledger, account, (struct stretch){0});
	charge(account, start_ns, ns);
	account->bucket = bucket;
	account->bucket_ns += ns;
}

/* For an interval that did not start in the present bucket. */
static NOINLINE void settle_across(struct ledger *ledger, struct account *account, uint64_t clock,
				   uint64_t weight)
{
	const struct activity *activity = &ledger->activity;
	uint64_t since_ns = account->since_ns, since = account->since_clock;
	bool skips_gc = account->skips_gc;

	if (!ledger->recording)
		return;
	if (since_ns < activity->start_ns) {
		uint64_t start = ledger->edge_count ? clock_at_edge(activity, 0, skips_gc) : clock;

		if (!ledger->clips && account->series != SERIES_UNCOVERED)
			charge(account, since_ns, weight * (start - since));
		since_ns = activity->start_ns;
		since = start;
	}
	if (!ledger->edge_count)
		return;

	uint32_t last = ledger->edge_count - 1;
	uint32_t first = min_u64((since_ns - activity->start_ns) / activity->bucket_ns, last);

	if (first < last) {
		uint64_t full_from = clock_at_edge(activity, first + 1, skips_gc);
		uint64_t full_to = clock_at_edge(activity, last, skips_gc);

		charge_bucket(ledger, account, first, since_ns, weight * (full_from - since));
		account->total_ns += weight * (full_to - full_from);
		flush(ledger, account,
		      (struct stretch){first + 1, last - first - 1, skips_gc, weight});
		since = full_to;
	}
	charge_bucket(ledger, account, last, since_ns, weight * (clock - since));
}

void ledger_settle(struct ledger *ledger, struct account *account, uint64_t now_ns)
{
	uint64_t clock = ledger_clock(ledger, now_ns, account->skips_gc);
	uint64_t weight = ledger->adds_overlaps ? account->depth : 1;

	if (unlikely(now_ns >= ledger->next_edge_ns))
		pass_edges(ledger, now_ns);
	if (likely(account->since_ns >= ledger->last_edge_ns && ledger->recording))
		charge_bucket(ledger, account, ledger->edge_count - 1, account->since_ns,
			      weight * (clock - account->since_clock));
	else
		settle_across(ledger, account, clock, weight);
	account->since_ns = now_ns;
	account->since_clock = clock;
}

void ledger_pause(struct ledger *ledger, uint64_t now_ns, bool paused)
{
	struct account *account = ledger_account(ledger, SERIES_GC, 0);

	pass_edges(ledger, now_ns);
	if (paused) {
		ledger_open(ledger, account, now_ns, false);
		ledger->pause_start_ns = now_ns;
	} else {
		ledger_close(ledger, account, now_ns);
		ledger->stopped_ns += now_ns - ledger->pause_start_ns;
	}
	ledger->paused = paused;
}

void ledger_begin(struct ledger *ledger, uint64_t start_ns, uint64_t end_ns, uint32_t buckets,
		  bool clips)
{
	struct activity *activity = &ledger->activity;
	uint64_t length_ns = end_ns > start_ns ? end_ns - start_ns : 1;

	sweep(ledger);
	for (size_t i = 0; i < ledger->count; i++)
		flush(ledger, &ledger->accounts[i], (struct stretch){0});
	spool_finish(&activity->rows);
	free(activity->edges);
	activity->start_ns = start_ns;
	activity->bucket_count = min_u64(max_u64(buckets, 1), length_ns);
	activity->bucket_ns = length_ns / activity->bucket_count;
	activity->edges = calloc(activity->bucket_count, sizeof(*activity->edges));
	if (!activity->edges) {
		ledger->error = -ENOMEM;
		return;
	}
	ledger->recording = true;
	ledger->clips = clips;
	ledger->edge_count = 0;
	ledger->next_edge_ns = start_ns;
}

int ledger_end(struct ledger *ledger, uint64_t now_ns)
{
	for (size_t i = 0; i < ledger->count; i++) {
		if (ledger->accounts[i].depth)
			ledger_settle(ledger, &ledger->accounts[i], now_ns);
		flush(ledger, &ledger->accounts[i], (struct stretch){0});
	}
	ledger->recording = false;
	ledger->last_edge_ns = ledger->next_edge_ns = TIME_NEVER;
	ledger->activity.end_ns = max_u64(now_ns, ledger->activity.start_ns);

	int err =
		ledger->error ? ledger->error : join_parts(&ledger->parts, &ledger->activity.rows);

	return err ? err : activity_rank_labels(&ledger->activity);
}
