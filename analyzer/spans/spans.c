#include "analyzer/spans/spans.h"

#include <stdlib.h>

#include "analyzer/about.h"
#include "analyzer/history/intervals.h"
#include "analyzer/notify.h"
#include "analyzer/spans/attributes.h"
#include "analyzer/spans/charges.h"
#include "analyzer/spans/index.h"
#include "analyzer/spans/otel_table.h"
#include "analyzer/spans/requests.h"
#include "analyzer/spans/scopes.h"
#include "analyzer/spans/sites.h"
#include "analyzer/threads/threads.h"

/* A span that was left with no end counts only if its length is known to within this. */
#define SKIP_DOUBT_NS NS_PER_MS

/* Where this is a constant, the compiler makes a version of a function that has only its work. */
enum span_path {
	PATH_ANY,
	PATH_PLAIN,     /* see is_plain() */
	PATH_STOPWATCH, /* a stopwatch is told, and nothing is charged */
};

static ALWAYS_INLINE void notify_end(const struct analyzer *analyzer, struct span *span,
				     enum span_end how, enum span_path path)
{
	if (path == PATH_STOPWATCH || IS_OBSERVED(analyzer, stopwatch))
		STOPWATCH_CALL(analyzer, span_ended, &span->label->name, span->subscript,
			       &span->note, how);
	else
		OBSERVE_VIEW(analyzer, span_ended, span, how);
}

static ALWAYS_INLINE void pass_on(struct analyzer *analyzer, struct span *span, bool plain)
{
	const struct outers outers = plain ? (struct outers){span_outer(analyzer, span)}
					   : span_outers_at_end(analyzer, span);

	/* In this order, as only a span on the same thread may take the context over. */
	if (outers.joined)
		span_context_pass_on(analyzer, span, outers.joined);
	if (outers.nearest && likely(outers.nearest != span))
		span_context_pass_on(analyzer, span, outers.nearest);
	if (span->context)
		span_context_release(analyzer, span->context);
	if (unlikely(!cds_list_empty(&span->children)))
		span_pass_children_on(analyzer, span);
}

/* Except on PATH_ANY, the span is the newest of a living thread, and is not indexed or a window. */
static ALWAYS_INLINE void span_close(struct analyzer *analyzer, struct span *span,
				     enum span_end how, enum span_path path)
{
	struct traced_thread *thread = span->thread;
	const bool plain = path != PATH_ANY;
	const bool charges = plain ? path == PATH_PLAIN : !analyzer->opts.matching_only;

	if (charges)
		span_settle(analyzer, span, plain);
	if (!plain)
		notify_end(analyzer, span, how, path);
	if (charges) {
		charge_end(analyzer, span, how == SPAN_END_STOPPED, plain);
		pass_on(analyzer, span, plain);
	} else {
		span->label->open[thread->native]--;
		span->label->ends_seen = 1;
	}
	if (unlikely(span->attributes) || (!plain && span->request_id && span_has_failed(span)))
		attributes_on_close(analyzer, span, charges && how == SPAN_END_STOPPED);
	span_leave_thread(analyzer, span, plain);
	cds_list_del(&span->by_age);
	if (!plain && unlikely(span->is_indexed)) {
		cds_list_del(&span->by_key);
		cds_list_del(&span->by_subscript);
	}
	if (!plain && unlikely(span->otel))
		otel_on_close(analyzer, span);
	if (!plain && span->request_id)
		requests_on_close(analyzer, span, thread);
	if (!plain && thread->is_stand_in && !thread->top)
		thread_release(analyzer, thread);
	else if (!plain && unlikely(thread->state == THREAD_FINISHED)) {
		cds_list_del(&span->orphans);
		analyzer->orphan_count--;
		if (!thread->top)
			thread_release(analyzer, thread);
	}
	if (!--analyzer->span_count)
		analyzer->run[RUN_IN_SPANS_NS] += analyzer->now_ns - analyzer->in_spans_mark_ns;
	span->below = analyzer->spare_spans;
	analyzer->spare_spans = span;
	if (!plain && unlikely(span->is_window))
		intervals_close_window(analyzer, span);
	if (path == PATH_STOPWATCH)
		notify_end(analyzer, span, how, path);
}

static NOINLINE void span_end(struct analyzer *analyzer, struct span *span, enum span_end how)
{
	span_close(analyzer, span, how, PATH_ANY);
}

