/* Passes each event to the part of the analyzer that handles it. */
#include "analyzer/about.h"
#include "analyzer/gauges.h"
#include "analyzer/gc/gc.h"
#include "analyzer/history/checkpoint.h"
#include "analyzer/history/intervals.h"
#include "analyzer/losses.h"
#include "analyzer/notify.h"
#include "analyzer/samples/functions.h"
#include "analyzer/samples/samples.h"
#include "analyzer/samples/stack_profiler.h"
#include "analyzer/samples/time_profile.h"
#include "analyzer/spans/attributes.h"
#include "analyzer/spans/lookahead.h"
#include "analyzer/spans/otel.h"
#include "analyzer/spans/prefixes.h"
#include "analyzer/spans/requests.h"
#include "analyzer/spans/runs.h"
#include "analyzer/spans/sites.h"
#include "analyzer/spans/spans.h"
#include "analyzer/threads/black_holes.h"
#include "analyzer/threads/native.h"
#include "analyzer/threads/scheduler.h"
#include "analyzer/threads/stalls.h"
#include "collector/symbols/late_names.h"

/* For the events of native spans, which all start with a thread and a site. */
static ALWAYS_INLINE void on_site_event(struct analyzer *analyzer, const struct event *event,
					uint16_t type)
{
	struct traced_thread *thread = threads_get(analyzer, as_span_begin(event).thread, true);
	struct site *site = sites_get_labelled(analyzer, as_span_begin(event).site);

	if (unlikely(!thread || !site))
		return;
	native_hear(analyzer, thread);
	if (type == EVENT_SPAN_BEGIN)
		spans_on_begin(analyzer, thread, site);
	else if (type == EVENT_SPAN_END)
		spans_on_end(analyzer, thread, site);
	else if (type == EVENT_SCOPE_END)
		spans_on_scope_end(analyzer, thread, site, as_scope_end(event));
	else if (type == EVENT_SPAN_SKIPPED)
		spans_on_skipped(analyzer, thread, site, as_span_skipped(event).unseen);
	else if (type == EVENT_DETAILED_BEGIN)
		spans_on_detailed_begin(analyzer, thread, site, as_detailed_begin(event));
	else if (type == EVENT_DETAILED_END)
		spans_on_detailed_end(analyzer, thread, site, as_detailed_end(event));
	else
		label_count(analyzer, site->key.label, SPAN_CACHE_HITS);
}

static NOINLINE void on_binary_message(struct analyzer *analyzer, struct traced_thread *thread,
				       struct strview bytes)
{
	if (stack_profiler_is_message(bytes))
		stack_profiler_on_message(analyzer, bytes);
	else if (!analyzer->opts.classic_syntax)
		analyzer->foreign_messages +=
			!otel_on_message(analyzer, thread, otel_parse_binary(bytes));
}

/*
 * `type` is the event's. Where it is a constant, only that case is compiled. `cap` is the event's
 * if the event is from GHC.
 */
