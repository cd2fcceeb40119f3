/* The least times are above what a busy machine does to a healthy program by descheduling it. */
#include "snapshot/findings.h"

#include <string.h>

#include "base/macros.h"

#define CONVOY_LEAST_THREADS 3
#define SLOW_LEAST_NS (100 * NS_PER_MS) /* not counting delays that others caused */
#define LONG_NS NS_PER_S                /* whatever the cause */
#define USUAL_LEAST_COUNT 5             /* fewer spans do not show what is usual */
#define LEAK_LEAST_THREADS 100
#define LEAK_LEAST_RESIDENT (64 << 20) /* more than buffers that fill once, ours included */

struct ranking {
	size_t count;
	struct symptom worst[SYMPTOMS_OF_A_KIND + 1];
};

static bool same_text(const struct snapshot *snapshot, struct text_ref a, struct text_ref b)
{
	return !strcmp(snapshot_text(snapshot, a), snapshot_text(snapshot, b));
}

bool wait_is_in(const struct snapshot *snapshot, const struct wait_row *wait,
		const struct span_row *span)
{
	return wait->in_span && (same_text(snapshot, wait->span, span->name) ||
				 same_text(snapshot, wait->outermost, span->name));
}

/* Whether the second's instance lies inside an instance, of the same role, of the first's span. */
static bool contains(const struct snapshot *snapshot, const struct symptom *outer,
		     const struct symptom *symptom)
{
	const struct instance_row *inner = symptom->instance;
	size_t count;

	if (!inner || !outer->span)
		return false;

	const struct instance_row *rows =
		snapshot_range(snapshot, SNAPSHOT_INSTANCES, outer->span->instances, &count);

	for (const struct instance_row *row = rows; row < rows + count; row++) {
		if ((row->roles & inner->roles) && row->pid == inner->pid &&
		    row->thread == inner->thread && row->start_ns <= inner->start_ns &&
		    row->start_ns + row->duration_ns >= inner->start_ns + inner->duration_ns)
			return true;
	}
	return false;
}

/* A span and one inside it are one symptom, reported for the outer one. */
static void rank(const struct snapshot *snapshot, struct ranking *ranking, struct symptom symptom)
{
	struct symptom *worst = ranking->worst;
	size_t place = 0;

	for (size_t i = 0; i < ranking->count; i++) {
		if (contains(snapshot, &worst[i], &symptom))
			return;
	}
	for (size_t i = 0; i < ranking->count; i++) {
		if (!contains(snapshot, &symptom, &worst[i]))
			worst[place++] = worst[i];
	}
	ranking->count = min_u64(place + 1, SYMPTOMS_OF_A_KIND);
	for (; place && worst[place - 1].weight < symptom.weight; place--)
		worst[place] = worst[place - 1];
	worst[place] = symptom;
}

static void find_convoys(const struct snapshot *snapshot, struct ranking *convoys)
{
	snapshot_for_each (struct wait_row, wait, snapshot, SNAPSHOT_WAITS) {
		/* Request threads take turns at locks, and any of them can be descheduled there. */
		uint64_t least_ns = CONVOY_LEAST_NS * (wait->waker_kind == WAKER_NAMED ? 1 : 2);

		if (wait->in_span && wait->convoy_threads >= CONVOY_LEAST_THREADS &&
		    wait->convoy_ns >= least_ns)
			rank(snapshot, convoys,
			     (struct symptom){SYMPTOM_CONVOY,
					      wait->convoy_threads * wait->convoy_ns,
					      .wait = wait});
	}
}

static bool is_idling(enum wait_reason reason)
{
	return reason == WAIT_REASON_TIMER || reason == WAIT_REASON_IO;
}

/* It looks like an idle loop: it waits on a timer or a socket, and names no piece of work. */
static bool is_idle_loop(const struct snapshot *snapshot, const struct span_row *span,
			 const struct instance_row *instance)
{
	bool open = instance->roles & INSTANCE_OPEN; /* its reason is known only once it is woken */
	uint64_t count = 0;

	if (instance->messages.count || instance->blocked_ns == FIGURE_NONE ||
	    instance->blocked_ns < instance->duration_ns / 2 ||
	    !(open || is_idling(instance->wait_reason)))
		return false;
	snapshot_for_each (struct wait_row, wait, snapshot, SNAPSHOT_WAITS) {
		if (is_idling(wait->reason) && wait_is_in(snapshot, wait, span))
			count += wait->count;
	}
	return 2 * count >= span->count;
}

static bool was_in_convoy(const struct snapshot *snapshot, const struct ranking *convoys,
			  const struct instance_row *instance)
{
	for (size_t i = 0; i < convoys->count; i++) {
		const struct wait_row *wait = convoys->worst[i].wait;

		if (wait->reason == instance->wait_reason &&
		    same_text(snapshot, wait->waker, instance->waker_label) &&
		    instance->longest_wait_ns <= wait->max_ns &&
		    instance->duration_ns - instance->longest_wait_ns <
			    max_u64(instance->longest_wait_ns, SLOW_LEAST_NS))
			return true;
	}
	return false;
}

