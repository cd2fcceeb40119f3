#include "collector/rings/stretches.h"

#include "base/clock.h"
#include "base/macros.h"

#define TICK_MAX_NS (10 * NS_PER_MS)

/* A thread is on a CPU if it has got one more often than it has left one. */
static bool is_on_cpu(struct thread_reading *reading, const struct task_counts *counts,
		      bool surely_is)
{
	const uint64_t departures = counts->blocks + counts->preemptions;

	if (task_is_blocked(counts) || surely_is ||
	    counts->turns + reading->missed_turns < departures)
		reading->missed_turns = sub_or_zero(departures + surely_is, counts->turns);
	return !task_is_blocked(counts) && counts->turns + reading->missed_turns > departures;
}

/* Leaves out the time at each end for which a thread that was awake so long was surely blocked. */
static void narrow(struct stretch *stretch, bool was_blocked, bool is_blocked, bool woke_once,
		   struct heard heard)
{
	const uint64_t awake_ns = stretch->run_ns + stretch->runnable_ns;
	uint64_t from_ns = stretch->from_ns, until_ns = stretch->until_ns;

	if (woke_once && was_blocked && !is_blocked) {
		from_ns = sub_or_zero(until_ns, awake_ns);
	} else if (woke_once && is_blocked && !was_blocked) {
		until_ns = from_ns + awake_ns;
	} else if (heard.first_ns && was_blocked) {
		from_ns = sub_or_zero(woke_once ? heard.last_ns : heard.first_ns, awake_ns);
		until_ns = woke_once ? heard.first_ns + awake_ns : until_ns;
	}
	if (heard.first_ns) {
		from_ns = min_u64(from_ns, sub_or_zero(heard.first_ns, 1 + stretch->runnable_ns));
		until_ns = max_u64(until_ns, heard.last_ns + 1);
	}
	stretch->from_ns = max_u64(stretch->from_ns, from_ns);
	stretch->until_ns = max_u64(stretch->from_ns, min_u64(stretch->until_ns, until_ns));
}

void stretches_between(struct thread_reading *reading, struct task_counts counts, uint64_t now_ns,
		       struct heard heard, struct stretch out[2])
{
	const struct task_counts before = reading->counts;
	const bool was_blocked = task_is_blocked(&before), is_blocked = task_is_blocked(&counts);
	const bool woke_once = counts.blocks - before.blocks <= is_blocked;
	const bool was_preempted = counts.preemptions != before.preemptions;
	struct stretch all = {reading->time_ns, now_ns, sub_or_zero(counts.run_ns, before.run_ns),
			      sub_or_zero(counts.runnable_ns, before.runnable_ns)};
	const bool has_run = all.run_ns || counts.turns != before.turns;
	const bool on_cpu =
		is_on_cpu(reading, &counts, !is_blocked && woke_once && !was_preempted && has_run);

	narrow(&all, was_blocked, is_blocked, woke_once, heard);

	const uint64_t length_ns = all.until_ns - all.from_ns;

	all.run_ns = min_u64(all.run_ns, length_ns);
	all.runnable_ns = min_u64(all.runnable_ns, length_ns - all.run_ns);

	/* The counts leave out the time that it was blocked, and its present turn or wait. */
	const uint64_t rest_ns = length_ns - all.run_ns - all.runnable_ns;

	if (!woke_once || (was_blocked && is_blocked))
		all.blocked_ns = rest_ns;
	else if (on_cpu)
		all.run_ns += rest_ns;
	else if (!is_blocked)
		all.runnable_ns += rest_ns;

	/* What the kernel has yet to count must not be counted again when it does. */
	if (on_cpu)
		counts.run_ns = min_u64(max_u64(counts.run_ns, before.run_ns + all.run_ns),
					counts.run_ns + TICK_MAX_NS);
	else if (!is_blocked)
		counts.runnable_ns =
			max_u64(counts.runnable_ns, before.runnable_ns + all.runnable_ns);
	reading->counts = counts;
	reading->time_ns = now_ns;

	/* With no preemption, its one wait for a CPU came first. */
	const uint64_t first_ns =
		woke_once && !was_preempted && !all.blocked_ns ? all.runnable_ns : 0;

	out[0] = (struct stretch){all.from_ns, all.from_ns + first_ns, .runnable_ns = first_ns};
	all.from_ns += first_ns;
	all.runnable_ns -= first_ns;
	out[1] = all;
}