static ALWAYS_INLINE void dispatch(struct analyzer *analyzer, struct cap *cap,
				   const struct event *event, uint16_t type)
{
	const bool is_from_ghc = type < EVENT_FORMAT_VERSION;
	struct traced_thread *thread;

	if (event->type != type)
		__builtin_unreachable();
	if (unlikely(!event_is_whole(event))) {
		analyzer->short_events++;
		return;
	}
	switch (type) {
	case EVENT_CREATE_THREAD:
		scheduler_on_create(analyzer, cap, as_create_thread(event).thread);
		break;
	case EVENT_RUN_THREAD:
		scheduler_on_run(analyzer, cap, as_run_thread(event).thread);
		break;
	case EVENT_STOP_THREAD:
		scheduler_on_stop(analyzer, cap, as_stop_thread(event).thread,
				  EVENT_HAS(event, stop_thread, status)
					  ? as_stop_thread(event).status
					  : STOP_YIELD);
		if (unlikely(as_stop_thread(event).status == STOP_BLACK_HOLE))
			black_holes_on_stop(analyzer, as_stop_thread(event));
		break;
	case EVENT_THREAD_WAKEUP:
	case EVENT_THREAD_RUNNABLE:
		scheduler_on_wakeup(analyzer, cap, as_thread_runnable(event).thread);
		break;
	case EVENT_MIGRATE_THREAD:
		scheduler_on_migration(analyzer, as_migrate_thread(event));
		break;
	case EVENT_NATIVE_STATE:
		native_on_state(analyzer, as_native_state(event));
		break;
	case EVENT_NATIVE_STRETCH:
		native_on_stretch(analyzer, as_native_stretch(event));
		break;
	case EVENT_NATIVE_BLOCKED:
		native_on_blocked(analyzer, as_native_blocked(event));
		break;
	case EVENT_NATIVE_THREAD_END:
		native_on_end(analyzer, as_native_thread_end(event).thread);
		break;
	case EVENT_THREAD_LABEL:
	case EVENT_NATIVE_THREAD:
		threads_on_label(analyzer, as_thread_label(event).thread, !is_from_ghc,
				 as_thread_label(event).label);
		break;

	case EVENT_USER_MESSAGE:
		spans_on_text(analyzer, cap->running, as_user_message(event).text);
		break;
	case EVENT_TEXT:
		if (!(thread = threads_get(analyzer, as_text(event).thread, true)))
			break;
		native_hear(analyzer, thread);
		spans_on_text(analyzer, thread, as_text(event).text);
		break;
	case EVENT_SITE:
		sites_on_definition(analyzer, as_site(event));
		break;
	case EVENT_SPAN_BEGIN:
	case EVENT_SPAN_END:
	case EVENT_SCOPE_END:
	case EVENT_SPAN_SKIPPED:
	case EVENT_DETAILED_BEGIN:
	case EVENT_DETAILED_END:
	case EVENT_CACHE_HIT:
		on_site_event(analyzer, event, type);
		break;
	case EVENT_ATTRIBUTE:
		attributes_on_event(analyzer, as_attribute(event));
		break;
	case EVENT_REQUEST_BEGIN:
		requests_on_begin(analyzer, as_request_begin(event));
		break;
	case EVENT_REQUEST_TRACE:
		requests_on_trace(analyzer, as_request_trace(event));
		break;
	case EVENT_REQUEST_END:
		requests_on_end(analyzer, as_request_end(event));
		break;
	case EVENT_SPAN_ABANDON:
		if ((thread = threads_find(analyzer, as_span_abandon(event).thread, true)))
			native_hear(analyzer, thread);
		spans_on_abandon(analyzer, thread,
				 sites_get_labelled(analyzer, as_span_abandon(event).site));
		break;

	case EVENT_STACK_SAMPLE:
		samples_on_event(analyzer, as_stack_sample(event));
		break;
	case EVENT_TIME_PROFILE_BEGIN:
		time_profile_on_begin(analyzer, as_time_profile_begin(event).tick_ns);
		break;
	case EVENT_TIME_SAMPLE:
		time_profile_on_sample(analyzer, as_time_sample(event));
		break;
	case EVENT_TIME_TOTAL:
		time_profile_on_total(analyzer, as_time_total(event));
		break;
	case EVENT_USER_BINARY:
		on_binary_message(analyzer, cap->running, as_user_binary(event).bytes);
		break;
	case EVENT_CODE_OBJECT:
		functions_on_object(analyzer, as_code_object(event));
		break;
	case EVENT_FUNCTION:
		functions_define(analyzer, as_function(event).id % FUNCTION_IDS,
				 as_function(event));
		break;

	case EVENT_COUNTER:
		gauges_on_counter(analyzer, as_counter(event));
		break;
	case EVENT_RESIDENT:
		gauges_on_resident(analyzer, as_resident(event).bytes);
		break;
	case EVENT_CPU_TIME:
		gauges_on_cpu_time(analyzer, as_cpu_time(event));
		stalls_on_cpu_time(analyzer, as_cpu_time(event));
		break;
	case EVENT_MARK:
		gauges_on_mark(analyzer, as_mark(event).site);
		break;
	case EVENT_USER_MARKER:
		if (!marker_is_of_ghc_phase(as_user_marker(event).text))
			gauges_on_marker(analyzer, as_user_marker(event).text);
		break;

	case EVENT_CAP_CREATE:
	case EVENT_CAP_DISABLE:
	case EVENT_CAP_ENABLE:
		caps_on_change(analyzer, type, as_cap_create(event).cap);
		break;
	case EVENT_GC_IDLE:
	case EVENT_GC_WORK:
	case EVENT_GC_DONE:
		if (IS_OBSERVED(analyzer, gc_phase_ended))
			gc_on_phase(analyzer, cap, type);
		break;
	case EVENT_HEAP_PROFILE_BEGIN ... EVENT_HEAP_BIO_SAMPLE_BEGIN:
	case EVENT_INFO_TABLE:
		heap_on_event(analyzer, event);
		break;
	case EVENT_TICKY_SAMPLE:
		analyzer->awaits_exit |= IS_OBSERVED(analyzer, event);
		break;

	case EVENT_RTS_IDENTIFIER:
		about_on_rts(analyzer, as_rts_identifier(event).version);
		break;
	case EVENT_RTS_SETUP:
		about_on_setup(analyzer, as_rts_setup(event));
		break;
	case EVENT_PROGRAM_ARGS:
		about_on_arguments(analyzer, as_program_args(event).arguments);
		break;
	case EVENT_PROCESS_ID:
		analyzer->pid = analyzer->opts.pid ? analyzer->opts.pid : as_process_id(event).pid;
		break;
	case EVENT_WALL_CLOCK:
		event_read_wall_clock(event, &analyzer->unix_ns_at_zero);
		break;
	case EVENT_NOTICE:
		if (analyzer->opts.live || !late_names_outdate(as_notice(event).text))
			about_add_notice(analyzer, as_notice(event).text);
		break;
	case EVENT_LOST:
		losses_on_event(analyzer, event->cap, as_lost(event));
		heap_on_event(analyzer, event);
		break;
	case EVENT_FORMAT_VERSION:
		if (as_format_version(event).version > RECORDING_VERSION)
			analyzer->error = -EPROTONOSUPPORT;
		break;
	case EVENT_CARRIED_THREAD:
		checkpoint_on_thread(analyzer, as_carried_thread(event));
		break;
	case EVENT_CARRIED_SPAN:
		checkpoint_on_span(analyzer, event->cap, as_carried_span(event));
		break;
	case EVENT_CARRIED_UNKNOWN:
		native_on_carried_unknown(analyzer, as_carried_unknown(event));
		break;
	case EVENT_CARRIED_SPAN_MORE:
		checkpoint_on_span_more(analyzer, as_carried_span_more(event));
		break;
	case EVENT_CARRIED_REQUEST:
		requests_on_carried(analyzer, checkpoint_latest_span(analyzer),
				    as_carried_request(event));
		break;
	case EVENT_CARRIED_ATTRIBUTES:
		checkpoint_on_attributes(analyzer, as_carried_attributes(event).packed);
		break;
	case EVENT_CARRIED_OTEL_SPAN:
		otel_on_carried_span(analyzer, checkpoint_latest_span(analyzer),
				     as_carried_otel_span(event));
		break;
	case EVENT_CARRIED_INSTRUMENT:
		otel_on_instrument(analyzer, as_carried_instrument(event));
		break;
	case EVENT_SPAN_PREFIXES:
		prefixes_on_event(analyzer, as_span_prefixes(event).strings);
		break;
	case EVENT_CARRIED_CHILD:
		checkpoint_on_child(analyzer, as_carried_child(event).thread);
		break;
	case EVENT_CHECKPOINT_END:
		checkpoint_on_end(analyzer, as_checkpoint_end(event));
		break;
	default:
		if (is_from_ghc)
			gc_on_event(analyzer, cap, event);
		else
			about_on_other_event(analyzer, type);
	}
}

