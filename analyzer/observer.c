/* Makes the public views from the analyzer's private state. */
#include "analyzer/gc/gc.h"
#include "analyzer/notify.h"
#include "analyzer/spans/attributes.h"
#include "analyzer/spans/context.h"
#include "analyzer/spans/outer.h"
#include "analyzer/spans/sites.h"
#include "analyzer/threads/threads.h"
#include "analyzer/threads/waits.h"

static ALWAYS_INLINE void view_thread(struct thread_view *view, struct traced_thread *thread)
{
	view->id = thread->id;
	view->state = thread->state;
	view->native = thread_is_shown_native(thread);
	view->stop_status = thread->stop_status;
	view->note = &thread->note;
	view->cap = thread->state == THREAD_RUNNING ? thread->cap->number : 0;
	if (unlikely(thread->unknown_thread))
		view->cap = container_of(thread, struct cap, unknown_thread)->number;
	view->is_unknown = thread->unknown_thread;
	view->since_ns = thread->changed_ns;
	view->label = thread->name ? thread->name->text : (struct strview){0};
}

static ALWAYS_INLINE void view_span(const struct analyzer *analyzer, struct span_view *view,
				    const struct span *span)
{
	size_t depth = 0;

	view->label = &span->label->name;
	view->subscript = span->subscript;
	view_thread(&view->thread, span->thread);
	view->id = (uintptr_t)span;
	view->start_ns = span->start_ns;
	view->outer_start_ns = span->below ? span->below->start_ns : TIME_NEVER;
	/* A span that was handed over may be older than those below it. */
	for (const struct span *next = span->below;
	     unlikely(next && next->was_handed && next->below) && depth++ < OUTER_DEPTH_MAX;
	     next = next->below)
		view->outer_start_ns = max_u64(view->outer_start_ns, next->below->start_ns);
	view->has_subscript =
		span->subscript_form != SUBSCRIPT_NONE && view->label != analyzer->labels.overflow;
	view->id_text = span->subscript_form == SUBSCRIPT_ID ? span->id_text : NULL;
	view->was_handed = span->was_handed;
	view->has_length = !span->label->is_ambiguous;
	view->has_waits = !span->was_stopped_elsewhere;
	view->unknown_ns = span->thread->native ? span->unknown_ns : 0;
	view->has_failed = span_has_failed(span);
	view->attributes = span_attributes(span);
	view->attributes_dropped = span->attributes ? span->attributes->dropped : 0;
	view->request = span->request_id ? &span->request : NULL;
	view->is_innermost = span == span->thread->top;
	memcpy(view->waits_ns, span->earlier_waits_ns, sizeof(view->waits_ns));
}

void notify_span_opened(const struct analyzer *analyzer, const struct span *span)
{
	struct span_view view;

	view_span(analyzer, &view, span);
	OBSERVER_CALL(analyzer, span_opened, &view);
}

void notify_span_ended(const struct analyzer *analyzer, const struct span *span, enum span_end end)
{
	struct span_view view;

	view_span(analyzer, &view, span);
	OBSERVER_CALL(analyzer, span_ended, &view, end);
}

void notify_stop_unmatched(const struct analyzer *analyzer, struct traced_thread *thread,
			   struct span_key key)
{
	struct span_view view = {.label = &key.label->name, .subscript = key.subscript};

	view_thread(&view.thread, thread);
	OBSERVER_CALL(analyzer, stop_unmatched, &view);
}

void notify_thread_changing(const struct analyzer *analyzer, struct traced_thread *thread,
			    enum thread_state next)
{
	struct thread_view view;

	view_thread(&view, thread);
	OBSERVER_CALL(analyzer, thread_changing, &view, next);
}

struct run_view analyzer_run(const struct analyzer *analyzer)
{
	return (struct run_view){
		.flags = analyzer->flags,
		.pid = analyzer->pid,
		.program = analyzer->program,
		.start_ns = analyzer->start_ns,
		.unix_ns_at_zero = analyzer->unix_ns_at_zero,
		.whole_since_ns = analyzer->whole_since_ns,
		.is_in_gap = analyzer->caps_with_lost_events,
	};
}

struct span_neighbours analyzer_span_neighbours(struct analyzer *analyzer,
						const struct span_view *view)
{
	struct span *span = (struct span *)(uintptr_t)view->id;
	const unsigned ends_seen = span->label->ends_seen;
	const struct outers outers = span_outers_at_end(analyzer, span);

	span->label->ends_seen = ends_seen; /* the analyzer has yet to count this end */
	return (struct span_neighbours){(uintptr_t)(outers.joined ?: outers.nearest),
					view->is_innermost ? 0 : (uintptr_t)span->above};
}

