/* Turns what the analyzer sees into stretches. */
#include "analyzer/gc.h"
#include "analyzer/page/timeline/timeline.h"
#include "analyzer/waits.h"

#define CHUNK_BYTES (16 << 10) /* of events */
#define COPY_STEP 32
#define PREFETCH_BYTES 768 /* a chunk's buffers have left the cache by the time they are reused */

/* Ends a stretch now. */
static ALWAYS_INLINE void add(struct timeline *timeline, const struct analyzer *analyzer,
			      struct stretch stretch)
{
	struct buffer *stretches = &timeline->detail.open.stretches;
	struct stretch *room = (void *)buffer_reserve(stretches, sizeof(stretch));

	stretch.to_ns = analyzer->now_ns;
	if (unlikely(!room || stretch.to_ns < timeline->opts->first_ns))
		return;
	__builtin_prefetch((char *)room + PREFETCH_BYTES, 1);
	*room = stretch;
	stretches->size += sizeof(stretch);
}

static void add_for_cap(struct timeline *timeline, const struct analyzer *analyzer, uint16_t cap,
			enum cap_state state, uint64_t from_ns)
{
	if (from_ns < analyzer->now_ns)
		add(timeline, analyzer,
		    (struct stretch){from_ns, .cap = cap, .kind = STRETCH_CAP, .state = state});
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
	struct cap_lane *lane = event->cap == CAP_NONE ? NULL : lanes_cap(timeline, event->cap);
	bool in_gc = cap && cap->in_gc;

	if (!lane || in_gc == (event->type == EVENT_GC_START))
		return;
	if (!in_gc) {
		lane->leads = (cap && cap->requested_ns) || caps_slots(analyzer) <= 2;
		lane->has_worked = false;
		lane->state = CAP_COLLECTING;
		lane->since_ns = analyzer->now_ns;
		if (cap && cap->requested_ns)
			add_for_cap(timeline, analyzer, event->cap, CAP_SYNCING, cap->requested_ns);
		return;
	}

	bool works = event->type == EVENT_GC_WORK || (event->type == EVENT_GC_DONE && lane->leads);
	enum cap_state next = works ? CAP_COLLECTING : CAP_GC_WAITING;

	if (!lane->has_worked && !lane->leads)
		lane->state = CAP_GC_WAITING;
	lane->has_worked = true;
	if (next == lane->state)
		return;
	add_for_cap(timeline, analyzer, event->cap, lane->state, lane->since_ns);
	lane->state = next;
	lane->since_ns = analyzer->now_ns;
}

static void on_cap_collected(void *context, const struct analyzer *analyzer, const struct cap *cap)
{
	struct cap_lane *lane = cap->number == CAP_NONE ? NULL : lanes_cap(context, cap->number);

	if (lane && lane->has_worked && lane->since_ns >= cap->gc_start_ns)
		add_for_cap(context, analyzer, cap->number, lane->state, lane->since_ns);
	else if (lane)
		add_for_cap(context, analyzer, cap->number, CAP_COLLECTING, cap->gc_start_ns);
}

static void on_pause_changed(void *context, const struct analyzer *analyzer, bool paused)
{
	if (!paused)
		add(context, analyzer,
		    (struct stretch){analyzer->pause_start_ns, .kind = STRETCH_PAUSE});
}

static void set_lost(struct timeline *timeline, const struct analyzer *analyzer, uint16_t cap,
		     bool is_lost)
{
	struct cap_lane *lane = cap == CAP_NONE ? NULL : lanes_cap(timeline, cap);

	if (!lane || lane->is_lost == is_lost)
		return;
	if (!is_lost)
		add_for_cap(timeline, analyzer, cap, CAP_LOST, lane->lost_since_ns);
	timeline->lost_caps += is_lost ? 1 : -1;
	lane->is_lost = is_lost;
	lane->lost_since_ns = analyzer->now_ns;
}

void timeline_end(struct timeline *timeline, const struct analyzer *analyzer)
{
	for (size_t cap = 0; cap < BUFFER_COUNT(&timeline->caps, void *); cap++)
		set_lost(timeline, analyzer, cap, false);
	lanes_close_chunk(timeline, analyzer, true);
}

static ALWAYS_INLINE void keep_event(struct timeline *timeline, const struct analyzer *analyzer,
				     const struct event *event)
{
	struct buffer *events = &timeline->detail.open.events;

	if (unlikely(events->size >= CHUNK_BYTES))
		lanes_close_chunk(timeline, analyzer, false);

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
	struct slice text;
	enum note_kind kind = note_read(analyzer, event, &room, &text);

	if (kind != NOTE_KINDS && analyzer->now_ns >= timeline->opts->first_ns)
		notes_add(&timeline->notes[kind], analyzer->now_ns, text);
}

static void add_arrow(struct timeline *timeline, const struct analyzer *analyzer, uint32_t thread,
		      enum arrow arrow)
{
	add(timeline, analyzer,
	    (struct stretch){analyzer->now_ns, .thread = thread, .cap = timeline->cap,
			     .kind = STRETCH_ARROW, .state = arrow});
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
	struct slice text = event_text(event, 0);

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
	/* A native thread's lane is drawn from its spans. */
	enum thread_state state = thread->native ? THREAD_UNKNOWN : thread->state;

	if (state == THREAD_BLOCKED) {
		reason = reason_for(context, analyzer, thread, next == THREAD_RUNNABLE);
		if (next == THREAD_RUNNABLE)
			add_arrow(context, analyzer, thread->id, ARROW_WAKE_UP);
	}
	add(context, analyzer,
	    (struct stretch){
		    .from_ns = thread->changed_ns,
		    .thread = thread->id,
		    .what = reason,
		    .cap = state == THREAD_RUNNING ? thread->cap->number : 0,
		    .kind = STRETCH_THREAD,
		    .state = state,
		    .breed = thread->native,
		    .is_last = next == THREAD_FINISHED,
	    });
}

static void on_span_ended(void *context, const struct analyzer *analyzer, const struct span *span,
			  enum span_end how)
{
	const struct traced_thread *thread = span->thread;

	add(context, analyzer,
	    (struct stretch){
		    .from_ns = span->start_ns,
		    .thread = unlikely(thread->stand_in)
				      ? container_of(thread, struct cap, stand_in)->number
				      : thread->id,
		    .what = span->label->name.index,
		    .kind = STRETCH_SPAN,
		    .state = how,
		    .breed = unlikely(thread->stand_in) ? BREED_STAND_IN : thread->native,
		    .is_outermost = !span->below,
	    });
}

static void on_thread_labelled(void *context, const struct analyzer *analyzer, uint32_t id,
			       bool native, struct slice label)
{
	lanes_name_thread(context, analyzer, lane_key(id, native ? BREED_NATIVE : BREED_HASKELL),
			  label);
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
