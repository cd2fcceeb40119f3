#include "analyzer/history/checkpoint.h"

#include "analyzer/gc/gc.h"
#include "analyzer/history/intervals.h"
#include "analyzer/spans/spans.h"
#include "analyzer/threads/threads.h"
#include "analyzer/threads/waits.h"

#define CARRIED_THREAD_SIZE 24
#define CARRIED_SPAN_HEAD 48

enum carried_span_flag {
	CARRIED_NATIVE = 1,
	CARRIED_TEXT = 2,
	CARRIED_NO_THREAD = 4
};

/* What earlier events showed the trace to hold. The first three are as in a snapshot's flags. */
#define HOLDS_FLAGS (SNAPSHOT_HAS_SCHEDULER | SNAPSHOT_HAS_GC | SNAPSHOT_HAS_SPARKS)
#define HOLDS_GC_STATS 8
_Static_assert(HOLDS_FLAGS == 7 && THREAD_UNKNOWN == 5 && WAITS == 3, "these are stored");

struct checkpoint {
	const struct analyzer *analyzer;
	struct buffer *events;
	uint8_t nowhere[EVENT_OVERREAD]; /* takes a payload when memory has run out */
};

/* Returns the zeroed front of the payload, which `tail` follows. */
static uint8_t *put(struct checkpoint *checkpoint, uint16_t type, uint16_t cap, size_t size,
		    struct strview tail)
{
	tail.size = min_u64(tail.size, EVENT_PAYLOAD_MAX - size);

	struct event head = {checkpoint->analyzer->now_ns, type, cap, size + tail.size};
	uint8_t *payload = event_append(checkpoint->events, head, NULL);

	if (payload && tail.size)
		memcpy(payload + size, tail.bytes, tail.size);
	return payload ? payload : checkpoint->nowhere;
}

static uint8_t *put_fixed(struct checkpoint *checkpoint, uint16_t type, uint16_t cap, size_t size)
{
	return put(checkpoint, type, cap, size, (struct strview){0});
}

static void put_process(struct checkpoint *checkpoint)
{
	const struct analyzer *analyzer = checkpoint->analyzer;
	struct strview arguments =
		analyzer->arguments.size ? analyzer->arguments : analyzer->program;
	uint64_t unix_ns = analyzer->unix_ns_at_zero + analyzer->now_ns;

	if (analyzer->unix_ns_at_zero != FIGURE_NONE)
		store_be32(store_be64(put_fixed(checkpoint, EVENT_WALL_CLOCK, CAP_NONE, 16) + 4,
				      unix_ns / NS_PER_S),
			   unix_ns % NS_PER_S);
	if (analyzer->pid)
		store_be32(put_fixed(checkpoint, EVENT_PROCESS_ID, CAP_NONE, 8) + 4, analyzer->pid);
	if (arguments.size)
		put(checkpoint, EVENT_PROGRAM_ARGS, CAP_NONE, 4,
		    (struct strview){arguments.bytes, arguments.size + 1});
	if (analyzer->rts.size)
		put(checkpoint, EVENT_RTS_IDENTIFIER, CAP_NONE, 4, analyzer->rts);
}

static void put_names(struct checkpoint *checkpoint)
{
	const struct analyzer *analyzer = checkpoint->analyzer;
	const struct traced_thread *thread;

	for (size_t i = 0; i < BUFFER_COUNT(&analyzer->sites, struct site *); i++) {
		const struct site *site = BUFFER_ITEMS(&analyzer->sites, struct site *)[i];

		if (site)
			store_be32(
				store_be32(put(checkpoint, EVENT_SITE, CAP_NONE, 8, site->storage),
					   i),
				site->view.line);
	}
	for (size_t at = 0; (thread = map_next(&analyzer->threads, &at));) {
		if (thread->name)
			store_be32(put(checkpoint,
				       thread->native ? EVENT_NATIVE_THREAD : EVENT_THREAD_LABEL,
				       CAP_NONE, 4, thread->name->text),
				   thread->id);
	}
}

