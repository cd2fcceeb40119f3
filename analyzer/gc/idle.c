#include "analyzer/gc/idle.h"

#include "analyzer/threads/waits.h"

/* The runtime waits 300 ms, unless -I says otherwise. */
#define QUIET_NS (100 * NS_PER_MS)

static bool is_just_before(uint64_t time_ns, uint64_t start_ns)
{
	return time_ns <= start_ns && start_ns - time_ns < QUIET_NS;
}

/*
 * No event names a collection's cause. A full nursery, performGC and the exit each stop one of the
 * program's threads just before. For an idle collection, only the runtime's timer manager runs.
 */
static bool follows_quiet(const struct analyzer *analyzer, uint64_t start_ns)
{
	const struct traced_thread *thread;
	bool has_manager = false;

	for (size_t at = 0; (thread = map_next(&analyzer->threads.by_key, &at));) {
		if (thread->native)
			continue;
		if (thread->name && thread->name->serves != WAIT_REASON_MVAR)
			has_manager = true;
		else if (is_just_before(thread->changed_ns, start_ns))
			return false;
	}
	return has_manager && !is_just_before(analyzer->threads.finished_ns, start_ns);
}

void gc_count_if_idle(struct analyzer *analyzer, const struct cap *leader)
{
	if (leader->generation + 1 != (int)analyzer->setup.generations ||
	    !(analyzer->flags & SNAPSHOT_HAS_SCHEDULER) ||
	    !follows_quiet(analyzer, leader->gc_start_ns))
		return;
	analyzer->run[RUN_IDLE_COLLECTIONS]++;
	analyzer->run[RUN_IDLE_NS] += leader->last_gc_ns;
}
