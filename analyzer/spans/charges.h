/* Charges a span's time to its label. What each span needs is inline, for speed. */
#pragma once

#include "analyzer/gc/gc.h"
#include "analyzer/spans/context.h"
#include "analyzer/spans/labels.h"
#include "analyzer/spans/outer.h"
#include "analyzer/spans/slowest.h"
#include "analyzer/threads/native.h"
#include "analyzer/threads/threads.h"
#include "analyzer/triggers.h"

/* Charges every open span's time so far. */
void spans_settle(struct analyzer *analyzer);
void spans_drain(struct analyzer *analyzer);

/* A span of NOTABLE_NS or more has been stopped and settled. */
void charge_notable(struct analyzer *analyzer, const struct span *span);

/* Ends `labels_hold_totals`. Call it where an interval starts. */
void spans_separate_totals(struct analyzer *analyzer);

/*
 * Most spans of a Haskell program are plain: see is_plain(). The functions that take `plain` get it
 * as a constant, so the compiler makes a short version of each.
 */
static ALWAYS_INLINE bool is_plain(const struct analyzer *analyzer,
				   const struct traced_thread *thread, const struct label *label)
{
	return analyzer->spans_are_plain && !analyzer->caps_in_gc &&
	       thread->state == THREAD_RUNNING && !thread->native && !label->open[true];
}

/* A clock that runs while the label's spans are active. Haskell spans are not, during a GC. */
static ALWAYS_INLINE uint64_t label_clock(const struct analyzer *analyzer,
					  const struct label *label)
{
	uint64_t haskell_ns = label->open[false] ? analyzer->now_ns - gc_stopped_ns(analyzer) : 0;

	return label->open[true] ? analyzer->now_ns : haskell_ns;
}

static ALWAYS_INLINE void label_change_open(struct analyzer *analyzer, struct label *label,
					    bool native, int change, bool plain)
{
	if (plain || likely(!label->open[!native])) {
		uint64_t stopped_ns = plain ? analyzer->stopped_ns : gc_stopped_ns(analyzer);
		uint64_t clock_ns = analyzer->now_ns - (native ? 0 : stopped_ns);
		uint64_t was_open = -(uint64_t)(change < 0 || label->open[native]);

		label->figures[SPAN_ACTIVE_NS] += (clock_ns - label->active_mark_ns) & was_open;
		label->open[native] += change;
		label->active_mark_ns = clock_ns;
		return;
	}
	label->figures[SPAN_ACTIVE_NS] += label_clock(analyzer, label) - label->active_mark_ns;
	label->open[native] += change;
	label->active_mark_ns = label_clock(analyzer, label);
}

/* While a child is in a span, the time is that span's, unless the parent is known to be at work. */
static ALWAYS_INLINE bool top_gains_self_time(const struct traced_thread *thread)
{
	return likely(!thread->top->busy_children) ||
	       !(thread_is_waiting(thread) || thread->state == THREAD_UNKNOWN);
}

/* Brings the self time of the thread's newest span up to now. */
static ALWAYS_INLINE void settle_top(struct analyzer *analyzer, struct traced_thread *thread,
				     bool plain)
{
	uint64_t passed_ns = analyzer->now_ns - thread->top_since_ns;

	if (plain || top_gains_self_time(thread))
		thread->top->label->figures[SPAN_SELF_NS] += passed_ns;
	if (!plain && thread->native)
		thread->figures[THREAD_SPAN_NS] += passed_ns;
	thread->top_since_ns = analyzer->now_ns;
}

/* Call it before the thread blocks, or stops being blocked. */
static ALWAYS_INLINE void settle_parent(struct analyzer *analyzer, struct traced_thread *thread)
{
	if (thread->top && unlikely(thread->top->busy_children))
		settle_top(analyzer, thread, false);
}

static inline uint64_t waits_sum(const uint64_t waits_ns[WAITS])
{
	uint64_t sum_ns = 0;

	for (size_t i = 0; i < WAITS; i++)
		sum_ns += waits_ns[i];
	return sum_ns;
}

