#include "analyzer/threads/stall_list.h"

#include "analyzer/gc/gc.h"

/* Timers and I/O that came due during a stall wake their threads within this time after it. */
#define CATCH_UP_NS (20 * NS_PER_MS)

void stalls_on_cpu_time(struct analyzer *analyzer, struct cpu_time_fields reading)
{
	struct stall_list *list = analyzer->stalls;

	for (size_t i = list ? list->count : 0;
	     i-- && analyzer->now_ns - list->all[i].end_ns < reading.length_ns;)
		list->all[i].cpu_wait_ns += reading.waited_ns;
	for_each_real_cap (cap, analyzer) {
		cap->turn_cpu_wait_ns = cpu_wait_in_turn(cap) + reading.waited_ns;
		cap->read_turn_ns = cap->running->waiting_since_ns;
	}
}

void stalls_on_wakeup(struct analyzer *analyzer, const struct cap *cap,
		      const struct traced_thread *thread)
{
	struct stall_list *list = analyzer->stalls;

	for (struct stall *stall = list->all + list->count; stall-- > list->all;) {
		if (analyzer->now_ns - stall->end_ns >
		    CATCH_UP_NS + gc_pause_clock(analyzer) - stall->end_clock_ns)
			break;
		if (!cap || stall->cap != cap->number ||
		    thread->waiting_since_ns + analyzer->opts.slow_ns > stall->end_ns)
			continue;
		if (!stall_holds_others(stall))
			stall_count(analyzer, stall);
		stall->held_threads++;
	}
}

uint64_t stalls_overlap_ns(const struct analyzer *analyzer, const struct traced_thread *thread,
			   uint64_t from_ns)
{
	const struct stall_list *list = analyzer->stalls;
	uint64_t ns = 0;

	for (size_t i = list ? list->count : 0; i-- && list->all[i].end_ns > from_ns;) {
		const struct stall *stall = &list->all[i];

		if (stall_holds_others(stall) &&
		    !(stall->by.is_known && stall->by.id == thread->id))
			ns += stall->end_ns - max_u64(stall->start_ns, from_ns);
	}
	if (analyzer->now_ns - from_ns >= NOTABLE_NS) {
		for_each_real_cap (cap, analyzer) {
			if (cap->running != thread &&
			    (cap == thread->cap || analyzer->caps_requesting) &&
			    is_stalling(analyzer, cap->running))
				ns += analyzer->now_ns -
				      max_u64(cap->running->waiting_since_ns, from_ns);
		}
	}
	return thread_is_shown_native(thread) ? 0 : min_u64(ns, analyzer->now_ns - from_ns);
}