void analyzer_span_stacks(const struct span_view *view, struct stack_tally *stacks)
{
	const struct span *span = (const struct span *)(uintptr_t)view->id;

	for (size_t depth = 0; depth < OUTER_DEPTH_MAX; depth++, span = span->above) {
		if (span->context && span->context->stacks)
			stack_tally_add_all(stacks, span->context->stacks);
		if (span == span->thread->top || span->is_interleaved)
			break;
	}
}

enum thread_presence analyzer_find_thread(const struct analyzer *analyzer, uint32_t id, bool native,
					  struct thread_view *out)
{
	struct traced_thread *thread = threads_find(analyzer, id, native);

	if (thread && out)
		view_thread(out, thread);
	if (thread || native)
		return thread ? THREAD_IS_ALIVE : THREAD_IS_UNSEEN;
	if (analyzer->threads.finished[id % FINISHED_MEMORY] == id + 1)
		return THREAD_HAS_FINISHED;
	return id < analyzer->threads.forgotten_below ? THREAD_MAY_BE_FORGOTTEN : THREAD_IS_UNSEEN;
}

bool analyzer_saw_creation(const struct analyzer *analyzer, uint32_t id)
{
	const struct traced_thread *thread = threads_find(analyzer, id, false);

	return thread && thread->known_since_ns &&
	       thread->known_since_ns >= analyzer->whole_since_ns;
}

struct cap_view analyzer_cap(const struct analyzer *analyzer, uint16_t number)
{
	const struct cap *cap = caps_at(analyzer, (uint16_t)(number + 1));

	if (!cap)
		return (struct cap_view){0};
	return (struct cap_view){
		.exists = true,
		.in_gc = cap->in_gc,
		.has_thread = !cap->running->unknown_thread,
		.thread = cap->running->id,
	};
}

enum wait_reason analyzer_reason_for(const struct analyzer *analyzer,
				     const struct thread_view *thread, uint16_t waker_cap)
{
	const struct cap *cap = waker_cap == CAP_NONE ? NULL : caps_at(analyzer, waker_cap + 1);

	if (!cap || cap->running->unknown_thread || thread->stop_status != STOP_MVAR)
		return wait_reason_so_far(analyzer, thread->stop_status);
	return cap->running->name ? cap->running->name->serves : WAIT_REASON_MVAR;
}

size_t analyzer_cap_limit(const struct analyzer *analyzer)
{
	return max_u64(caps_slots(analyzer), 1) - 1;
}

size_t analyzer_label_count(const struct analyzer *analyzer)
{
	return names_count(&analyzer->labels);
}

const struct name *analyzer_label(const struct analyzer *analyzer, size_t index)
{
	return names_at(&analyzer->labels, index);
}

const struct name *analyzer_folded_label(const struct analyzer *analyzer)
{
	return analyzer->labels.overflow;
}

uint32_t *analyzer_rank_labels(const struct analyzer *analyzer)
{
	struct ranked_row *ranked = tally_rank(&analyzer->totals, DELTA_SPAN, span_total_ns);
	size_t count = analyzer->totals.rows[DELTA_SPAN].count;
	uint32_t *indices = ranked ? calloc(count + 1, sizeof(*indices)) : NULL;

	for (size_t i = 0; indices && i <= count; i++)
		indices[i] = i < count ? ranked[i].row->key : LABEL_NONE;
	free(ranked);
	return indices;
}

const char *analyzer_span_prefix(const struct analyzer *analyzer, bool starts)
{
	return (starts ? &analyzer->syntax.start : &analyzer->syntax.stop)->text.bytes;
}

static const struct site_view *view_site(const struct site *site)
{
	return site ? &site->view : NULL;
}

const struct site_view *analyzer_find_site(const struct analyzer *analyzer, uint32_t number)
{
	return view_site(sites_find(analyzer, number));
}

const struct site_view *analyzer_get_site(struct analyzer *analyzer, uint32_t number)
{
	return view_site(sites_get(analyzer, number));
}

const struct site_view *analyzer_label_site(const struct analyzer *analyzer UNUSED,
					    const struct name *label)
{
	return view_site(((const struct label *)label)->site);
}