/* After `to_ns`, only what GHC logs at exit is still wanted. */
static void on_event_past_end(struct analyzer *analyzer, const struct event *event)
{
	if (event->type == EVENT_TICKY_DEFINITION)
		OBSERVE(analyzer, event, event);
	else if (heap_breakdown(analyzer) == HEAP_BY_BIOGRAPHY)
		heap_on_event(analyzer, event);
}

/* Takes any event. Returns false once no later one is needed. */
static NOINLINE bool take_event(struct analyzer *analyzer, const struct event *event)
{
	if (event->time_ns >= analyzer->next_cut_ns && !intervals_pass(analyzer, event->time_ns)) {
		if (analyzer->awaits_exit)
			on_event_past_end(analyzer, event);
		return analyzer->awaits_exit;
	}
	if (event->time_ns >= analyzer->now_ns) {
		analyzer->now_ns = event->time_ns;
	} else if (event_is_traced(event->type)) {
		analyzer->run[RUN_LATE_EVENTS]++;
		if (analyzer->now_ns - event->time_ns >= analyzer->opts.slow_ns / 4)
			analyzer->late_until_ns = analyzer->now_ns;
	}
	analyzer->run[RUN_EVENTS]++;
	OBSERVE(analyzer, event, event);
	if (analyzer->caps_with_lost_events)
		losses_on_cap_resumed(analyzer, event);
	analyzer->run[RUN_EVENTS] -= !event_is_traced(event->type);

	const bool is_from_ghc = event->type < EVENT_FORMAT_VERSION;
	struct cap *cap = is_from_ghc ? caps_get(analyzer, event->cap) : NULL;

	if (cap || !is_from_ghc)
		dispatch(analyzer, cap, event, event->type);
	return true;
}

