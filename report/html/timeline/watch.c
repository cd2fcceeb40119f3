/* Turns what the analyzer sees into segments. */
#include "analyzer/gc/gc.h"
#include "analyzer/threads/waits.h"
#include "report/html/timeline/timeline.h"

#define CHUNK_BYTES (16 << 10) /* of events */
#define COPY_STEP 32
#define PREFETCH_BYTES 768 /* a chunk's buffers have left the cache by the time they are reused */

/* Ends a segment now. */
static ALWAYS_INLINE void add(struct timeline *timeline, const struct analyzer *analyzer,
			      struct segment segment)
{
	struct buffer *segments = &timeline->detail.open.segments;
	struct segment *room = (void *)buffer_reserve(segments, sizeof(segment));

	segment.to_ns = analyzer->now_ns;
	if (unlikely(!room || segment.to_ns < timeline->opts->first_ns))
		return;
	__builtin_prefetch((char *)room + PREFETCH_BYTES, 1);
	*room = segment;
	segments->size += sizeof(segment);
}

static void add_for_cap(struct timeline *timeline, const struct analyzer *analyzer, uint16_t cap,
			enum cap_activity state, uint64_t from_ns)
{
	if (from_ns < analyzer->now_ns)
		add(timeline, analyzer,
		    (struct segment){from_ns, .cap = cap, .kind = SEGMENT_CAP, .state = state});
}

/* The analyzer's, if it has met it. */
static const struct cap *known_cap(const struct analyzer *analyzer, uint16_t number)
{
	uint16_t slot = number + 1;

	return caps_at(analyzer, slot);
}

/*
 * The capability that leads a collection works from start to end, but for when it says that it is
 * idle. The others wait until they say that they work.
 */
static NOINLINE void on_gc_event(struct timeline *timeline, const struct analyzer *analyzer,
				 const struct event *event)
{
	const struct cap *cap = known_cap(analyzer, event->cap);
	struct cap_track *track = event->cap == CAP_NONE ? NULL : tracks_cap(timeline, event->cap);
	bool in_gc = cap && cap->in_gc;

	if (!track || in_gc == (event->type == EVENT_GC_START))
		return;
	if (!in_gc) {
		track->leads = (cap && cap->requested_ns) || caps_slots(analyzer) <= 2;
		track->has_worked = false;
		track->state = CAP_COLLECTING;
		track->since_ns = analyzer->now_ns;
		if (cap && cap->requested_ns)
			add_for_cap(timeline, analyzer, event->cap, CAP_SYNCING, cap->requested_ns);
		return;
	}

	bool works = event->type == EVENT_GC_WORK || (event->type == EVENT_GC_DONE && track->leads);
	enum cap_activity next = works ? CAP_COLLECTING : CAP_GC_WAITING;

	if (!track->has_worked && !track->leads)
		track->state = CAP_GC_WAITING;
	track->has_worked = true;
	if (next == track->state)
		return;
	add_for_cap(timeline, analyzer, event->cap, track->state, track->since_ns);
	track->state = next;
	track->since_ns = analyzer->now_ns;
}

static void on_cap_collected(void *context, const struct analyzer *analyzer, const struct cap *cap)
{
	struct cap_track *track = cap->number == CAP_NONE ? NULL : tracks_cap(context, cap->number);

	if (track && track->has_worked && track->since_ns >= cap->gc_start_ns)
		add_for_cap(context, analyzer, cap->number, track->state, track->since_ns);
	else if (track)
		add_for_cap(context, analyzer, cap->number, CAP_COLLECTING, cap->gc_start_ns);
}

static void on_pause_changed(void *context, const struct analyzer *analyzer, bool paused)
{
	if (!paused)
		add(context, analyzer,
		    (struct segment){analyzer->pause_start_ns, .kind = SEGMENT_PAUSE});
}

