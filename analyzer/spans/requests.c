#include "analyzer/spans/requests.h"

#include "analyzer/spans/attributes.h"
#include "analyzer/spans/charges.h"
#include "analyzer/spans/sites.h"
#include "analyzer/spans/spans.h"
#include "runtime/traffic/notes.h"

/* A burst lasts so long at most. It has so many errors, and one in so many of its requests fail. */
static struct span *find_request(const struct analyzer *analyzer, uint32_t id)
{
	return id < BUFFER_COUNT(&analyzer->requests, struct span *)
		       ? BUFFER_ITEMS(&analyzer->requests, struct span *)[id]
		       : NULL;
}

static struct traced_thread *find_owner(struct analyzer *analyzer, uint32_t tid,
					uint32_t haskell_id)
{
	const struct cap *cap = haskell_id == HASKELL_THREAD_LATEST ? caps_at(analyzer, 1) : NULL;
	const uint32_t id = haskell_id != HASKELL_THREAD_LATEST ? haskell_id
			    : cap                               ? cap->latest_id
								: 0;
	/* Without the scheduler's events, we do not know of it. */
	struct traced_thread *thread = id ? threads_find_recent(analyzer, id, false) : NULL;

	return thread ? thread : threads_get(analyzer, tid, true);
}

static void set_apart(struct analyzer *analyzer, struct span *span)
{
	struct traced_thread *owner = span->thread,
			     *stand_in = threads_add_stand_in(analyzer, owner);

	if (!stand_in)
		return;
	request_leave_place(span, owner);
	span_move(analyzer, span, stand_in);
}

/* Until a thread has served two at once, all that it does during a request is for that request. */
static bool is_on_thread(struct analyzer *analyzer, struct traced_thread *thread, unsigned flags)
{
	if (flags & (REQUEST_IS_PROCESS | REQUEST_QUEUED))
		return false;
	if (flags & REQUEST_MADE)
		return !thread->native && !thread->made;
	if (thread->served) {
		thread->is_event_loop = true;
		set_apart(analyzer, thread->served);
	}
	return !thread->is_event_loop;
}

/* Its first bytes came before the event. The rest of a request's head is waited for. */
static void start_earlier(struct analyzer *analyzer, struct span *span, uint64_t earlier_ns)
{
	uint64_t *figures = span->label->figures;

	span->start_ns -= earlier_ns;
	if (analyzer->opts.matching_only)
		return;

	const uint64_t counted_ns = min_u64(
		earlier_ns, analyzer->now_ns - min_u64(analyzer->start_ns, analyzer->now_ns));

	figures[SPAN_TOTAL_NS] += counted_ns;
	figures[SPAN_SELF_NS] +=
		span->request.flags & REQUEST_MADE && !span->thread->is_stand_in ? 0 : counted_ns;
	if (span->thread->native) {
		span->unknown_ns += earlier_ns;
		figures[SPAN_UNKNOWN_NS] += counted_ns;
	} else if (!(span->request.flags & REQUEST_MADE)) {
		span->earlier_waits_ns[WAIT_BLOCKED] += earlier_ns;
		figures[SPAN_BLOCKED_NS] += counted_ns;
	}
}

static bool enter(struct analyzer *analyzer, struct span *span, uint32_t id, unsigned flags)
{
	struct span **all =
		id < BUFFER_COUNT(&analyzer->requests, struct span *)
			? BUFFER_ITEMS(&analyzer->requests, struct span *)
			: buffer_extend_to(&analyzer->requests, (id + 1) * sizeof(*all));

	if (!analyzer_got(analyzer, all))
		return false;
	all[id] = span;
	span->request_id = id;
	span->request = (struct request_facts){.flags = flags | REQUEST_IS_ONE};
	if (!span->thread->is_stand_in)
		*request_place_on(span->thread, flags) = span;
	return true;
}

void requests_on_begin(struct analyzer *analyzer, struct request_begin_fields begin)
{
	const unsigned flags = begin.flags & (REQUEST_MADE | REQUEST_IS_PROCESS | REQUEST_QUEUED);
	const uint64_t earlier_ns = min_u64(begin.earlier_ns, analyzer->now_ns);

	if (!begin.id || begin.id > OPEN_REQUESTS_MAX)
		return;
	if (unlikely(find_request(analyzer, begin.id)))
		spans_end(analyzer, find_request(analyzer, begin.id), SPAN_END_ABANDONED);

	const struct site *site = sites_get_labelled(analyzer, begin.site);
	struct traced_thread *owner =
		site && spans_make_room(analyzer)
			? find_owner(analyzer, begin.thread, begin.haskell_thread)
			: NULL;

	if (!owner)
		return;
	native_hear(analyzer, owner);

	struct traced_thread *thread = is_on_thread(analyzer, owner, flags)
					       ? owner
					       : threads_add_stand_in(analyzer, owner);

	if (!thread)
		return;

	struct span *outer = owner->made ? span_under(owner->made) : thread_newest_span(owner);

	if (thread != owner && flags & REQUEST_MADE && outer && !analyzer->opts.matching_only &&
	    outer->start_ns <= analyzer->now_ns - earlier_ns)
		span_add_child(analyzer, outer, thread);
	spans_open(analyzer, thread, site->key);

	struct span *span = thread->top;

	span->was_handed = thread != owner;
	if (!enter(analyzer, span, begin.id, flags))
		return;
	if (earlier_ns)
		start_earlier(analyzer, span, earlier_ns);
	if (unlikely(begin.detail.size) && !attributes_set_all(analyzer, span, begin.detail) &&
	    !analyzer->opts.matching_only)
		span_context_on_message(analyzer, span, begin.detail);
}