/* The same, for each entry of a run. */
static NOINLINE bool take_run(struct analyzer *analyzer, const struct event *run)
{
	const bool wants_each = IS_OBSERVED(analyzer, event) ||
				IS_OBSERVED(analyzer, span_opened) ||
				IS_OBSERVED(analyzer, span_ended) ||
				IS_OBSERVED(analyzer, stopwatch) || analyzer->caps_with_lost_events;
	struct run_reader reader = run_read(run);
	const struct event *event;
	union run_event room;

	do {
		if (!wants_each)
			runs_take_spans(analyzer, &reader);
		event = run_next(&reader, &room);
	} while (event && take_event(analyzer, event));
	return !event;
}

static ALWAYS_INLINE void begin_event(struct analyzer *analyzer, const struct event *event)
{
	analyzer->now_ns = event->time_ns;
	analyzer->run[RUN_EVENTS]++;
}

static ALWAYS_INLINE bool take_if(struct analyzer *analyzer, struct cap *cap,
				  const struct event *event, uint32_t peeked, uint16_t type)
{
	if ((uint16_t)peeked != type || unlikely(type < EVENT_FORMAT_VERSION && !cap))
		return false;
	begin_event(analyzer, event);
	dispatch(analyzer, cap, event, type);
	return true;
}

static ALWAYS_INLINE bool take_if_span(struct analyzer *analyzer, const struct cap *cap,
				       const struct event *event, uint32_t peeked, bool starts)
{
	const struct prefix *prefix = starts ? &analyzer->syntax.start : &analyzer->syntax.stop;
	const struct strview text = {(const char *)event->payload, event->size};

	if (peeked != prefix->peeked || unlikely(!cap || !prefix_surely_begins(prefix, text)))
		return false;
	begin_event(analyzer, event);
	(starts ? spans_on_start_text : spans_on_stop_text)(analyzer, cap->running,
							    prefix_skip(prefix, text));
	return true;
}

/*
 * A quicker take_event() for the most frequent types. Returns the first event that it leaves.
 *
 * The processor often guesses wrongly what comes next. So each event is peeked at one step early,
 * and a wrong guess is found with no wait for memory. A peek at the batch's end is not used.
 */
static ALWAYS_INLINE const struct event *take_frequent(struct analyzer *analyzer,
						       const struct event *event,
						       const struct event *end,
						       struct lookahead *ahead)
{
	if (IS_OBSERVED(analyzer, event) || analyzer->caps_with_lost_events || event >= end)
		return event;

	uint32_t peeked = span_syntax_peek(&analyzer->syntax, event);

	while (event < end && event->time_ns >= analyzer->now_ns &&
	       event->time_ns < analyzer->next_cut_ns) {
		const struct event *next = event_next(event);
		const uint32_t next_peeked = span_syntax_peek(&analyzer->syntax, next);
		struct cap *cap = caps_find_recent(analyzer, event->cap);

		if (!(take_if_span(analyzer, cap, event, peeked, true) ||
		      take_if_span(analyzer, cap, event, peeked, false) ||
		      take_if(analyzer, cap, event, peeked, EVENT_RUN_THREAD) ||
		      take_if(analyzer, cap, event, peeked, EVENT_STOP_THREAD) ||
		      take_if(analyzer, cap, event, peeked, EVENT_THREAD_WAKEUP) ||
		      take_if(analyzer, cap, event, peeked, EVENT_USER_MESSAGE) ||
		      take_if(analyzer, cap, event, peeked, EVENT_SPAN_BEGIN) ||
		      take_if(analyzer, cap, event, peeked, EVENT_SPAN_END)))
			break;
		if (ahead)
			lookahead_step(ahead, analyzer);
		else
			event_prefetch_later(event);
		event = next;
		peeked = next_peeked;
	}
	return event;
}

/* `ahead` may be NULL. The compiler makes a version for each case. */
static ALWAYS_INLINE void take_batch(struct analyzer *analyzer, const struct event_batch *batch,
				     struct lookahead *ahead)
{
	const struct event *event = (const void *)batch->bytes, *end = event_batch_end(batch);

	while ((event = take_frequent(analyzer, event, end, ahead)) < end &&
	       (event->type == EVENT_NATIVE_RUN ? take_run : take_event)(analyzer, event)) {
		event = event_next(event);
		if (ahead)
			lookahead_step(ahead, analyzer);
	}
}

int analyzer_feed(struct analyzer *analyzer, const struct event_batch *batch)
{
	struct lookahead ahead;

	if (batch->size && !analyzer->has_events && analyzer->started && !analyzer->opts.live)
		intervals_move_start(analyzer,
				     ((const struct event *)(const void *)batch->bytes)->time_ns);
	analyzer->has_events |= batch->size != 0;
	if (names_count(&analyzer->labels) > LOOKAHEAD_FROM_LABELS) {
		lookahead_init(&ahead, analyzer, batch);
		take_batch(analyzer, batch, &ahead);
	} else {
		take_batch(analyzer, batch, NULL);
	}
	return analyzer->error;
}
