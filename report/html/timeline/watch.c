/* Turns what the analyzer sees into segments. */
#include "eventlog/attributes.h"
#include "report/html/timeline/timeline.h"

#define CHUNK_BYTES (16 << 10) /* of events */
#define COPY_STEP 32
#define PREFETCH_BYTES 768 /* a chunk's buffers have left the cache by the time they are reused */

static ALWAYS_INLINE void add(struct timeline *timeline, uint64_t to_ns, struct segment segment)
{
	struct buffer *segments = &timeline->detail.open.segments;
	struct segment *room = (void *)buffer_reserve(segments, sizeof(segment));

	segment.to_ns = to_ns;
	if (unlikely(!room || segment.to_ns < timeline->input.opts->first_ns))
		return;
	__builtin_prefetch((char *)room + PREFETCH_BYTES, 1);
	*room = segment;
	segments->size += sizeof(segment);
}

static void add_for_cap(struct timeline *timeline, uint64_t now_ns, uint16_t cap,
			enum cap_activity state, uint64_t from_ns)
{
	if (from_ns < now_ns)
		add(timeline, now_ns,
		    (struct segment){from_ns, .what = cap, .kind = SEGMENT_CAP, .state = state});
}

static void on_gc_phase_ended(void *context, uint64_t now_ns, uint16_t cap, enum gc_phase phase,
			      uint64_t start_ns)
{
	add_for_cap(context, now_ns, cap, CAP_COLLECTING + phase, start_ns);
}

static void on_pause_changed(void *context, uint64_t now_ns, const struct pause_view *pause)
{
	if (pause->end_ns != TIME_NEVER)
		add(context, now_ns, (struct segment){pause->requested_ns, .kind = SEGMENT_PAUSE});
}

static void set_lost(struct timeline *timeline, uint64_t now_ns, uint16_t cap, bool is_lost)
{
	struct cap_track *track = cap == CAP_NONE ? NULL : tracks_cap(timeline, cap);

	if (!track || track->is_lost == is_lost)
		return;
	if (!is_lost)
		add_for_cap(timeline, now_ns, cap, CAP_LOST, track->lost_since_ns);
	timeline->lost_caps += is_lost ? 1 : -1;
	track->is_lost = is_lost;
	track->lost_since_ns = now_ns;
}

void timeline_end(struct timeline *timeline, uint64_t now_ns)
{
	for (size_t cap = 0; cap < BUFFER_COUNT(&timeline->caps, void *); cap++)
		set_lost(timeline, now_ns, cap, false);
	tracks_close_chunk(timeline, now_ns, true);
}

static ALWAYS_INLINE void keep_event(struct timeline *timeline, uint64_t now_ns,
				     const struct event *event)
{
	struct buffer *events = &timeline->detail.open.events;

	if (unlikely(events->size >= CHUNK_BYTES))
		tracks_close_chunk(timeline, now_ns, false);

	const size_t size = min_u64(event->size, PAYLOAD_KEPT);
	uint8_t *room = buffer_reserve(events, sizeof(*event) + PAYLOAD_KEPT + EVENT_OVERREAD);
	struct event *kept = (void *)room;

	if (unlikely(!room))
		return;
	__builtin_prefetch(room + PREFETCH_BYTES, 1);
	*kept = (struct event){now_ns, event->type, event->cap, size};
	memcpy(kept->payload, event->payload, COPY_STEP);
	if (unlikely(size > COPY_STEP))
		memcpy(kept->payload, event->payload, size);
	events->size += event_stride(size);
}

static NOINLINE void on_note(struct timeline *timeline, uint64_t now_ns, const struct event *event)
{
	struct strview text;
	enum note_kind kind = note_read(timeline->input.analyzer, event, &text);

	if (kind != NOTE_KINDS && now_ns >= timeline->input.opts->first_ns)
		notes_add(&timeline->notes[kind], now_ns, text);
}

static void on_message(struct timeline *timeline, uint64_t now_ns, const struct event *event)
{
	struct strview name;
	int64_t value;

	if (!event_is_whole(event))
		return;
	if (counter_parse(event->type == EVENT_TEXT ? as_text(event).text
						    : as_user_message(event).text,
			  &name, &value))
		counters_add(&timeline->counters, now_ns, name, (struct decimal){value});
	else
		on_note(timeline, now_ns, event);
}

