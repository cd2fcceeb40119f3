/* The least times are above what a busy machine does to a healthy program by descheduling it. */
#include "snapshot/findings/rules.h"

#define CONVOY_LEAST_THREADS 3
#define LONG_FACTOR 10      /* so many times SLOW is blamed whatever the cause */
#define USUAL_LEAST_COUNT 5 /* fewer spans do not show what is usual */

bool wait_is_in(const struct snapshot *snapshot, const struct wait_row *wait,
		const struct span_row *span)
{
	return wait->in_span && (same_text(snapshot, wait->span, span->name) ||
				 same_text(snapshot, wait->outermost, span->name));
}

void find_convoys(const struct snapshot *snapshot, struct ranking *rankings)
{
	snapshot_for_each (struct wait_row, wait, snapshot, SNAPSHOT_WAITS) {
		/* Request threads take turns at locks, and any of them can be descheduled there. */
		uint64_t least_ns = snapshot->slow_ns / (wait->waker_kind == WAKER_NAMED ? 2 : 1);

		if (wait->reason == WAIT_REASON_BLACK_HOLE &&
		    is_contended(snapshot, rankings, wait->span))
			continue;
		if (wait->in_span && wait->convoy_threads >= CONVOY_LEAST_THREADS &&
		    wait->convoy_ns >= least_ns)
			symptom_offer(snapshot, rankings,
				      (struct symptom){SYMPTOM_CONVOY,
						       wait->convoy_threads * wait->convoy_ns,
						       .wait = wait});
	}
}

static bool is_idling(enum wait_reason reason)
{
	return reason == WAIT_REASON_TIMER || reason == WAIT_REASON_IO ||
	       system_call_may_idle(reason);
}

/* Redis's commands that wait for data. */
static bool is_blocking_command(const struct snapshot *snapshot, const struct span_row *span)
{
	static const char *const starts[] = {"BL", "BRPOP", "BZ", "XREAD", "WAIT"};

	for (size_t i = 0; i < ARRAY_SIZE(starts); i++) {
		if (!strncmp(snapshot_text(snapshot, span->name), starts[i], strlen(starts[i])))
			return !strncmp(snapshot_text(snapshot, span->category), "redis",
					strlen("redis"));
	}
	return false;
}

/* It looks like an idle loop: it waits on a timer or a socket, and names no piece of work. */
static bool is_idle_loop(const struct snapshot *snapshot, const struct span_row *span,
			 const struct instance_row *instance)
{
	/* Unless it is a system call, an open span's reason is known only once it is woken. */
	bool open = (instance->roles & INSTANCE_OPEN) && instance->wait_reason < WAIT_REASON_CALL;
	uint64_t count = 0;

	if (instance->request.flags)
		return is_blocking_command(snapshot, span);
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
			    max_u64(instance->longest_wait_ns, snapshot->slow_ns))
			return true;
	}
	return false;
}

/* Without waits for a turn or for the collector, which may have held up its waker too. */
static uint64_t own_ns(const struct instance_row *instance)
{
	uint64_t pause_ns = max_u64(instance->blocked_in_gc_ns, instance->stalled_ns);

	if (instance->run_ns == FIGURE_NONE)
		return instance->duration_ns;

	const uint64_t waited_ns = instance->blocked_ns + instance->foreign_ns;

	if (instance->cause.activity == ACTIVITY_RUNNABLE ||
	    instance->cause.activity == ACTIVITY_GC)
		pause_ns = max_u64(pause_ns, instance->cause.ns);
	return instance->run_ns + instance->unknown_ns + waited_ns - min_u64(waited_ns, pause_ns);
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

static bool is_served(const struct snapshot *snapshot, const struct span_row *span)
{
	size_t count;
	const struct instance_row *row =
		snapshot_range(snapshot, SNAPSHOT_INSTANCES, span->instances, &count);

	return count && row->request.flags && !(row->request.flags & REQUEST_MADE);
}

/* The least median that a quarter of all served requests have, or 0 if there are too few. */
static uint64_t quick_request_ns(const struct snapshot *snapshot)
{
	uint64_t counts[64] = {0}, total = 0, seen = 0;

	snapshot_for_each (struct span_row, span, snapshot, SNAPSHOT_SPANS) {
		if (is_served(snapshot, span) && span->p50_ns != FIGURE_NONE) {
			counts[63 - __builtin_clzll(span->p50_ns | 1)] += span->count;
			total += span->count;
		}
	}
	for (size_t bits = 0; total >= USUAL_LEAST_COUNT && bits < ARRAY_SIZE(counts); bits++) {
		if ((seen += counts[bits]) > total / 4)
			return UINT64_C(1) << bits;
	}
	return 0;
}

/* An open request may be a long poll or a stream, unless it has mostly been running. */
static bool may_be_long_poll(const struct instance_row *row)
{
	return (row->roles & INSTANCE_OPEN) &&
	       (row->run_ns == FIGURE_NONE || row->run_ns < row->duration_ns / 2);
}

/* A served request is also slow if it is so beside the service's quick ones. */
static void examine_span(const struct snapshot *snapshot, const struct span_row *span,
			 uint64_t quick_ns, struct ranking *rankings)
{
	size_t count;
	const struct instance_row *rows =
		snapshot_range(snapshot, SNAPSHOT_INSTANCES, span->instances, &count);
	uint64_t usual = usual_ns(span, rows, count);
	struct symptom slow = {SYMPTOM_SLOW, .span = span};

	for (const struct instance_row *row = rows; row < rows + count; row++) {
		/* A stall has a finding of its own, and those whom it held up are not to blame. */
		const uint64_t ns = row->duration_ns - min_u64(row->stalled_ns, row->duration_ns);
		const bool is_long = ns / LONG_FACTOR >= snapshot->slow_ns;
		const bool stands_out = (span->count >= USUAL_LEAST_COUNT && ns / 3 >= usual &&
					 ns / 20 >= span->p50_ns) ||
					(is_served(snapshot, span) && !may_be_long_poll(row) &&
					 ns / 20 >= quick_ns);

		if (!stands_out || (!is_long && own_ns(row) < snapshot->slow_ns) ||
		    is_idle_loop(snapshot, span, row))
			continue;
		if (is_deadlocked(snapshot, row) ||
		    was_held_by_thunk(snapshot, rankings, span, row))
			continue;
		if (row->roles & INSTANCE_OPEN) {
			if (is_long && (!span->count || ns / 2 >= span->max_ns))
				symptom_offer(snapshot, rankings,
					      (struct symptom){SYMPTOM_STUCK, ns, span, row});
		} else if (!was_in_convoy(snapshot, &rankings[SYMPTOM_CONVOY], row)) {
			if (slow.instance)
				slow.alike++;
			else
				slow = (struct symptom){SYMPTOM_SLOW, ns, span, row};
		}
	}
	if (slow.instance)
		symptom_offer(snapshot, rankings, slow);
}

void find_slow_spans(const struct snapshot *snapshot, struct ranking *rankings)
{
	const uint64_t quick_ns = quick_request_ns(snapshot);

	snapshot_for_each (struct span_row, span, snapshot, SNAPSHOT_SPANS) {
		if (!span->folded)
			examine_span(snapshot, span, quick_ns, rankings);
	}
}