/* Without waits for a turn or for the collector, which may have held up its waker too. */
static uint64_t own_ns(const struct snapshot *snapshot, const struct instance_row *instance)
{
	uint64_t pause_ns = snapshot->gc.pause_count ? snapshot->gc.max_pause_ns : 0;

	if (instance->run_ns == FIGURE_NONE)
		return instance->duration_ns;
	return instance->run_ns + instance->blocked_ns - min_u64(instance->blocked_ns, pause_ns);
}

/* The usual length: p99, or the shortest of the slowest instances if that is less. */
static uint64_t usual_ns(const struct span_row *span, const struct instance_row *rows, size_t count)
{
	uint64_t usual = span->p99_ns;

	for (size_t i = 0; i < count; i++) {
		if (rows[i].roles & INSTANCE_SLOWEST)
			usual = min_u64(usual, rows[i].duration_ns);
	}
	return usual;
}

static void examine_span(const struct snapshot *snapshot, const struct span_row *span,
			 struct ranking *rankings)
{
	size_t count;
	const struct instance_row *rows =
		snapshot_range(snapshot, SNAPSHOT_INSTANCES, span->instances, &count);
	uint64_t usual = usual_ns(span, rows, count);
	struct symptom slow = {SYMPTOM_SLOW, .span = span};

	for (const struct instance_row *row = rows; row < rows + count; row++) {
		uint64_t ns = row->duration_ns;

		if (ns / 3 < usual || ns / 20 < span->p50_ns ||
		    (ns < LONG_NS && own_ns(snapshot, row) < SLOW_LEAST_NS) ||
		    is_idle_loop(snapshot, span, row))
			continue;
		if (row->roles & INSTANCE_OPEN) {
			if (ns >= LONG_NS && ns / 2 >= span->max_ns)
				rank(snapshot, &rankings[SYMPTOM_STUCK],
				     (struct symptom){SYMPTOM_STUCK, ns, span, row});
		} else if (!was_in_convoy(snapshot, &rankings[SYMPTOM_CONVOY], row)) {
			if (slow.instance)
				slow.alike++;
			else
				slow = (struct symptom){SYMPTOM_SLOW, ns, span, row};
		}
	}
	if (slow.instance)
		rank(snapshot, &rankings[SYMPTOM_SLOW], slow);
}

/* Of the same process; the one that has grown most, if there are several. */
static const struct trend_row *find_rising(const struct snapshot *snapshot,
					   enum snapshot_table table, enum trend_kind kind,
					   uint32_t pid)
{
	const struct trend_row *found = NULL;

	snapshot_for_each (struct trend_row, row, snapshot, table) {
		if (row->kind == kind && row->pid == pid && row->verdict == TREND_RISING &&
		    (!found || row->growth > found->growth))
			found = row;
	}
	return found;
}

static void find_leaks(const struct snapshot *snapshot, struct ranking *leaks)
{
	snapshot_for_each (struct trend_row, row, snapshot, SNAPSHOT_TRENDS) {
		if (row->verdict != TREND_RISING || !(row->growth > 0 && row->growth < 1e18))
			continue;

		struct symptom leak = {SYMPTOM_LEAK, (uint64_t)row->growth, .trend = row};

		if (row->kind == TREND_LIVE)
			leak.band = find_rising(snapshot, SNAPSHOT_BANDS, TREND_BAND, row->pid);
		if (row->kind == TREND_LIVE ||
		    (row->kind == TREND_THREADS && row->growth >= LEAK_LEAST_THREADS) ||
		    (row->kind == TREND_RESIDENT && row->growth >= LEAK_LEAST_RESIDENT &&
		     !find_rising(snapshot, SNAPSHOT_TRENDS, TREND_LIVE, row->pid)))
			rank(snapshot, leaks, leak);
	}
}

struct diagnosis diagnose(const struct snapshot *snapshot)
{
	struct ranking rankings[SYMPTOM_KINDS] = {0};
	struct diagnosis diagnosis = {0};

	find_leaks(snapshot, &rankings[SYMPTOM_LEAK]);
	find_convoys(snapshot, &rankings[SYMPTOM_CONVOY]);
	snapshot_for_each (struct span_row, span, snapshot, SNAPSHOT_SPANS) {
		if (span->count >= USUAL_LEAST_COUNT && !span->folded)
			examine_span(snapshot, span, rankings);
	}
	for (int kind = 0; kind < SYMPTOM_KINDS; kind++) {
		for (size_t i = 0; i < rankings[kind].count; i++)
			diagnosis.symptoms[diagnosis.count++] = rankings[kind].worst[i];
	}
	return diagnosis;
}
