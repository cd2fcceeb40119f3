/*
 * Which span another one is inside. On one thread that is the span below it. A thread that was
 * forked in a span works for that span. And spans with one subscript are one piece of work,
 * whichever threads they are on.
 */
#pragma once

#include "analyzer/state.h"

#define OUTER_DEPTH_MAX 8 /* so many spans are looked at, on the way out from one */

/* Either may be NULL. */
struct outers {
	struct span *nearest;
	struct span *joined; /* on another thread, by the subscript */
};

/* The span in which the thread works now, or NULL. */
static inline struct span *thread_newest_span(const struct traced_thread *thread)
{
	return thread->top ?: thread->works_for;
}

static inline struct span *span_under(const struct span *span)
{
	return span->below ?: span->thread->works_for;
}

/* Whether `other`, on the same thread as `span`, belongs to another request. */
static inline bool is_other_work(const struct span *span, const struct span *other)
{
	return span->subscript && other->subscript && span->subscript != other->subscript &&
	       (other->label == span->label || span->label->is_handed);
}

/* For a span with a subscript. Only with `may_join` does it look at other threads. */
struct outers span_find_outers(struct analyzer *analyzer, const struct span *span, bool may_join);

static ALWAYS_INLINE struct span *span_outer(struct analyzer *analyzer, const struct span *span)
{
	struct span *under = span_under(span);

	if (under && span->subscript && unlikely(under->subscript != span->subscript))
		return span_find_outers(analyzer, span, false).nearest;
	return under;
}

/* The outers of a span that ends. */
struct outers span_outers_at_end(struct analyzer *analyzer, struct span *span);

/* The thread has no span to work for yet. */
void span_add_child(struct analyzer *analyzer, struct span *span, struct traced_thread *thread);

/* One of the span's children opens its first span (1), or ends its last (-1). */
void span_count_busy_child(struct analyzer *analyzer, struct span *span, int change);

/* The span ends. Its children go on to work for the span round it. */
void span_pass_children_on(struct analyzer *analyzer, struct span *span);

/* Whether `thread` was forked, at any remove, in a span that `parent` still has open. */
bool thread_is_child_of(const struct traced_thread *thread, const struct traced_thread *parent);

/*
 * `taker` is about to stop another thread's span. What that thread did says nothing about the span.
 * If the span round it is of the same request, and such requests end elsewhere, `taker` takes it.
 */
struct span *span_prepare_hand_over(struct analyzer *analyzer, struct span *span,
				    const struct traced_thread *taker);

/* From one living thread to another. */
void span_move(struct analyzer *analyzer, struct span *span, struct traced_thread *taker);

/* Moves the span that span_prepare_hand_over() returned, and those of its request round it. */
void span_hand_over(struct analyzer *analyzer, struct span *span, struct traced_thread *taker);