static void put_cap(struct checkpoint *checkpoint, const struct cap *cap)
{
	if (cap->allocated)
		store_be64(put_fixed(checkpoint, EVENT_HEAP_ALLOCATED, cap->number, 12) + 4,
			   cap->allocated);
	if (checkpoint->analyzer->flags & SNAPSHOT_HAS_SPARKS) {
		uint8_t *at = put_fixed(checkpoint, EVENT_SPARK_COUNTERS, cap->number, 56);

		for (size_t i = 0; i < ARRAY_SIZE(cap->sparks); i++)
			at = store_be64(at, cap->sparks[i]);
	}
	if (cap->disabled)
		store_be16(put_fixed(checkpoint, EVENT_CAP_DISABLE, CAP_NONE, 2), cap->number);
	if (cap->in_gc)
		put_fixed(checkpoint, EVENT_GC_START, cap->number, 0);
	if (!cap->running->unknown_thread)
		store_be32(put_fixed(checkpoint, EVENT_RUN_THREAD, cap->number, 4),
			   cap->running->id);
}

static void put_caps(struct checkpoint *checkpoint)
{
	const struct analyzer *analyzer = checkpoint->analyzer;
	struct cap *const *caps = BUFFER_ITEMS(&analyzer->caps, struct cap *);

	for (size_t slot = 1; slot < caps_slots(analyzer); slot++) {
		if (caps[slot])
			store_be16(put_fixed(checkpoint, EVENT_CAP_CREATE, CAP_NONE, 2), slot - 1);
	}
	for (size_t slot = 1; slot < caps_slots(analyzer); slot++) {
		if (caps[slot])
			put_cap(checkpoint, caps[slot]);
	}
	if (analyzer->live_bytes)
		store_be64(put_fixed(checkpoint, EVENT_HEAP_LIVE, 0, 12) + 4, analyzer->live_bytes);
	if (analyzer->size_bytes)
		store_be64(put_fixed(checkpoint, EVENT_HEAP_SIZE, 0, 12) + 4, analyzer->size_bytes);
}

static void put_thread(struct checkpoint *checkpoint, const struct traced_thread *thread)
{
	uint8_t *at = store_be32(
		put_fixed(checkpoint, EVENT_CARRIED_THREAD, CAP_NONE, CARRIED_THREAD_SIZE),
		thread->id);

	*at++ = thread->native;
	*at++ = thread->state;
	store_be64(store_be64(store_be16(at, thread->stop_status), thread->waiting_since_ns),
		   thread->known_since_ns);
}

static void put_span(struct checkpoint *checkpoint, const struct span *span)
{
	const struct traced_thread *thread = span->thread;
	const struct name *name = &span->label->name;
	uint16_t cap = thread->unknown_thread
			       ? container_of(thread, struct cap, unknown_thread)->number
			       : CAP_NONE;
	/* A name's category lies right after it. */
	struct strview texts = {name->text.bytes, name->text.size + name->category.size};
	uint8_t *at = store_be32(put(checkpoint, EVENT_CARRIED_SPAN, cap, CARRIED_SPAN_HEAD, texts),
				 thread->id);

	at = store_be16(at, thread->native * CARRIED_NATIVE | span->is_text * CARRIED_TEXT |
				    thread->unknown_thread * CARRIED_NO_THREAD);
	at = store_be64(store_be64(store_be16(at, name->text.size), span->start_ns),
			span->subscript);
	for (size_t i = 0; i < WAITS; i++)
		at = store_be64(at, span->earlier_waits_ns[i]);
}

static void put_threads_and_spans(struct checkpoint *checkpoint)
{
	const struct analyzer *analyzer = checkpoint->analyzer;
	const struct traced_thread *thread;

	for (size_t at = 0; (thread = map_next(&analyzer->threads, &at));)
		put_thread(checkpoint, thread);
	for (const struct cds_list_head *link = analyzer->spans.next; link != &analyzer->spans;
	     link = link->next) {
		const struct span *span = container_of(link, struct span, by_age);

		put_span(checkpoint, span);
		if (span == span->thread->top && span->thread->state == THREAD_FINISHED)
			put_thread(checkpoint, span->thread);
	}
}

int analyzer_write_names(const struct analyzer *analyzer, struct buffer *events)
{
	put_names(&(struct checkpoint){analyzer, events});
	return events->failed ? -ENOMEM : 0;
}

