#include "analyzer/losses.h"

#include "analyzer/gc/gc.h"
#include "analyzer/spans/spans.h"
#include "analyzer/threads/scheduler.h"

static void lose_cap(struct analyzer *analyzer, struct cap *cap)
{
	threads_lose_cap(analyzer, cap);
	gc_on_resume(analyzer, cap);
}

static void lose_all_caps(struct analyzer *analyzer)
{
	for_each_cap (cap, analyzer)
		lose_cap(analyzer, cap);
}

/* Tracing is switched off or on. What we knew of spans and threads is no longer true. */
static void on_suspension(struct analyzer *analyzer, bool begins)
{
	struct traced_thread *thread;

	for_each_real_cap (cap, analyzer)
		cap_settle_off(analyzer, cap);
	if (analyzer->flags & SNAPSHOT_PAUSED)
		analyzer->run[RUN_UNTRACED_NS] += analyzer->now_ns - analyzer->paused_mark_ns;
	analyzer->paused_mark_ns = analyzer->now_ns;
	analyzer->flags = (analyzer->flags & ~SNAPSHOT_PAUSED) | begins * SNAPSHOT_PAUSED;
	analyzer->whole_since_ns = analyzer->now_ns + 1;
	analyzer->cycle_start_ns = 0;
	spans_abandon_all(analyzer, true);
	lose_all_caps(analyzer);
	for (size_t at = 0; (thread = map_next(&analyzer->threads.by_key, &at));)
		thread_set_state(analyzer, thread, THREAD_UNKNOWN);
	gc_forget_totals(analyzer, true);
}

void losses_on_event(struct analyzer *analyzer, uint16_t cap_number, struct lost_fields loss)
{
	struct cap *cap = caps_get(analyzer, cap_number);
	enum loss_cause cause = loss.cause;

	if (!cap)
		return;
	if (cause == LOSS_PAUSED || cause == LOSS_RESUMED) {
		on_suspension(analyzer, cause == LOSS_PAUSED);
		return;
	}
	analyzer->run[RUN_LOST_EVENTS] += loss.events;
	analyzer->run[RUN_LOST_BYTES] += loss.bytes;
	analyzer->run[RUN_LOSSES] +=
		cause != LOSS_CUT && cause != LOSS_JOINED && cause != LOSS_RESTART;
	analyzer->whole_since_ns = analyzer->now_ns + 1;
	if (cause == LOSS_CUT && !analyzer->cut_ns)
		analyzer->cut_ns = analyzer->now_ns;
	if (cause == LOSS_RING_FULL) {
		struct traced_thread *thread = threads_find(analyzer, loss.thread, true);

		if (thread)
			spans_abandon(analyzer, thread);
		return;
	}
	analyzer->flags |= cause == LOSS_CUT      ? SNAPSHOT_CUT
			   : cause == LOSS_DAMAGE ? SNAPSHOT_DAMAGED
						  : 0;
	if (cause == LOSS_JOINED || cause == LOSS_RESTART)
		gc_forget_totals(analyzer, cause == LOSS_JOINED);
	if (cause == LOSS_RESTART) {
		scheduler_finish_haskell(analyzer);
		return;
	}
	if (cause == LOSS_RECORDING || (cause == LOSS_JOINED && cap_number == CAP_NONE)) {
		lose_all_caps(analyzer);
		spans_abandon_all(analyzer, cause == LOSS_RECORDING);
		return;
	}
	lose_cap(analyzer, cap);

	/* GHC's global buffer holds no spans. Spans that are open where a log is cut stay open. */
	if (cap_number != CAP_NONE && cause != LOSS_CUT) {
		spans_abandon_all(analyzer, false);
		analyzer->caps_with_lost_events += !cap->events_lost;
		cap->events_lost = true;
	}
}

void losses_on_cap_resumed(struct analyzer *analyzer, const struct event *event)
{
	struct cap *cap = caps_get(analyzer, event->cap);

	if (!cap || !cap->events_lost || !event_is_traced(event->type))
		return;
	cap->events_lost = false;
	analyzer->caps_with_lost_events--;
	analyzer->whole_since_ns = analyzer->now_ns;
	spans_abandon_all(analyzer, false);
}