static void add_arrow(struct timeline *timeline, uint64_t now_ns, uint32_t thread, enum arrow arrow)
{
	add(timeline, now_ns,
	    (struct segment){now_ns, .thread = thread, .what = timeline->cap, .kind = SEGMENT_ARROW,
			     .state = arrow});
}

static void on_loss(struct timeline *timeline, uint64_t now_ns, const struct event *event)
{
	const enum loss_cause cause = as_lost(event).cause;

	if (cause == LOSS_PAUSED) {
		for (size_t cap = 0; cap < analyzer_cap_limit(timeline->input.analyzer); cap++)
			set_lost(timeline, now_ns, cap, true);
	} else if (cause != LOSS_JOINED) {
		set_lost(timeline, now_ns, event->cap, true);
	}
}

/* Returns whether the event list should have it. */
static NOINLINE bool on_rare_event(struct timeline *timeline, uint64_t now_ns,
				   const struct event *event)
{
	struct segment sampled;

	switch (event->type) {
	case EVENT_NATIVE_STRETCH:
	case EVENT_NATIVE_BLOCKED:
	case EVENT_NATIVE_STATE:
		if (native_states_read(timeline, now_ns, event, &sampled))
			add(timeline, sampled.to_ns, sampled);
		return true;
	case EVENT_MIGRATE_THREAD:
		if (event_is_whole(event))
			add_arrow(timeline, now_ns, as_migrate_thread(event).thread,
				  ARROW_MIGRATION);
		return true;
	case EVENT_LOST:
		if (event_is_whole(event))
			on_loss(timeline, now_ns, event);
		on_note(timeline, now_ns, event);
		return true;
	case EVENT_USER_MESSAGE:
	case EVENT_TEXT:
		on_message(timeline, now_ns, event);
		return true;
	case EVENT_USER_MARKER:
	case EVENT_MARK:
		on_note(timeline, now_ns, event);
		return true;
	case EVENT_COUNTER:
		if (event_is_whole(event))
			counters_add(&timeline->counters, now_ns,
				     analyzer_site_name(timeline->input.analyzer,
							as_counter(event).site),
				     (struct decimal){as_counter(event).value,
						      as_counter(event).places});
		return true;
	case EVENT_RESIDENT:
		if (event_is_whole(event))
			counters_add(&timeline->counters, now_ns, STRVIEW_LITERAL(COUNTER_RESIDENT),
				     (struct decimal){(int64_t)as_resident(event).bytes});
		return true;
	case EVENT_COST_CENTRE:
	case EVENT_HEAP_SAMPLE_STACK:
	case EVENT_HEAP_SAMPLE_LABEL:
	case EVENT_INFO_TABLE:
	case EVENT_TICKY_DEFINITION:
	case EVENT_TICKY_SAMPLE:
	case EVENT_STACK_SAMPLE:
	case EVENT_FUNCTION:
	case EVENT_CODE_OBJECT:
	case EVENT_PROGRAM_ENV: /* people share pages, and this may hold secrets */
	case EVENT_SITE:
	case EVENT_CLOCK:
		return false;
	default:
		return true;
	}
}

static ALWAYS_INLINE bool is_frequent(const struct timeline *timeline, const struct event *event)
{
	if (event->type == EVENT_USER_MESSAGE)
		return analyzer_is_span_message(timeline->input.analyzer,
						as_user_message(event).text);
	return event->type <= EVENT_STOP_THREAD || event->type == EVENT_SPAN_BEGIN ||
	       event->type == EVENT_SPAN_END || event->type == EVENT_DETAILED_BEGIN ||
	       event->type == EVENT_DETAILED_END || event->type == EVENT_SPAN_SKIPPED;
}

static void on_event(void *context, uint64_t now_ns, const struct event *event)
{
	struct timeline *timeline = context;

	timeline->cap = event->cap;
	if (unlikely(timeline->lost_caps) && event_is_traced(event->type))
		set_lost(timeline, now_ns, event->cap, false);
	if ((is_frequent(timeline, event) || on_rare_event(timeline, now_ns, event)) &&
	    likely(now_ns >= timeline->input.opts->first_ns))
		keep_event(timeline, now_ns, event);
}

static void on_wait_counted(void *context, uint64_t now_ns UNUSED, const struct wait_view *wait)
{
	struct timeline *timeline = context;

	timeline->woken = track_key(wait->thread, wait->native);
	timeline->waker = wait->direct_waker;
	timeline->has_waker = wait->has_waker;
}