/* Charges the label with the span's time up to now. */
static ALWAYS_INLINE void span_settle(struct analyzer *analyzer, struct span *span, bool plain)
{
	struct traced_thread *thread = span->thread;
	uint64_t *figures = span->label->figures;

	if (!plain && unlikely(thread->state != THREAD_RUNNING && thread->state != THREAD_UNKNOWN))
		thread_settle(analyzer, thread);

	bool has_changed = thread->since_ns >= span->settled_ns;

	if (plain || span == thread->top)
		settle_top(analyzer, thread, plain);
	if (!plain && thread->native)
		native_settle(analyzer, span);
	figures[SPAN_TOTAL_NS] += analyzer->now_ns - span->settled_ns;
	span->settled_ns = analyzer->now_ns;
	if (!has_changed)
		return;
		/* Two at a time, as the compiler cannot tell that these arrays do not overlap. */
#pragma GCC unroll 2
	for (size_t i = 0; i < WAITS; i += 2) {
		typedef uint64_t pair __attribute__((vector_size(16), aligned(8), may_alias));
		const pair now_ns = {thread->waited_ns[i], thread->waited_ns[i + 1]};
		const pair waited_ns = now_ns - *(pair *)&span->waited_ns[i];

		*(pair *)&figures[SPAN_RUNNABLE_NS + i] += waited_ns;
		*(pair *)&span->earlier_waits_ns[i] += waited_ns;
		*(pair *)&span->waited_ns[i] = now_ns;
	}
}

/* Puts the span on top of its thread. */
static ALWAYS_INLINE void span_join_thread(struct span *span)
{
	struct traced_thread *thread = span->thread;

	span->below = thread->top;
	if (thread->top)
		thread->top->above = span;
	thread->top = span;
}

/* The span has been settled, if spans are charged. With `is_top`, it is its thread's newest. */
static ALWAYS_INLINE void span_leave_thread(struct analyzer *analyzer, struct span *span,
					    bool is_top)
{
	struct traced_thread *thread = span->thread;

	if (is_top || likely(span == thread->top)) {
		thread->top = span->below;
		if (!span->below && unlikely(thread->works_for))
			span_count_busy_child(analyzer, thread->works_for, -1);
	} else {
		span->above->below = span->below;
		if (span->below)
			span->below->above = span->above;
	}
}

/* Call it before span_join_thread(). */
static ALWAYS_INLINE void charge_join_thread(struct analyzer *analyzer, struct span *span,
					     bool plain)
{
	struct traced_thread *thread = span->thread;

	span->outermost = span->label;
	if (!plain && unlikely(thread->stand_ins))
		thread_settle_stand_ins(analyzer, thread);
	if (thread->top) {
		span->outermost = thread->top->outermost;
		settle_top(analyzer, thread, plain);
	} else if (unlikely(thread->works_for)) {
		span->outermost = thread->works_for->outermost;
		span_count_busy_child(analyzer, thread->works_for, 1);
	}
	thread->top_since_ns = analyzer->now_ns;
	memcpy(span->waited_ns, thread->waited_ns, sizeof(span->waited_ns));
}

/* The span is not yet on its thread. */
static ALWAYS_INLINE void charge_start(struct analyzer *analyzer, struct span *span, bool plain)
{
	struct traced_thread *thread = span->thread;
	struct label *label = span->label;

	span->settled_ns = analyzer->now_ns;
	span->context = NULL;
	/* A request may begin in a foreign call. */
	if (!plain && unlikely(thread->state != THREAD_RUNNING && thread->state != THREAD_UNKNOWN))
		thread_settle(analyzer, thread);
	charge_join_thread(analyzer, span, plain);
	memset(span->earlier_waits_ns, 0, sizeof(span->earlier_waits_ns));
	if (!plain) {
		span->unknown_ns = 0;
		thread_touch(analyzer, thread);
		if (unlikely(!label->in_interval))
			label_enter_interval(analyzer, label);
		label->has_states |= thread->state != THREAD_UNKNOWN;
		label->has_threads |= !thread->unknown_thread;
	}
	label_change_open(analyzer, label, !plain && thread->native, 1, plain);
}

/* The span has been settled. Charges the label with its length, if it was stopped. */
static ALWAYS_INLINE void charge_end(struct analyzer *analyzer, struct span *span, bool stopped,
				     bool plain)
{
	struct label *label = span->label;
	uint64_t length_ns = analyzer->now_ns - span->start_ns;

	label_change_open(analyzer, label, !plain && span->thread->native, -1, plain);
	if (!stopped) {
		label->figures[SPAN_ABANDONED]++;
		return;
	}
	label->figures[SPAN_COUNT]++;
	if (!plain && unlikely(label->is_ambiguous)) {
		label->figures[SPAN_AMBIGUOUS]++;
		return;
	}
	label->figures[SPAN_MAX_NS] = max_u64(label->figures[SPAN_MAX_NS], length_ns);
	if (unlikely(!histogram_add(&label->row.histogram, length_ns)))
		analyzer->error = -ENOMEM;
	if (plain)
		return;
	if (unlikely(length_ns >= label->slow_from_ns)) {
		slowest_consider(analyzer, span);
		if (label->trigger)
			triggers_on_span_end(analyzer, span);
	}
	if (length_ns >= NOTABLE_NS)
		charge_notable(analyzer, span);
	thread_touch(analyzer, span->thread);
}
