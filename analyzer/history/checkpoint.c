#include "analyzer/history/checkpoint.h"

#include "analyzer/about.h"
#include "analyzer/gc/gc.h"
#include "analyzer/history/intervals.h"
#include "analyzer/samples/functions.h"
#include "analyzer/samples/time_profile.h"
#include "analyzer/spans/attributes.h"
#include "analyzer/spans/charges.h"
#include "analyzer/spans/otel.h"
#include "analyzer/spans/prefixes.h"
#include "analyzer/spans/requests.h"
#include "analyzer/spans/spans.h"
#include "analyzer/threads/scheduler.h"

enum carried_span_flag {
	CARRIED_NATIVE = 1,
	CARRIED_TEXT = 2,
	CARRIED_NO_THREAD = 4,
	CARRIED_APART = 8,
};

enum carried_thread_flag {
	CARRIED_SAMPLED_WAIT = 2, /* beside CARRIED_NATIVE */
};

/* What earlier events showed the trace to hold. The first three are as in a snapshot's flags. */
#define HOLDS_FLAGS (SNAPSHOT_HAS_SCHEDULER | SNAPSHOT_HAS_GC | SNAPSHOT_HAS_SPARKS)
#define HOLDS_GC_STATS 8
_Static_assert(HOLDS_FLAGS == 7 && THREAD_UNKNOWN == 5, "these are stored");

#define PUT(cap, ...) event_add(events, analyzer->now_ns, cap, PAYLOAD(__VA_ARGS__))

static void put_process(const struct analyzer *analyzer, struct buffer *events)
{
	struct strview arguments =
		analyzer->arguments.size ? analyzer->arguments : analyzer->program;
	uint64_t unix_ns = analyzer->unix_ns_at_zero + analyzer->now_ns;
	const struct rts_setup setup = about_setup(analyzer);

	if (analyzer->unix_ns_at_zero != FIGURE_NONE)
		PUT(CAP_NONE, wall_clock, .seconds = unix_ns / NS_PER_S,
		    .nanoseconds = unix_ns % NS_PER_S);
	if (analyzer->pid)
		PUT(CAP_NONE, process_id, .pid = analyzer->pid);
	if (arguments.size)
		PUT(CAP_NONE, program_args, .arguments = {arguments.bytes, arguments.size + 1});
	if (analyzer->rts.size)
		PUT(CAP_NONE, rts_identifier, .version = analyzer->rts);
	if (setup.generations)
		PUT(CAP_NONE, heap_info, .generations = setup.generations,
		    .max_bytes = setup.max_heap_bytes, .nursery_bytes = setup.nursery_bytes);
	if (setup.generations || analyzer->has_setup)
		PUT(CAP_NONE, rts_setup, setup.rtsopts, setup.choices, setup.cpus, setup.millicpus);
}

int analyzer_write_names(const struct analyzer *analyzer, struct buffer *events)
{
	const struct traced_thread *thread;

	for (size_t i = 0; i < BUFFER_COUNT(&analyzer->sites, struct site *); i++) {
		const struct site *site = BUFFER_ITEMS(&analyzer->sites, struct site *)[i];

		if (site)
			PUT(CAP_NONE, site, i, site->view.line, site->storage);
	}
	for (size_t at = 0; (thread = map_next(&analyzer->threads.by_key, &at));) {
		if (thread->name && thread->native)
			PUT(CAP_NONE, native_thread, thread->id, thread->name->text);
		else if (thread->name)
			PUT(CAP_NONE, thread_label, thread->id, thread->name->text);
	}
	functions_write_definitions(analyzer, events);
	time_profile_write_checkpoint(analyzer, events);
	return events->failed ? -ENOMEM : 0;
}

static void put_cap(const struct analyzer *analyzer, struct buffer *events, const struct cap *cap)
{
	const uint64_t *sparks = cap->sparks;

	if (cap->allocated)
		PUT(cap->number, heap_allocated, .bytes = cap->allocated);
	if (analyzer->flags & SNAPSHOT_HAS_SPARKS)
		PUT(cap->number, spark_counters, sparks[0], sparks[1], sparks[2], sparks[3],
		    sparks[4], sparks[5]);
	if (cap->disabled)
		PUT(CAP_NONE, cap_disable, cap->number);
	if (cap->requested_ns)
		PUT(cap->number, request_seq_gc, );
	if (cap->in_gc)
		PUT(cap->number, gc_start, );
	if (!cap->running->unknown_thread)
		PUT(cap->number, run_thread, cap->running->id);
}

static void put_caps(const struct analyzer *analyzer, struct buffer *events)
{
	for_each_real_cap (cap, analyzer)
		PUT(CAP_NONE, cap_create, cap->number);
	for_each_real_cap (cap, analyzer)
		put_cap(analyzer, events, cap);
	if (analyzer->live_bytes)
		PUT(0, heap_live, .bytes = analyzer->live_bytes);
	if (analyzer->size_bytes)
		PUT(0, heap_size, .bytes = analyzer->size_bytes);
}

