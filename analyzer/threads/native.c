#include "analyzer/threads/native.h"

#include "analyzer/spans/charges.h"
#include "analyzer/threads/scheduler.h"

#define WAKE_BURST_NS (20 * NS_PER_MS)

/* A wait goes on after a break of up to this share of its length. */
#define TIMED_OUT_GAP_SHARE 10

/* A span's unknown time is charged by the state that its thread has when it is settled. */
static void settle_spans(struct analyzer *analyzer, struct traced_thread *thread)
{
	if (!thread->top || analyzer->opts.matching_only)
		return;
	thread_touch(analyzer, thread);
	for (struct span *span = thread->top; span; span = span->below)
		span_settle(analyzer, span, false);
}

static void set_state(struct analyzer *analyzer, struct traced_thread *thread,
		      enum thread_state state)
{
	if ((state == THREAD_UNKNOWN) != (thread->state == THREAD_UNKNOWN)) {
		settle_spans(analyzer, thread);
		thread->recent = 0; /* what follows those entries would pass for running */
		for (struct span *span = thread->top; span; span = span->below)
			span->label->has_states = true;
	}
	thread_set_state(analyzer, thread, state);
	thread->stretch = (struct sampled_stretch){analyzer->now_ns};
	thread->stop_status = 0;
	thread->blocked_mark_ns = thread->stopped_mark_ns;
}

/* The waker may be of any process. It may lose its CPU to each thread that it wakes. */
static void end_wait(struct analyzer *analyzer, struct traced_thread *thread,
		     struct native_state_fields change)
{
	struct wake_burst *burst = &analyzer->wake_burst;

	thread->stop_status = change.stop_status ? change.stop_status : thread->stop_status;
	if (!change.waker) {
		waits_on_end(analyzer, thread, NULL);
		return;
	}
	if (burst->waker != change.waker || analyzer->now_ns > burst->from_ns + WAKE_BURST_NS)
		*burst = (struct wake_burst){change.waker, analyzer->now_ns};

	const struct traced_thread *known = threads_find(analyzer, change.waker, true);
	const bool has_name =
		known && known->name && strview_equals(known->name->text, change.waker_name);
	struct traced_thread waker =
		known ? *known : (struct traced_thread){change.waker, THREAD_UNKNOWN, true};

	waker.changed_ns = burst->from_ns;
	waker.name = has_name ? known->name : thread_name_create(change.waker_name);
	waits_on_end(analyzer, thread, &waker);
	if (!has_name)
		thread_name_release(waker.name);
}

/* Whether the timer that ends a wait may only have interrupted it, as a deadlock check does. */
static bool may_time_out(const struct traced_thread *thread)
{
	const char *call = system_call_name(thread->stop_status);

	return thread->top && call && !strstr(call, "nanosleep");
}

static void count_timed_out(struct analyzer *analyzer, struct traced_thread *thread)
{
	thread->waiting_since_ns = sub_or_zero(analyzer->now_ns, thread->timed_out.length_ns);
	thread->stop_status = STOP_DELAY;
	thread->timed_out.length_ns = 0;
	waits_on_end(analyzer, thread, NULL);
}

void native_on_state(struct analyzer *analyzer, struct native_state_fields change)
{
	struct traced_thread *thread = threads_get(analyzer, change.thread, true);
	enum thread_state state = change.state <= THREAD_BLOCKED ? change.state : THREAD_UNKNOWN;

	if (!thread)
		return;

	struct timed_out_wait *timed_out = &thread->timed_out;

	if (thread->state == THREAD_BLOCKED && state < THREAD_BLOCKED &&
	    !analyzer->opts.matching_only) {
		if (change.stop_status == STOP_DELAY && may_time_out(thread))
			*timed_out =
				(struct timed_out_wait){analyzer->now_ns - thread->waiting_since_ns,
							analyzer->now_ns, thread->stop_status};
		else
			end_wait(analyzer, thread, change);
	}
	if (timed_out->length_ns &&
	    (state == THREAD_UNKNOWN ||
	     analyzer->now_ns - timed_out->ended_ns > timed_out->length_ns / TIMED_OUT_GAP_SHARE ||
	     (state == THREAD_BLOCKED && change.stop_status != timed_out->stop_status)))
		count_timed_out(analyzer, thread);
	set_state(analyzer, thread, state);
	if (state != THREAD_BLOCKED)
		return;
	thread->stop_status = change.stop_status;
	thread->waiting_since_ns = sub_or_zero(analyzer->now_ns, timed_out->length_ns);
	timed_out->length_ns = 0;
}

/* Unless it `goes_on`, it is counted. Outside spans, sampling sees too few to be worth a row. */
static void end_sampled_wait(struct analyzer *analyzer, struct traced_thread *thread, bool goes_on)
{
	if (!goes_on && thread->top && !awaits_other_thread(thread->top) &&
	    analyzer->now_ns - thread->top->start_ns >= SAMPLED_LEAST_NS &&
	    !analyzer->opts.matching_only)
		waits_on_end(analyzer, thread, NULL);
	set_state(analyzer, thread, THREAD_UNKNOWN);
}

