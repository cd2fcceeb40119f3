#include "analyzer/threads/broken_deadlock.h"

#include "analyzer/history/intervals.h"
#include "analyzer/threads/deadlock_search.h"
#include "analyzer/threads/deadlocks.h"

static bool is_tied_in(const struct deadlock *deadlock, const struct traced_thread *thread)
{
	buffer_for_each (const struct deadlock_member, member, &deadlock->members) {
		if (member->role < HELD_BEHIND && member->hold.waiter.id == thread->id)
			return member->hold.end_ns - member->hold.wait_ns ==
			       thread->waiting_since_ns;
	}
	return false;
}

/*
 * At the exit all threads are killed, one after another, and a server may kill idle ones all day.
 * So one search serves for a while.
 */
void deadlocks_on_kill(struct analyzer *analyzer, const struct traced_thread *thread)
{
	const uint64_t wait_ns = analyzer->now_ns - thread->waiting_since_ns;
	struct deadlock *searched = &analyzer->searched_deadlock;

	if (wait_ns / STUCK_FACTOR < analyzer->opts.slow_ns)
		return;

	const enum wait_reason reason = wait_reason_of(thread->stop_status);

	/* Without -threaded, sleeps and waits for I/O end with no wake-up too. */
	if (thread->early_wakeup_ns || reason == WAIT_REASON_TIMER || reason == WAIT_REASON_IO ||
	    (!thread->top && reason != WAIT_REASON_BLACK_HOLE))
		return;
	if (analyzer->now_ns - searched->found_ns >= wait_ns / 4) {
		intervals_cut(analyzer);
		deadlock_finish(analyzer, searched);
		*searched = deadlock_now(analyzer);
	}
	if (!is_tied_in(searched, thread))
		return;
	deadlock_finish(analyzer, &analyzer->broken_deadlock);
	analyzer->broken_deadlock = *searched;
	analyzer->broken_deadlock.broken_ns = analyzer->now_ns;
	*searched = (struct deadlock){.found_ns = searched->found_ns};
}