static void put_thread(const struct analyzer *analyzer, struct buffer *events,
		       const struct traced_thread *thread)
{
	PUT(CAP_NONE, carried_thread, .thread = thread->id,
	    .native = thread->native | thread->is_wait_sampled * CARRIED_SAMPLED_WAIT,
	    .state = thread->state, .stop_status = thread->stop_status,
	    .since_ns = thread->waiting_since_ns, .known_since_ns = thread->known_since_ns,
	    .age_ns = analyzer->now_ns - thread->born_ns,
	    .forked_in = thread->forked_in ? thread->forked_in->name.text : (struct strview){0});
	native_put_thread(analyzer, events, thread);
}

static void put_span(const struct analyzer *analyzer, struct buffer *events,
		     const struct span *span)
{
	const struct traced_thread *thread = span->thread;
	const struct name *name = &span->label->name;
	uint16_t cap = thread->unknown_thread
			       ? container_of(thread, struct cap, unknown_thread)->number
			       : CAP_NONE;
	uint16_t flags = thread_is_shown_native(thread) * CARRIED_NATIVE |
			 thread->is_stand_in * CARRIED_APART | span->is_text * CARRIED_TEXT |
			 thread->unknown_thread * CARRIED_NO_THREAD;
	/* A name's category lies right after it. */
	struct strview texts = {name->text.bytes, name->text.size + name->category.size};

	PUT(cap, carried_span, .thread = thread->id, .flags = flags, .name_size = name->text.size,
	    .start_ns = span->start_ns, .subscript = span->subscript,
	    .runnable_ns = span->earlier_waits_ns[WAIT_RUNNABLE],
	    .gc_ns = span->earlier_waits_ns[WAIT_GC],
	    .blocked_ns = span->earlier_waits_ns[WAIT_BLOCKED], .texts = texts);
	if (span->earlier_waits_ns[WAIT_FOREIGN] || span->was_handed ||
	    span->subscript_form != (span->subscript ? SUBSCRIPT_SIGNED : SUBSCRIPT_NONE))
		PUT(CAP_NONE, carried_span_more, span->earlier_waits_ns[WAIT_FOREIGN],
		    span->subscript_form, span->was_handed,
		    strview_of(span->subscript_form == SUBSCRIPT_ID ? span->id_text : ""));
	if (span->attributes)
		PUT(CAP_NONE, carried_attributes, span_attributes(span));
	requests_put_span(analyzer, events, span);
	otel_put_span(analyzer, events, span);
	cds_list_for_each_entry_reverse (thread, &span->children, siblings) {
		if (!thread->is_stand_in)
			PUT(CAP_NONE, carried_child, thread->id);
	}
}

static void put_threads_and_spans(const struct analyzer *analyzer, struct buffer *events)
{
	const struct traced_thread *thread;
	const struct span *span;

	if (analyzer->threads.forgotten_count)
		PUT(CAP_NONE, notice,
		    .text = strview_of("there were too many threads to keep, so the largest groups "
				       "leave out idle threads that started before these events"));
	for (size_t at = 0; (thread = map_next(&analyzer->threads.by_key, &at));)
		put_thread(analyzer, events, thread);
	cds_list_for_each_entry (span, &analyzer->spans, by_age) {
		put_span(analyzer, events, span);
		if (!span->thread->is_stand_in)
			native_put_span(analyzer, events, span);
		if (span == span->thread->top && span->thread->state == THREAD_FINISHED)
			put_thread(analyzer, events, span->thread);
	}
}

int analyzer_write_checkpoint(struct analyzer *analyzer, struct buffer *events)
{
	spans_settle(analyzer);
	if (analyzer->has_events)
		PUT(CAP_NONE, lost, .cause = LOSS_JOINED);
	if (analyzer->flags & SNAPSHOT_PAUSED)
		PUT(CAP_NONE, lost, .cause = LOSS_PAUSED);
	put_process(analyzer, events);
	prefixes_write_checkpoint(analyzer, events);
	otel_put_instruments(analyzer, events);
	put_caps(analyzer, events);
	heap_write_checkpoint(analyzer, events);
	analyzer_write_names(analyzer, events);
	put_threads_and_spans(analyzer, events);
	PUT(CAP_NONE, checkpoint_end, analyzer->whole_since_ns,
	    (analyzer->flags & HOLDS_FLAGS) | analyzer->has_gc_stats * HOLDS_GC_STATS);
	return events->failed ? -ENOMEM : 0;
}