static void span_abandon(struct analyzer *analyzer, struct span *span)
{
	span_end(analyzer, span, SPAN_END_ABANDONED);
}

static NOINLINE struct span *span_allocate(struct analyzer *analyzer)
{
	if (analyzer->span_count < analyzer->limits.open_spans) {
		analyzer->spare_spans = analyzer_got(analyzer, calloc(1, sizeof(struct span)));
		if (analyzer->spare_spans)
			CDS_INIT_LIST_HEAD(&analyzer->spare_spans->children);
	} else if (!cds_list_empty(&analyzer->orphans)) {
		span_abandon(analyzer, container_of(analyzer->orphans.next, struct span, orphans));
	} else {
		span_abandon(analyzer, container_of(analyzer->spans.next, struct span, by_age));
	}
	return analyzer->spare_spans;
}

static ALWAYS_INLINE void span_push(struct analyzer *analyzer, struct traced_thread *thread,
				    struct label *label, uint64_t subscript,
				    enum subscript_form form, bool is_text, enum span_path path)
{
	const bool plain = path != PATH_ANY;
	struct span *span = analyzer->spare_spans;

	if (!plain && unlikely(!span) && !(span = span_allocate(analyzer)))
		return;
	analyzer->spare_spans = span->below;
	if (!analyzer->span_count++)
		analyzer->in_spans_mark_ns = analyzer->now_ns;
	span->label = label;
	span->is_window =
		!plain && unlikely(label->is_window) && intervals_open_window(analyzer, span);
	span->thread = thread;
	span->subscript = subscript;
	span->start_ns = analyzer->now_ns;
	span->is_text = is_text;
	span->subscript_form = form;
	span->is_indexed = span->is_reported = span->is_interleaved = false;
	span->was_handed = span->was_stopped_elsewhere = false;
	if (plain ? path == PATH_STOPWATCH : analyzer->opts.matching_only)
		label->open[thread->native]++;
	else
		charge_start(analyzer, span, plain);
	cds_list_add_tail(&span->by_age, &analyzer->spans);
	span_join_thread(span);
	if (plain ? path == PATH_STOPWATCH : IS_OBSERVED(analyzer, stopwatch))
		STOPWATCH_CALL(analyzer, span_opened, &label->name, subscript, &span->note,
			       thread->native);
	else if (!plain)
		OBSERVE_VIEW(analyzer, span_opened, span);
}

static NOINLINE void span_open(struct analyzer *analyzer, struct traced_thread *thread,
			       struct label *label, uint64_t subscript, enum subscript_form form,
			       bool is_text)
{
	span_push(analyzer, thread, label, subscript, form, is_text, PATH_ANY);
}

/* With no scheduler events, a stop may be that of any open span with the same name. */
static NOINLINE void stop_on_unknown_thread(struct analyzer *analyzer, struct span *span)
{
	struct label *label = span->label;

	if (!label->is_ambiguous && span->subscript_form == SUBSCRIPT_NONE && !span->subscript &&
	    label->open[false] > 1 && !(analyzer->flags & SNAPSHOT_HAS_SCHEDULER) &&
	    !analyzer->opts.matching_only) {
		label->is_ambiguous = true;
		if (!label->figures[SPAN_AMBIGUOUS])
			about_add_notice(
				analyzer,
				strview_of("some spans with the same name overlap, and the log "
					   "does not say which thread ran each, so their lengths "
					   "are unknown; run with +RTS -l to log the scheduler, or "
					   "number the spans, as in 'START 7 request'"));
	}
	span_end(analyzer, span, SPAN_END_STOPPED);
	label->is_ambiguous &= label->open[false] > 0;
}

static NOINLINE void stop_for_other_thread(struct analyzer *analyzer, struct traced_thread *thread,
					   struct span *span)
{
	struct span *request = span_prepare_hand_over(analyzer, span, thread);

	span_end(analyzer, span, SPAN_END_STOPPED);
	if (request)
		span_hand_over(analyzer, request, thread);
}

static void span_stop(struct analyzer *analyzer, struct traced_thread *thread, struct label *label,
		      uint64_t subscript, bool is_text)
{
	struct span *span = thread->top;

	if (unlikely(!span || span->label != label || span->subscript != subscript))
		span = span_seek(analyzer, thread, label, subscript, is_text);
	if (unlikely(!span)) {
		label_count(analyzer, label, SPAN_UNMATCHED_STOPS);
		OBSERVE_VIEW(analyzer, stop_unmatched, thread,
			     ((struct span_key){label, subscript}));
	} else if (unlikely(span->thread->unknown_thread)) {
		span->was_handed |= span->thread != thread;
		stop_on_unknown_thread(analyzer, span);
	} else if (unlikely(span->thread != thread)) {
		stop_for_other_thread(analyzer, thread, span);
	} else {
		label->is_handed |= span->was_handed;
		span_end(analyzer, span, SPAN_END_STOPPED);
	}
}