void requests_on_trace(struct analyzer *analyzer, struct request_trace_fields trace)
{
	struct span *span = find_request(analyzer, trace.id);

	if (!span)
		return;
	span->request.trace_id[0] = trace.high;
	span->request.trace_id[1] = trace.low;
	span->request.parent_id = trace.parent;
	span->request.trace_flags = trace.trace_flags;
}

/* A pipelined request has waited for those before it, which have now ended. */
static void take_turn(struct analyzer *analyzer, struct span *span)
{
	struct traced_thread *stand_in = span->thread;
	struct traced_thread *owner =
		stand_in->is_stand_in && !(span->request.flags & REQUEST_MADE)
			? threads_find(analyzer, stand_in->id, stand_in->stands_for_native)
			: NULL;

	if (!owner || owner->served || owner->is_event_loop)
		return;
	span_move(analyzer, span, owner);
	thread_release(analyzer, stand_in);
	owner->served = span;
	if (analyzer->opts.matching_only)
		return;

	uint64_t *figures = span->label->figures;
	const uint64_t undrained_ns = min_u64(span->unknown_ns, figures[SPAN_UNKNOWN_NS]);

	figures[SPAN_UNKNOWN_NS] -= undrained_ns;
	figures[SPAN_RUNNABLE_NS] += undrained_ns;
	span->earlier_waits_ns[WAIT_RUNNABLE] += span->unknown_ns;
	span->unknown_ns = 0;
	span->label->has_states |= owner->state != THREAD_UNKNOWN;
}

/* An event loop's call is known to be for a request only as the call ends. */
static void put_inside(struct analyzer *analyzer, struct span *request, struct span *call)
{
	const uint64_t since_ns =
		max_u64(analyzer->start_ns, max_u64(request->start_ns, call->start_ns));

	span_add_child(analyzer, request, call->thread);
	request->label->figures[SPAN_LATE_INNER_NS] +=
		analyzer->now_ns - min_u64(since_ns, analyzer->now_ns);
}

void requests_on_end(struct analyzer *analyzer, struct request_end_fields end)
{
	struct span *span = find_request(analyzer, end.id),
		    *other = find_request(analyzer, end.inside);

	if (!span)
		return;

	struct traced_thread *thread = span->thread;
	struct traced_thread *caller = threads_find(analyzer, end.thread, true);
	const uint64_t length_ns = analyzer->now_ns - span->start_ns;

	if (caller)
		native_hear(analyzer, caller);
	span->request.status = end.status;
	span->request.flags |= end.flags & (REQUEST_FAILED | REQUEST_CUT_OFF | REQUEST_HAS_STATUS);
	span->request.received_ns = min_u64(end.received_ns, length_ns);
	span->request.answering_ns = min_u64(end.answering_ns, length_ns);
	if (!(end.flags & REQUEST_ABANDONED) && !analyzer->opts.matching_only && other &&
	    other->thread != thread && thread->is_stand_in && !thread->works_for)
		put_inside(analyzer, other, span);
	/* The thread that read it has handed it to another, and gone on to other work. */
	if (thread->native && !thread->is_stand_in && thread->id != end.thread &&
	    !(end.flags & REQUEST_ABANDONED))
		thread->is_event_loop = span->was_handed = span->was_stopped_elsewhere = true;
	spans_end(analyzer, span,
		  end.flags & REQUEST_ABANDONED ? SPAN_END_ABANDONED : SPAN_END_STOPPED);
	if (unlikely(end.next) && (other = find_request(analyzer, end.next)))
		take_turn(analyzer, other);
}

void requests_put_span(const struct analyzer *analyzer, struct buffer *events,
		       const struct span *span)
{
	const struct span *outer = span->thread->is_stand_in ? span->thread->works_for : NULL;

	if (span->request_id)
		event_add(events, analyzer->now_ns, CAP_NONE,
			  PAYLOAD(carried_request, span->request_id, outer ? outer->request_id : 0,
				  span->request.flags, span->request.trace_id[0],
				  span->request.trace_id[1], span->request.parent_id,
				  span->request.trace_flags));
}

void requests_on_carried(struct analyzer *analyzer, struct span *span,
			 struct carried_request_fields carried)
{
	struct span *outer = find_request(analyzer, carried.inside);

	if (!span || span->request_id || !carried.id || carried.id > OPEN_REQUESTS_MAX ||
	    span->thread->unknown_thread || find_request(analyzer, carried.id) ||
	    !enter(analyzer, span, carried.id, carried.flags))
		return;
	requests_on_trace(analyzer,
			  (struct request_trace_fields){carried.id, carried.high, carried.low,
							carried.parent, carried.trace_flags});
	if (outer && span->thread->is_stand_in && !span->thread->works_for &&
	    !analyzer->opts.matching_only)
		span_add_child(analyzer, outer, span->thread);
}