static void on_thread_changing(void *context, uint64_t now_ns, const struct thread_view *thread,
			       enum thread_state next)
{
	struct timeline *timeline = context;
	uint16_t what = thread->state == THREAD_RUNNING && !thread->native ? thread->cap : 0;
	bool has_waker = false;

	/* A native thread may have no other segment that tells how long it lived. */
	if (unlikely(thread->state >= THREAD_FINISHED) &&
	    (!thread->native || next < THREAD_FINISHED))
		return;
	if (thread->state == THREAD_BLOCKED) {
		const bool is_woken_on_cap = next == THREAD_RUNNABLE && !thread->native;

		what = analyzer_reason_for(timeline->input.analyzer, thread,
					   is_woken_on_cap ? timeline->cap : CAP_NONE);
		has_waker = timeline->has_waker &&
			    timeline->woken == track_key(thread->id, thread->native);
		timeline->has_waker = false;
		if (is_woken_on_cap)
			add_arrow(context, now_ns, thread->id, ARROW_WAKE_UP);
	}
	add(context, now_ns,
	    (struct segment){
		    .from_ns = thread->since_ns,
		    .thread = thread->id,
		    .number = timeline->waker,
		    .what = what,
		    .kind = SEGMENT_THREAD,
		    .state = thread->state,
		    .thread_kind = thread->native,
		    .flags = has_waker ? SEGMENT_HAS_NUMBER : 0,
		    .is_last = next == THREAD_FINISHED,
	    });
}

static ALWAYS_INLINE unsigned span_flags(const struct span_view *span)
{
	const unsigned flags = (span->has_failed ? SEGMENT_HAS_FAILED : 0) |
			       (span->was_handed ? SEGMENT_IS_APART : 0);

	if (likely(!span->request))
		return span->has_subscript && !span->id_text && span->subscript <= UINT32_MAX
			       ? flags | SEGMENT_HAS_NUMBER
			       : flags;

	const unsigned facts = span->request->flags;

	return flags | (facts & REQUEST_HAS_STATUS ? SEGMENT_HAS_NUMBER : 0) |
	       (facts & (REQUEST_MADE | REQUEST_IS_PROCESS) ? SEGMENT_IS_MADE : SEGMENT_IS_SERVED) |
	       (facts & REQUEST_CUT_OFF ? SEGMENT_IS_CUT_OFF : 0);
}

static void on_span_ended(void *context, uint64_t now_ns, const struct span_view *span,
			  enum span_end how)
{
	const struct thread_view *thread = &span->thread;

	add(context, now_ns,
	    (struct segment){
		    .from_ns = span->start_ns,
		    .thread = unlikely(thread->is_unknown) ? thread->cap : thread->id,
		    .number = span->request ? span->request->status : span->subscript,
		    .what = span->label->index,
		    .kind = SEGMENT_SPAN,
		    .state = how,
		    .thread_kind =
			    unlikely(thread->is_unknown) ? THREAD_KIND_UNKNOWN : thread->native,
		    .flags = span_flags(span),
		    .is_outermost = span->outer_start_ns == TIME_NEVER,
	    });
}

static void on_thread_labelled(void *context, uint64_t now_ns, uint32_t id, bool native,
			       struct strview label)
{
	tracks_name_thread(context, now_ns,
			   track_key(id, native ? THREAD_KIND_NATIVE : THREAD_KIND_HASKELL), label);
}

static void timeline_init(void *state)
{
	struct timeline *timeline = state;

	timeline->detail.open.from_ns = timeline->input.opts->first_ns;
	timeline->counters.from_ns = timeline->input.opts->from_ns;
	tracks_init(timeline);
}

static void timeline_finish(void *state)
{
	struct timeline *timeline = state;

	tracks_finish(timeline);
	detail_finish(&timeline->detail);
	counters_finish(&timeline->counters);
	for (size_t i = 0; i < NOTE_KINDS; i++)
		buffer_finish(&timeline->notes[i].all);
}

const struct page_part timeline_part = {
	.name = "timeline",
	.state_size = sizeof(struct timeline),
	.init = timeline_init,
	.finish = timeline_finish,
	.observer.event = on_event,
	.observer.span_ended = on_span_ended,
	.observer.thread_changing = on_thread_changing,
	.observer.wait_counted = on_wait_counted,
	.observer.thread_labelled = on_thread_labelled,
	.observer.gc_phase_ended = on_gc_phase_ended,
	.observer.pause_changed = on_pause_changed,
	.write = timeline_write,
};