void spans_end(struct analyzer *analyzer, struct span *span, enum span_end how)
{
	span_end(analyzer, span, how);
}

bool spans_make_room(struct analyzer *analyzer)
{
	return analyzer->spare_spans || span_allocate(analyzer);
}

void spans_open(struct analyzer *analyzer, struct traced_thread *thread, struct span_key key)
{
	span_open(analyzer, thread, key.label, key.subscript, SUBSCRIPT_NONE, true);
}

void spans_stop(struct analyzer *analyzer, struct traced_thread *thread, struct span_key key)
{
	span_stop(analyzer, thread, key.label, key.subscript, true);
}

void spans_on_begin(struct analyzer *analyzer, struct traced_thread *thread,
		    const struct site *site)
{
	thread->heard_ns = analyzer->now_ns;
	span_open(analyzer, thread, site->key.label, site->key.subscript, SUBSCRIPT_NONE, false);
}

/* The span may have begun while its site was folded, in this analyzer or before a checkpoint. */
static struct span *span_of_site(struct analyzer *analyzer, struct traced_thread *thread,
				 const struct site *site)
{
	const struct label *others = (struct label *)analyzer->labels.overflow;

	if (thread->top && thread->top->subscript == site->hash)
		return thread->top;

	struct span *span =
		span_seek(analyzer, thread, site->key.label, site->key.subscript, false);

	return span || !others ? span : span_seek(analyzer, thread, others, site->hash, false);
}

static NOINLINE void stop_site_slowly(struct analyzer *analyzer, struct traced_thread *thread,
				      struct site *site)
{
	struct span *span = span_of_site(analyzer, thread, site);
	const struct span_key key =
		span ? (struct span_key){span->label, span->subscript} : site->key;

	if (span && site->key.subscript)
		site_warm(analyzer, site, analyzer->now_ns - span->start_ns);
	span_stop(analyzer, thread, key.label, key.subscript, false);
}

void spans_on_end(struct analyzer *analyzer, struct traced_thread *thread, struct site *site)
{
	struct span *span = thread->top;

	thread->heard_ns = analyzer->now_ns;
	if (likely(span && span->label == site->key.label &&
		   !(span->subscript | site->key.subscript)))
		span_end(analyzer, span, SPAN_END_STOPPED);
	else
		stop_site_slowly(analyzer, thread, site);
}

void spans_on_scope_end(struct analyzer *analyzer, struct traced_thread *thread,
			const struct site *site, struct scope_end_fields end)
{
	struct span *span = scopes_find(analyzer, site, end);

	thread->heard_ns = analyzer->now_ns;
	if (span) {
		span->is_interleaved = span != thread->top;
		span->was_stopped_elsewhere = span->thread != thread;
		span_end(analyzer, span, SPAN_END_STOPPED);
	} else {
		label_count(analyzer, site->key.label, SPAN_UNMATCHED_STOPS);
		OBSERVE_VIEW(analyzer, stop_unmatched, thread, site->key);
	}
}

void spans_on_skipped(struct analyzer *analyzer, struct traced_thread *thread, struct site *site,
		      bool unseen)
{
	struct span *span = span_of_site(analyzer, thread, site);

	if (!span)
		return;
	/* The scopes that were open inside it have been left too. */
	for (struct span *inner = thread->top, *below; inner != span; inner = below) {
		below = inner->below;
		if (!inner->is_text)
			span_abandon(analyzer, inner);
	}
	if (analyzer->now_ns - (unseen ? span->start_ns : thread->heard_ns) > SKIP_DOUBT_NS)
		span_abandon(analyzer, span);
	else
		stop_site_slowly(analyzer, thread, site);
}

void spans_on_abandon(struct analyzer *analyzer, struct traced_thread *thread,
		      const struct site *site)
{
	struct span *span = thread && site ? span_of_site(analyzer, thread, site) : NULL;

	if (span) {
		thread_touch(analyzer, thread);
		span_abandon(analyzer, span);
	}
}