static void set_lost(struct timeline *timeline, const struct analyzer *analyzer, uint16_t cap,
		     bool is_lost)
{
	struct cap_track *track = cap == CAP_NONE ? NULL : tracks_cap(timeline, cap);

	if (!track || track->is_lost == is_lost)
		return;
	if (!is_lost)
		add_for_cap(timeline, analyzer, cap, CAP_LOST, track->lost_since_ns);
	timeline->lost_caps += is_lost ? 1 : -1;
	track->is_lost = is_lost;
	track->lost_since_ns = analyzer->now_ns;
}

void timeline_end(struct timeline *timeline, const struct analyzer *analyzer)
{
	for (size_t cap = 0; cap < BUFFER_COUNT(&timeline->caps, void *); cap++)
		set_lost(timeline, analyzer, cap, false);
	tracks_close_chunk(timeline, analyzer, true);
}

static ALWAYS_INLINE void keep_event(struct timeline *timeline, const struct analyzer *analyzer,
				     const struct event *event)
{
	struct buffer *events = &timeline->detail.open.events;

	if (unlikely(events->size >= CHUNK_BYTES))
		tracks_close_chunk(timeline, analyzer, false);

	const size_t size = min_u64(event->size, PAYLOAD_KEPT);
	uint8_t *room = buffer_reserve(events, sizeof(*event) + PAYLOAD_KEPT + EVENT_OVERREAD);
	struct event *kept = (void *)room;

	if (unlikely(!room))
		return;
	__builtin_prefetch(room + PREFETCH_BYTES, 1);
	*kept = (struct event){analyzer->now_ns, event->type, event->cap, size};
	memcpy(kept->payload, event->payload, COPY_STEP);
	if (unlikely(size > COPY_STEP))
		memcpy(kept->payload, event->payload, size);
	events->size += event_stride(size);
}

static NOINLINE void on_note(struct timeline *timeline, const struct analyzer *analyzer,
			     const struct event *event)
{
	struct note_room room;
	struct strview text;
	enum note_kind kind = note_read(analyzer, event, &room, &text);

	if (kind != NOTE_KINDS && analyzer->now_ns >= timeline->opts->first_ns)
		notes_add(&timeline->notes[kind], analyzer->now_ns, text);
}

static void add_arrow(struct timeline *timeline, const struct analyzer *analyzer, uint32_t thread,
		      enum arrow arrow)
{
	add(timeline, analyzer,
	    (struct segment){analyzer->now_ns, .thread = thread, .cap = timeline->cap,
			     .kind = SEGMENT_ARROW, .state = arrow});
}

/* Returns whether the event list should have it. */
static NOINLINE bool on_rare_event(struct timeline *timeline, const struct analyzer *analyzer,
				   const struct event *event)
{
	switch (event->type) {
	case EVENT_GC_START:
	case EVENT_GC_IDLE:
	case EVENT_GC_WORK:
	case EVENT_GC_DONE:
		on_gc_event(timeline, analyzer, event);
		return true;
	case EVENT_MIGRATE_THREAD:
		if (event->size >= 4)
			add_arrow(timeline, analyzer, load_be32(event->payload), ARROW_MIGRATION);
		return true;
	case EVENT_LOST: {
		struct loss loss;

		if (event_read_loss(event, &loss) && loss.cause != LOSS_JOINED)
			set_lost(timeline, analyzer, event->cap, true);
		on_note(timeline, analyzer, event);
		return true;
	}
	case EVENT_USER_MESSAGE:
	case EVENT_USER_MARKER:
	case EVENT_TEXT:
	case EVENT_MARK:
		on_note(timeline, analyzer, event);
		return true;
	case EVENT_COUNTER:
		if (event->size >= 16)
			counters_add(&timeline->counters, analyzer, event);
		return true;
	case EVENT_COST_CENTRE:
	case EVENT_HEAP_SAMPLE_STACK:
	case EVENT_HEAP_SAMPLE_LABEL:
	case EVENT_INFO_TABLE:
	case EVENT_TICKY_DEFINITION:
	case EVENT_TICKY_SAMPLE:
	case EVENT_PROGRAM_ENV: /* a page gets passed round, and this may hold secrets */
	case EVENT_SITE:
	case EVENT_CLOCK:
		return false;
	default:
		return true;
	}
}