void checkpoint_on_thread(struct analyzer *analyzer, struct carried_thread_fields carried)
{
	struct traced_thread *thread = threads_get(analyzer, carried.thread, carried.native & 1);
	enum thread_state state = min_u64(carried.state, THREAD_UNKNOWN);

	if (thread && state == THREAD_FINISHED) {
		scheduler_finish_thread(analyzer, thread);
	} else if (thread) {
		thread->stop_status = carried.stop_status;
		thread->was_carried = true;
		/* A running Haskell thread has had its EVENT_RUN_THREAD, with its capability. */
		if (state != THREAD_RUNNING || thread->native)
			thread_set_state(analyzer, thread, state);
		thread->blocked_mark_ns = thread->stopped_mark_ns;
		thread->waiting_since_ns = min_u64(carried.since_ns, analyzer->now_ns);
		thread->known_since_ns = carried.known_since_ns;
		thread->born_ns = analyzer->now_ns - min_u64(carried.age_ns, analyzer->now_ns);
		if (carried.forked_in.size)
			thread->forked_in =
				labels_get(analyzer, carried.forked_in, (struct strview){0}, 0)
					.label;
		thread->is_wait_sampled = thread->native && state == THREAD_BLOCKED &&
					  carried.native & CARRIED_SAMPLED_WAIT;
	}
}

void checkpoint_on_span(struct analyzer *analyzer, uint16_t cap_number,
			struct carried_span_fields carried)
{
	struct strview name = {carried.texts.bytes, min_u64(carried.name_size, carried.texts.size)};
	struct strview category = {name.bytes + name.size, carried.texts.size - name.size};
	struct cap *cap = spans_make_room(analyzer) ? caps_get(analyzer, cap_number) : NULL;
	struct traced_thread *thread =
		carried.flags & CARRIED_NO_THREAD
			? (cap ? &cap->unknown_thread : NULL)
			: threads_get(analyzer, carried.thread, carried.flags & CARRIED_NATIVE);
	struct span_key key = labels_get(analyzer, name, category, carried.subscript);
	struct span past = {
		.start_ns = min_u64(carried.start_ns, analyzer->now_ns),
		.earlier_waits_ns = {carried.runnable_ns, carried.gc_ns, carried.blocked_ns},
		.is_text = carried.flags & CARRIED_TEXT,
	};
	uint64_t left_ns = analyzer->now_ns - past.start_ns;

	for (size_t i = 0; i < WAITS; i++)
		left_ns -= past.earlier_waits_ns[i] = min_u64(past.earlier_waits_ns[i], left_ns);
	if (!cap || !thread || !key.label ||
	    (carried.flags & CARRIED_APART && !(thread = threads_add_stand_in(analyzer, thread))))
		return;
	if (!past.is_text)
		thread->heard_ns = max_u64(thread->heard_ns, past.start_ns);
	spans_carry(analyzer, thread, key, &past);
	if (thread->native && !analyzer->error)
		native_on_carried_span(analyzer, thread->top);
}

struct span *checkpoint_latest_span(struct analyzer *analyzer)
{
	return analyzer->span_count ? container_of(analyzer->spans.prev, struct span, by_age)
				    : NULL;
}

void checkpoint_on_span_more(struct analyzer *analyzer, struct carried_span_more_fields more)
{
	struct span *span = analyzer->opts.matching_only ? NULL : checkpoint_latest_span(analyzer);

	if (!span)
		return;
	span->earlier_waits_ns[WAIT_FOREIGN] +=
		min_u64(more.foreign_ns,
			span->settled_ns - span->start_ns - waits_sum(span->earlier_waits_ns));
	span->was_handed = more.was_handed;
	span->subscript_form = more.subscript_form ? SUBSCRIPT_SIGNED : SUBSCRIPT_NONE;
	if (more.subscript_form == SUBSCRIPT_ID)
		span_set_id(span, more.id_text);
}

void checkpoint_on_attributes(struct analyzer *analyzer, struct strview packed)
{
	struct span *span = checkpoint_latest_span(analyzer);

	for (struct attribute next; span && attribute_next(&packed, &next);) {
		next.is_number &= is_numeral(next.value);
		attributes_set_on(analyzer, span, next);
	}
}

void checkpoint_on_child(struct analyzer *analyzer, uint32_t id)
{
	struct traced_thread *thread = threads_find(analyzer, id, false);
	struct span *span = analyzer->opts.matching_only ? NULL : checkpoint_latest_span(analyzer);

	if (span && thread && thread != span->thread && !thread->works_for)
		span_add_child(analyzer, span, thread);
}

void checkpoint_on_end(struct analyzer *analyzer, struct checkpoint_end_fields end)
{
	analyzer->whole_since_ns = end.whole_since_ns;
	analyzer->flags |= end.contents & HOLDS_FLAGS;
	analyzer->has_gc_stats |= (end.contents & HOLDS_GC_STATS) != 0;
	analyzer->joined = false;
	intervals_restart(analyzer);
}