void spans_on_detailed_begin(struct analyzer *analyzer, struct traced_thread *thread,
			     const struct site *site, struct detailed_begin_fields begin)
{
	struct label *label = analyzer->opts.by_detail && begin.detail.size
				      ? label_with_detail(analyzer, site, begin.detail)
				      : site->key.label;

	if (!label)
		return;
	span_open(analyzer, thread, label, begin.subscript ^ site->key.subscript,
		  begin.subscript ? SUBSCRIPT_SIGNED : SUBSCRIPT_NONE, false);
	if (analyzer->opts.detail_attribute && begin.detail.size && !analyzer->error)
		attributes_set_on(analyzer, thread->top,
				  (struct attribute){strview_of("detail"), begin.detail});
}

void spans_on_detailed_end(struct analyzer *analyzer, struct traced_thread *thread,
			   const struct site *site, struct detailed_end_fields end)
{
	struct span *span = thread->top;

	while (span && span->start_ns > end.start_ns)
		span = span->below;
	if (span && span->start_ns == end.start_ns) {
		span_end(analyzer, span, end.abandoned ? SPAN_END_ABANDONED : SPAN_END_STOPPED);
	} else {
		label_count(analyzer, site->key.label, SPAN_UNMATCHED_STOPS);
		OBSERVE_VIEW(analyzer, stop_unmatched, thread, site->key);
	}
}

void spans_carry(struct analyzer *analyzer, struct traced_thread *thread, struct span_key key,
		 const struct span *past)
{
	span_open(analyzer, thread, key.label, key.subscript,
		  key.subscript ? SUBSCRIPT_SIGNED : SUBSCRIPT_NONE, past->is_text);
	if (analyzer->error)
		return;
	thread->top->start_ns = past->start_ns;
	memcpy(thread->top->earlier_waits_ns, past->earlier_waits_ns,
	       sizeof(past->earlier_waits_ns));
}

void span_set_id(struct span *span, struct strview id)
{
	span->subscript_form = SUBSCRIPT_ID;
	*(char *)mempcpy(span->id_text, id.bytes, min_u64(id.size, ID_TEXT_SIZE - 1)) = '\0';
}

/* For a name that the two functions below could not recognize at once. */
static NOINLINE void on_any_name(struct analyzer *analyzer, struct traced_thread *thread,
				 struct strview name, uint64_t subscript, enum subscript_form form,
				 bool starts)
{
	const struct strview id = form == SUBSCRIPT_NONE && !analyzer->opts.classic_syntax
					  ? span_text_take_id(&name, &subscript)
					  : (struct strview){0};
	struct span_key key = labels_get_for_message(analyzer, name, subscript);

	if (!key.label)
		return;
	if (!starts) {
		span_stop(analyzer, thread, key.label, key.subscript, true);
		return;
	}
	span_open(analyzer, thread, key.label, key.subscript, form, true);
	if (id.size && !analyzer->error)
		span_set_id(thread->top, id);
}

static ALWAYS_INLINE void on_start(struct analyzer *analyzer, struct traced_thread *thread,
				   struct strview name, uint64_t subscript,
				   enum subscript_form form)
{
	struct label *label =
		is_short_name(name) ? labels_find_recent(analyzer, short_name_of(name)) : NULL;

	if (unlikely(!label))
		on_any_name(analyzer, thread, name, subscript, form, true);
	else if (likely(is_plain(analyzer, thread, label) && analyzer->spare_spans &&
			label->in_interval && label->has_states && !label->is_window))
		span_push(analyzer, thread, label, subscript, form, true, PATH_PLAIN);
	else if (analyzer->opts.observer.stopwatch && analyzer->spare_spans && !label->is_window)
		span_push(analyzer, thread, label, subscript, form, true, PATH_STOPWATCH);
	else
		span_open(analyzer, thread, label, subscript, form, true);
}

/* Most stops are for the thread's newest span, so its label needs no look-up. */
static ALWAYS_INLINE void on_stop(struct analyzer *analyzer, struct traced_thread *thread,
				  struct strview name, uint64_t subscript, enum subscript_form form)
{
	struct span *span = thread->top;