int analyzer_write_checkpoint(struct analyzer *analyzer, struct buffer *events)
{
	struct checkpoint checkpoint = {analyzer, events};

	spans_settle(analyzer);
	if (analyzer->has_events)
		event_put_loss(put_fixed(&checkpoint, EVENT_LOST, CAP_NONE, EVENT_LOST_SIZE),
			       LOSS_JOINED, 0, 0, 0);
	if (analyzer->flags & SNAPSHOT_PAUSED)
		event_put_loss(put_fixed(&checkpoint, EVENT_LOST, CAP_NONE, EVENT_LOST_SIZE),
			       LOSS_PAUSED, 0, 0, 0);
	put_process(&checkpoint);
	put_caps(&checkpoint);
	heap_write_checkpoint(analyzer, events);
	put_names(&checkpoint);
	put_threads_and_spans(&checkpoint);
	store_be32(store_be64(put_fixed(&checkpoint, EVENT_CHECKPOINT_END, CAP_NONE, 12),
			      analyzer->whole_since_ns),
		   (analyzer->flags & HOLDS_FLAGS) | analyzer->has_gc_stats * HOLDS_GC_STATS);
	return events->failed ? -ENOMEM : 0;
}

static void on_thread(struct analyzer *analyzer, const uint8_t *payload)
{
	struct traced_thread *thread = threads_get(analyzer, load_be32(payload), payload[4] & 1);
	enum thread_state state = min_u64(payload[5], THREAD_UNKNOWN);

	if (thread && state == THREAD_FINISHED) {
		thread_finish(analyzer, thread);
	} else if (thread) {
		thread->stop_status = load_be16(payload + 6);
		/* Which capability runs it, an EVENT_RUN_THREAD has said. */
		if (state != THREAD_RUNNING || thread->native)
			thread_set_state(analyzer, thread, state);
		thread->blocked_mark_ns = thread->stopped_mark_ns;
		thread->waiting_since_ns = min_u64(load_be64(payload + 8), analyzer->now_ns);
		thread->known_since_ns = load_be64(payload + 16);
	}
}

static void on_span(struct analyzer *analyzer, const struct event *event)
{
	const uint8_t *payload = event->payload;
	uint16_t flags = load_be16(payload + 4);
	struct strview texts = event_text(event, CARRIED_SPAN_HEAD);
	struct strview name = {texts.bytes, min_u64(load_be16(payload + 6), texts.size)};
	struct strview category = {name.bytes + name.size, texts.size - name.size};
	struct cap *cap = caps_get(analyzer, event->cap);
	struct traced_thread *thread =
		flags & CARRIED_NO_THREAD
			? (cap ? &cap->unknown_thread : NULL)
			: threads_get(analyzer, load_be32(payload), flags & CARRIED_NATIVE);
	struct span_key key = labels_get(analyzer, name, category, load_be64(payload + 16));
	struct span past = {.start_ns = min_u64(load_be64(payload + 8), analyzer->now_ns),
			    .is_text = flags & CARRIED_TEXT};
	uint64_t left_ns = analyzer->now_ns - past.start_ns;

	for (size_t i = 0; i < WAITS; i++)
		left_ns -= past.earlier_waits_ns[i] =
			min_u64(load_be64(payload + 24 + 8 * i), left_ns);
	if (!thread || !key.label)
		return;
	if (!past.is_text)
		thread->heard_ns = max_u64(thread->heard_ns, past.start_ns);
	spans_carry(analyzer, thread, key, &past);
}

static void on_end(struct analyzer *analyzer, const uint8_t *payload)
{
	uint32_t holds = load_be32(payload + 8);

	analyzer->whole_since_ns = load_be64(payload);
	analyzer->flags |= holds & HOLDS_FLAGS;
	analyzer->has_gc_stats |= (holds & HOLDS_GC_STATS) != 0;
	analyzer->joined = false;
	intervals_restart(analyzer);
}

void checkpoint_on_event(struct analyzer *analyzer, const struct event *event)
{
	if (event->type == EVENT_FORMAT_VERSION && load_be32(event->payload) > RECORDING_VERSION)
		analyzer->error = -EPROTONOSUPPORT;
	else if (event->type == EVENT_CARRIED_THREAD && event->size >= CARRIED_THREAD_SIZE)
		on_thread(analyzer, event->payload);
	else if (event->type == EVENT_CARRIED_SPAN && event->size >= CARRIED_SPAN_HEAD)
		on_span(analyzer, event);
	else if (event->type == EVENT_CHECKPOINT_END && event->size >= 12)
		on_end(analyzer, event->payload);
}
