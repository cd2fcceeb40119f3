#include "analyzer/spans/outer.h"

#include "analyzer/spans/charges.h"
#include "analyzer/spans/index.h"

/* Looking at other threads is slow. A label's first spans show whether its short ones need it. */
#define JOIN_TRIES 8

static struct span *find_same_subscript(const struct span *span)
{
	struct span *next = span_under(span);

	for (size_t depth = 0; next && depth < OUTER_DEPTH_MAX; next = span_under(next), depth++) {
		if (next->subscript == span->subscript)
			return next;
	}
	return NULL;
}

struct outers span_find_outers(struct analyzer *analyzer, const struct span *span, bool may_join)
{
	struct span *own = find_same_subscript(span), *next = span_under(span);
	struct outers outers = {next};

	if (!own && may_join)
		own = outers.joined = span_seek_request(analyzer, span);
	for (size_t depth = 0; next && next != own && next->thread == span->thread;
	     next = span_under(next)) {
		if (depth++ == OUTER_DEPTH_MAX)
			return (struct outers){outers.nearest == next ? NULL : outers.nearest, own};
		if (own && (is_other_work(span, next) || is_other_work(own, next)))
			return (struct outers){own};
		if (is_other_work(span, next))
			outers.nearest = span_under(next);
	}
	return outers;
}

struct outers span_outers_at_end(struct analyzer *analyzer, struct span *span)
{
	struct label *label = span->label;
	const bool is_early = label->ends_seen < JOIN_TRIES;
	struct outers outers = {span_under(span)};

	label->ends_seen += is_early;
	if (span->is_interleaved)
		return (struct outers){0};
	if (span->subscript_form != SUBSCRIPT_NONE && span->subscript && span->is_text)
		outers = span_find_outers(analyzer, span,
					  is_early || label->is_joined ||
						  analyzer->now_ns - span->start_ns >= NOTABLE_NS);
	label->is_joined |= outers.joined != NULL;
	/* Spans that share only a capability are not known to be nested. */
	if (span->thread->unknown_thread && outers.nearest &&
	    (!span->subscript || outers.nearest->subscript != span->subscript))
		outers.nearest = NULL;
	if (outers.nearest == span || outers.nearest == outers.joined)
		outers.nearest = NULL;
	return outers;
}

void span_count_busy_child(struct analyzer *analyzer, struct span *span, int change)
{
	settle_top(analyzer, span->thread, false);
	span->busy_children += change;
}

void span_add_child(struct analyzer *analyzer, struct span *span, struct traced_thread *thread)
{
	thread->works_for = span;
	cds_list_add(&thread->siblings, &span->children);
	if (thread->top)
		span_count_busy_child(analyzer, span, 1);
}

void span_pass_children_on(struct analyzer *analyzer, struct span *span)
{
	struct span *outer = span_outer(analyzer, span);
	struct traced_thread *child, *next;

	cds_list_for_each_entry_safe (child, next, &span->children, siblings) {
		child->works_for = NULL;
		if (outer && outer != span && outer->thread != child)
			span_add_child(analyzer, outer, child);
	}
	CDS_INIT_LIST_HEAD(&span->children);
	span->busy_children = 0;
}

bool thread_is_child_of(const struct traced_thread *thread, const struct traced_thread *parent)
{
	for (size_t depth = 0; thread->works_for && depth < OUTER_DEPTH_MAX; depth++) {
		if ((thread = thread->works_for->thread) == parent)
			return true;
	}
	return false;
}

/* Until a label has shown where it ends: in Haskell a request's thread waits for its worker. */
static bool ends_elsewhere(const struct span *span)
{
	return span->label->is_handed || (!span->label->ends_seen && span->thread->native);
}

/* For as long as the span was open, its request waited for a thread to take it. */
static void count_as_queued(struct analyzer *analyzer, struct span *span, struct span *outer)
{
	span_settle(analyzer, span, false);
	for (size_t depth = 0; outer && depth < OUTER_DEPTH_MAX; depth++) {
		span_settle(analyzer, outer, false);
		for (size_t i = 0; i < WAITS; i++)
			outer->earlier_waits_ns[i] -=
				min_u64(outer->earlier_waits_ns[i], span->earlier_waits_ns[i]);
		outer->unknown_ns -= min_u64(outer->unknown_ns, span->unknown_ns);

		const uint64_t rest_ns = analyzer->now_ns - outer->start_ns -
					 waits_sum(outer->earlier_waits_ns) -
					 (span->thread->native ? outer->unknown_ns : 0);

		outer->earlier_waits_ns[WAIT_RUNNABLE] +=
			min_u64(analyzer->now_ns - span->start_ns, rest_ns);
		outer = outer->below && outer->below->subscript == span->subscript ? outer->below
										   : NULL;
	}
}

struct span *span_prepare_hand_over(struct analyzer *analyzer, struct span *span,
				    const struct traced_thread *taker)
{
	const struct traced_thread *giver = span->thread;
	const bool was_handed = span->was_handed;

	span->was_handed = true;
	if (giver->unknown_thread || taker->unknown_thread)
		return NULL;
	span->label->is_handed |= !was_handed;
	if (giver->state == THREAD_FINISHED)
		return NULL;
	span->was_stopped_elsewhere = true;
	if (!analyzer->opts.matching_only && span->context)
		span_context_forget_waits(span->context);

	struct span *outer = span->subscript ? find_same_subscript(span) : NULL;

	if (!outer || outer->request_id || outer->thread != giver ||
	    giver->native != taker->native || !ends_elsewhere(outer) ||
	    thread_is_child_of(taker, giver))
		return NULL;
	if (!analyzer->opts.matching_only)
		count_as_queued(analyzer, span, outer);
	return outer;
}

/* The span has come from a Haskell thread to a native one, or the other way. */
static void change_kind(struct analyzer *analyzer, struct span *span)
{
	const bool native = span->thread->native;

	if (native)
		span->unknown_ns = 0;
	if (analyzer->opts.matching_only) {
		span->label->open[!native]--;
		span->label->open[native]++;
		return;
	}
	label_change_open(analyzer, span->label, !native, -1, false);
	label_change_open(analyzer, span->label, native, 1, false);
}

void span_move(struct analyzer *analyzer, struct span *span, struct traced_thread *taker)
{
	struct traced_thread *giver = span->thread;
	const bool charges = !analyzer->opts.matching_only;

	if (charges)
		span_settle(analyzer, span, false);
	span_leave_thread(analyzer, span, false);
	thread_touch(analyzer, giver);
	thread_settle(analyzer, taker);
	span->thread = taker;
	if (giver->native != taker->native)
		change_kind(analyzer, span);
	span->was_handed = true;
	if (charges)
		charge_join_thread(analyzer, span, false);
	span_join_thread(span);
	thread_touch(analyzer, taker);
}

void span_hand_over(struct analyzer *analyzer, struct span *span, struct traced_thread *taker)
{
	struct span *moved[OUTER_DEPTH_MAX];
	size_t count = 0;

	for (struct span *next = span;
	     next && next->subscript == span->subscript && count < OUTER_DEPTH_MAX;
	     next = next->below)
		moved[count++] = next;
	while (count)
		span_move(analyzer, moved[--count], taker);
}