	if (unlikely(!span || span->subscript != subscript || !is_short_name(name) ||
		     !short_name_equals(&span->label->short_name, short_name_of(name))))
		on_any_name(analyzer, thread, name, subscript, form, false);
	else if (likely(is_plain(analyzer, thread, span->label) && !span->is_indexed &&
			!span->is_window && !span->label->is_joined &&
			analyzer->now_ns - span->start_ns <
				min_u64(span->label->slow_from_ns, NOTABLE_NS)))
		span_close(analyzer, span, SPAN_END_STOPPED, PATH_PLAIN);
	else if (analyzer->opts.observer.stopwatch && thread->state != THREAD_FINISHED &&
		 !span->is_indexed && !span->is_window)
		span_close(analyzer, span, SPAN_END_STOPPED, PATH_STOPWATCH);
	else
		span_stop(analyzer, thread, span->label, subscript, true);
}

static NOINLINE void on_any_subscript(struct analyzer *analyzer, struct traced_thread *thread,
				      struct strview text, bool starts)
{
	uint64_t subscript;
	struct strview name = span_text_split(text, &subscript);
	enum subscript_form form = name.size < text.size ? SUBSCRIPT_SIGNED : SUBSCRIPT_NONE;

	if (starts)
		on_start(analyzer, thread, name, subscript, form);
	else
		on_stop(analyzer, thread, name, subscript, form);
}

void spans_on_start_text(struct analyzer *analyzer, struct traced_thread *thread,
			 struct strview text)
{
	const bool has_digits = span_text_may_have_subscript(text);
	uint64_t subscript = 0;

	if (has_digits && !span_text_take_digits(&text, &subscript))
		on_any_subscript(analyzer, thread, text, true);
	else
		on_start(analyzer, thread, text, subscript,
			 has_digits ? SUBSCRIPT_SIGNED : SUBSCRIPT_NONE);
}

void spans_on_stop_text(struct analyzer *analyzer, struct traced_thread *thread,
			struct strview text)
{
	const bool has_digits = span_text_may_have_subscript(text);
	uint64_t subscript = 0;

	if (has_digits && !span_text_take_digits(&text, &subscript))
		on_any_subscript(analyzer, thread, text, false);
	else
		on_stop(analyzer, thread, text, subscript,
			has_digits ? SUBSCRIPT_SIGNED : SUBSCRIPT_NONE);
}

void spans_orphan(struct analyzer *analyzer, struct traced_thread *thread)
{
	struct span *span = thread->top, *oldest = NULL;

	for (; span; span = span->below)
		oldest = span;
	for (span = oldest; span; span = span == thread->top ? NULL : span->above) {
		cds_list_add_tail(&span->orphans, &analyzer->orphans);
		analyzer->orphan_count++;
	}
	for (struct span *below, *next = thread->top; next; next = below) {
		below = next->below;
		if (!next->is_text)
			span_abandon(analyzer, next);
	}
	while (analyzer->orphan_count > analyzer->limits.orphan_spans)
		span_abandon(analyzer, container_of(analyzer->orphans.next, struct span, orphans));
}

void spans_abandon(struct analyzer *analyzer, struct traced_thread *thread)
{
	if (thread->top)
		thread_touch(analyzer, thread);
	while (thread->top)
		span_abandon(analyzer, thread->top);
}

void spans_abandon_all(struct analyzer *analyzer, bool native_too)
{
	struct span *span, *next;

	cds_list_for_each_entry_safe (span, next, &analyzer->spans, by_age) {
		if (native_too || !span->thread->native)
			span_abandon(analyzer, span);
	}
}

void spans_notify_open(struct analyzer *analyzer)
{
	struct span *span;

	cds_list_for_each_entry_reverse (span, &analyzer->spans, by_age)
		notify_end(analyzer, span, SPAN_END_STILL_OPEN, PATH_ANY);
}

void spans_finish(struct analyzer *analyzer)
{
	while (!cds_list_empty(&analyzer->spans)) {
		struct span *span = container_of(analyzer->spans.next, struct span, by_age);

		span->is_window = false;
		span_abandon(analyzer, span);
	}
	for (struct span *span; (span = analyzer->spare_spans); free(span))
		analyzer->spare_spans = span->below;
	for (size_t i = 0; i < names_count(&analyzer->labels); i++)
		histogram_finish(&labels_at(analyzer, i)->row.histogram);
	if (analyzer->labels_hold_totals)
		map_finish(&analyzer->totals.rows[DELTA_SPAN]);
	analyzer->labels_hold_totals = false;
	names_finish(&analyzer->labels);
	buffer_finish(&analyzer->labels_in_interval);
	buffer_finish(&analyzer->requests);
	free(analyzer->span_index);
}