void native_count_last_wait(struct analyzer *analyzer, struct traced_thread *thread)
{
	if (thread->is_wait_sampled)
		end_sampled_wait(analyzer, thread, false);
	if (thread->timed_out.length_ns)
		count_timed_out(analyzer, thread);
}

/* NULL if the scheduler's events tell of the thread. A wait that sampling had found is over. */
static struct traced_thread *find_sampled(struct analyzer *analyzer, uint32_t id, bool wait_goes_on)
{
	struct traced_thread *thread = threads_find(analyzer, id, true);

	if (thread && thread->is_wait_sampled)
		end_sampled_wait(analyzer, thread, wait_goes_on);
	return thread && thread->state == THREAD_UNKNOWN ? thread : NULL;
}

void native_on_blocked(struct analyzer *analyzer, struct native_blocked_fields blocked)
{
	struct traced_thread *thread = find_sampled(analyzer, blocked.thread, false);

	if (!thread)
		return;
	set_state(analyzer, thread, THREAD_BLOCKED);
	thread->is_wait_sampled = true;
	thread->stop_status = blocked.stop_status;
	thread->waiting_since_ns = sub_or_zero(analyzer->now_ns, blocked.earlier_ns);
}

void native_on_stretch(struct analyzer *analyzer, struct native_stretch_fields stretch)
{
	struct traced_thread *thread = find_sampled(analyzer, stretch.thread, stretch.wait_goes_on);
	const uint64_t from_ns = sub_or_zero(analyzer->now_ns, stretch.passed_ns);
	const uint64_t length_ns = min_u64(stretch.length_ns, TIME_NEVER - from_ns);

	if (!thread || analyzer->opts.matching_only)
		return;
	settle_spans(analyzer, thread);
	thread->stretch = (struct sampled_stretch){
		max_u64(from_ns, max_u64(thread->stretch.from_ns, thread->stretch.until_ns)),
		from_ns + length_ns,
		{sub_or_zero(length_ns, stretch.run_ns),
		 sub_or_zero(length_ns, stretch.runnable_ns),
		 sub_or_zero(length_ns, stretch.blocked_ns)},
	};
	for (struct span *span = thread->top; span; span = span->below)
		native_share_stretch(analyzer, span, 0);
}

void native_on_end(struct analyzer *analyzer, uint32_t id)
{
	struct traced_thread *thread = threads_find(analyzer, id, true);

	if (!thread)
		return;
	native_hear(analyzer, thread);
	settle_spans(analyzer, thread);
	scheduler_finish_thread(analyzer, thread);
}

void native_put_thread(const struct analyzer *analyzer, struct buffer *events,
		       const struct traced_thread *thread)
{
	const struct sampled_stretch *stretch = &thread->stretch;
	const uint64_t length_ns = sub_or_zero(stretch->until_ns, stretch->from_ns);

	if (length_ns && thread->state == THREAD_UNKNOWN)
		event_add(events, analyzer->now_ns, CAP_NONE,
			  PAYLOAD(native_stretch, thread->id, false,
				  sub_or_zero(analyzer->now_ns, stretch->from_ns), length_ns,
				  sub_or_zero(length_ns, stretch->others_ns[THREAD_RUNNING]),
				  sub_or_zero(length_ns, stretch->others_ns[THREAD_RUNNABLE]),
				  sub_or_zero(length_ns, stretch->others_ns[THREAD_BLOCKED])));
}

/* The span's time so far that was no wait. */
static uint64_t rest_ns(const struct analyzer *analyzer, const struct span *span)
{
	uint64_t left_ns = analyzer->now_ns - span->start_ns;

	for (size_t i = 0; i < WAITS; i++)
		left_ns = sub_or_zero(left_ns, span->earlier_waits_ns[i]);
	return left_ns;
}

/* Of a carried span that has no EVENT_CARRIED_UNKNOWN. */
static uint64_t assumed_unknown_ns(const struct analyzer *analyzer, const struct span *span)
{
	return span->thread->state > THREAD_BLOCKED ? rest_ns(analyzer, span) : 0;
}

void native_on_carried_span(const struct analyzer *analyzer, struct span *span)
{
	span->unknown_ns = assumed_unknown_ns(analyzer, span);
}

void native_put_span(const struct analyzer *analyzer, struct buffer *events,
		     const struct span *span)
{
	if (span->thread->native && span->unknown_ns != assumed_unknown_ns(analyzer, span))
		event_add(events, analyzer->now_ns, CAP_NONE,
			  PAYLOAD(carried_unknown, span->thread->id, span->unknown_ns));
}

void native_on_carried_unknown(struct analyzer *analyzer, struct carried_unknown_fields carried)
{
	const struct traced_thread *thread = threads_find(analyzer, carried.thread, true);
	struct span *span = thread ? thread->top : NULL;

	if (!span || analyzer->opts.matching_only)
		return;
	span_settle(analyzer, span, false);
	span->unknown_ns = min_u64(carried.unknown_ns, rest_ns(analyzer, span));
}
