/* Charges a span's time to its label. What each span needs is inline, for speed. */
#pragma once

#include "analyzer/gc/gc.h"
#include "analyzer/spans/context.h"
#include "analyzer/spans/labels.h"
#include "analyzer/spans/slowest.h"
#include "analyzer/threads/threads.h"
#include "analyzer/triggers.h"

/* Charges every open span's time so far. */
void spans_settle(struct analyzer *analyzer);
void spans_drain(struct analyzer *analyzer);

/* A clock that runs while the label's spans are active. Haskell spans are not, during a GC. */
static ALWAYS_INLINE uint64_t label_clock(const struct analyzer *analyzer,
					  const struct label *label)
{
	uint64_t haskell_ns = label->open[false] ? analyzer->now_ns - gc_stopped_ns(analyzer) : 0;

	return label->open[true] ? analyzer->now_ns : haskell_ns;
}

static ALWAYS_INLINE void label_change_open(struct analyzer *analyzer, struct label *label,
					    bool native, int change)
{
	if (likely(!label->open[!native])) {
		uint64_t clock_ns = analyzer->now_ns - (native ? 0 : gc_stopped_ns(analyzer));

		if (label->open[native])
			label->figures[SPAN_ACTIVE_NS] += clock_ns - label->active_mark_ns;
		label->open[native] += change;
		label->active_mark_ns = clock_ns;
		return;
	}
	label->figures[SPAN_ACTIVE_NS] += label_clock(analyzer, label) - label->active_mark_ns;
	label->open[native] += change;
	label->active_mark_ns = label_clock(analyzer, label);
}

/* Brings the self time of the thread's newest span up to now. */
static ALWAYS_INLINE void settle_top(struct analyzer *analyzer, struct traced_thread *thread)
{
	uint64_t passed_ns = analyzer->now_ns - thread->top_since_ns;

	thread->top->label->figures[SPAN_SELF_NS] += passed_ns;
	thread->figures[THREAD_SPAN_NS] += thread->native ? passed_ns : 0;
	thread->top_since_ns = analyzer->now_ns;
}

/* Charges the label with the span's time up to now. */
static ALWAYS_INLINE void span_settle(struct analyzer *analyzer, struct span *span)
{
	struct traced_thread *thread = span->thread;
	uint64_t *figures = span->label->figures;

	if (unlikely(thread->state != THREAD_RUNNING && thread->state != THREAD_UNKNOWN))
		thread_settle(analyzer, thread);

	bool has_changed = thread->since_ns >= span->settled_ns;

	if (span == thread->top)
		settle_top(analyzer, thread);
	figures[SPAN_TOTAL_NS] += analyzer->now_ns - span->settled_ns;
	span->settled_ns = analyzer->now_ns;
	if (!has_changed)
		return;
#pragma GCC unroll 3
	for (size_t i = 0; i < WAITS; i++) {
		uint64_t waited_ns = thread->waited_ns[i] - span->waited_ns[i];

		figures[SPAN_RUNNABLE_NS + i] += waited_ns;
		span->earlier_waits_ns[i] += waited_ns;
		span->waited_ns[i] = thread->waited_ns[i];
	}
}

/* The span is not yet on its thread. */
static ALWAYS_INLINE void charge_start(struct analyzer *analyzer, struct span *span)
{
	struct traced_thread *thread = span->thread;
	struct label *label = span->label;

	span->settled_ns = analyzer->now_ns;
	memcpy(span->waited_ns, thread->waited_ns, sizeof(span->waited_ns));
	memset(span->earlier_waits_ns, 0, sizeof(span->earlier_waits_ns));
	span->context = NULL;
	span->outermost = thread->top ? thread->top->outermost : label;
	if (thread->top)
		settle_top(analyzer, thread);
	thread->top_since_ns = analyzer->now_ns;
	thread_touch(analyzer, thread);
	if (unlikely(!label->in_interval))
		label_enter_interval(analyzer, label);
	if (!label->has_states) {
		label->has_states = thread->state != THREAD_UNKNOWN;
		label->has_threads |= !thread->unknown_thread;
	}
	label_change_open(analyzer, label, thread->native, 1);
}

/* Charges the label with the rest of the span's time, and with its length if it was stopped. */
static ALWAYS_INLINE void charge_end(struct analyzer *analyzer, struct span *span, bool stopped)
{
	struct label *label = span->label;
	uint64_t length_ns = analyzer->now_ns - span->start_ns;

	label_change_open(analyzer, label, span->thread->native, -1);
	if (stopped) {
		label->figures[SPAN_COUNT]++;
		label->figures[SPAN_MAX_NS] = max_u64(label->figures[SPAN_MAX_NS], length_ns);
		if (unlikely(!histogram_add(&label->durations, length_ns)))
			analyzer->error = -ENOMEM;
		if (unlikely(length_ns >= label->slow_from_ns)) {
			slowest_consider(analyzer, span);
			if (label->trigger)
				triggers_on_span_end(analyzer, span);
		}
		thread_touch(analyzer, span->thread);
	} else {
		label->figures[SPAN_ABANDONED]++;
	}
	if (span->context || span->below)
		span_context_pass_on(analyzer, span);
}