static ALWAYS_INLINE bool is_plain(const struct analyzer *analyzer, const struct event *event)
{
	struct strview text = event_text(event, 0);

	if (event->type == EVENT_USER_MESSAGE)
		return span_text_take_prefix(&analyzer->syntax, &text);
	return event->type <= EVENT_STOP_THREAD || event->type == EVENT_SPAN_BEGIN ||
	       event->type == EVENT_SPAN_END || event->type == EVENT_DETAILED_BEGIN ||
	       event->type == EVENT_DETAILED_END || event->type == EVENT_SPAN_SKIPPED;
}

static void on_event(void *context, const struct analyzer *analyzer, const struct event *event)
{
	struct timeline *timeline = context;

	timeline->cap = event->cap;
	if (unlikely(timeline->lost_caps) && event_is_traced(event->type))
		set_lost(timeline, analyzer, event->cap, false);
	if ((is_plain(analyzer, event) || on_rare_event(timeline, analyzer, event)) &&
	    likely(analyzer->now_ns >= timeline->opts->first_ns))
		keep_event(timeline, analyzer, event);
}

/* With -threaded, timers and sockets are waited for on an MVar: only the waker tells which. */
static enum wait_reason reason_for(const struct timeline *timeline, const struct analyzer *analyzer,
				   const struct traced_thread *thread, bool is_woken)
{
	enum wait_reason reason = wait_reason_of(thread->stop_status);
	const struct cap *cap = is_woken ? known_cap(analyzer, timeline->cap) : NULL;

	if (reason == WAIT_REASON_MVAR && cap && cap->running->name)
		return cap->running->name->serves;
	return reason;
}

static void on_thread_changing(void *context, const struct analyzer *analyzer,
			       const struct traced_thread *thread, enum thread_state next)
{
	uint32_t reason = 0;

	if (unlikely(thread->state >= THREAD_FINISHED) && !thread->native)
		return;
	/* A native thread's track is drawn from its spans. */
	enum thread_state state = thread->native ? THREAD_UNKNOWN : thread->state;

	if (state == THREAD_BLOCKED) {
		reason = reason_for(context, analyzer, thread, next == THREAD_RUNNABLE);
		if (next == THREAD_RUNNABLE)
			add_arrow(context, analyzer, thread->id, ARROW_WAKE_UP);
	}
	add(context, analyzer,
	    (struct segment){
		    .from_ns = thread->changed_ns,
		    .thread = thread->id,
		    .what = reason,
		    .cap = state == THREAD_RUNNING ? thread->cap->number : 0,
		    .kind = SEGMENT_THREAD,
		    .state = state,
		    .thread_kind = thread->native,
		    .is_last = next == THREAD_FINISHED,
	    });
}

static void on_span_ended(void *context, const struct analyzer *analyzer, const struct span *span,
			  enum span_end how)
{
	const struct traced_thread *thread = span->thread;

	add(context, analyzer,
	    (struct segment){
		    .from_ns = span->start_ns,
		    .thread = unlikely(thread->unknown_thread)
				      ? container_of(thread, struct cap, unknown_thread)->number
				      : thread->id,
		    .what = span->label->name.index,
		    .kind = SEGMENT_SPAN,
		    .state = how,
		    .thread_kind =
			    unlikely(thread->unknown_thread) ? THREAD_KIND_UNKNOWN : thread->native,
		    .is_outermost = !span->below,
	    });
}

static void on_thread_labelled(void *context, const struct analyzer *analyzer, uint32_t id,
			       bool native, struct strview label)
{
	tracks_name_thread(context, analyzer,
			   track_key(id, native ? THREAD_KIND_NATIVE : THREAD_KIND_HASKELL), label);
}

struct observer timeline_observer(struct timeline *timeline)
{
	return (struct observer){
		.context = timeline,
		.event = on_event,
		.span_ended = on_span_ended,
		.thread_changing = on_thread_changing,
		.thread_labelled = on_thread_labelled,
		.cap_collected = on_cap_collected,
		.pause_changed = on_pause_changed,
	};
}
