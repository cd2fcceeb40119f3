/*
 * What has happened inside an open span: the spans within it, plain messages, its longest wait,
 * where its waits went and its stack samples. A span gets a context with the first of these, and
 * passes it to the span round it.
 */
#pragma once

#include "analyzer/samples/samples.h"
#include "analyzer/threads/waits.h"

#define SPAN_CONTEXT_INNER 8
#define SPAN_CONTEXT_MESSAGE_BYTES 200

/* Spans of one label. Time in which several threads had one open counts once. */
struct inner {
	const struct label *label;
	uint64_t count, total_ns;
	uint64_t first_ns;          /* the earliest start */
	uint64_t from_ns, until_ns; /* the latest stretch with no gap */
	bool is_shared;             /* some were on another thread */
};

static inline struct inner inner_between(const struct label *label, uint64_t count,
					 uint64_t from_ns, uint64_t until_ns)
{
	return (struct inner){label, count, until_ns - from_ns, from_ns, from_ns, until_ns};
}

struct span_context {
	struct span_context *next_spare;
	uint8_t inner_count;
	bool more_inner; /* some shorter inner spans were left out */
	uint8_t message_bytes;
	uint8_t wait_reason;
	uint64_t label_bits; /* bit N is clear if no inner label has index N, modulo 64 */
	uint64_t wait_ns;
	uint64_t blocked_in_gc_ns;
	struct stack_tally *stacks; /* or NULL */
	struct waker waker;
	struct wait_cause cause;
	struct inner inner[SPAN_CONTEXT_INNER];
	char messages[SPAN_CONTEXT_MESSAGE_BYTES]; /* each is a byte of length, then its text */
};

void span_context_add_messages(struct span_context *context, const struct span_context *from);

/* Waits count only if they were those of the `same_thread`. */
void span_context_merge(struct span_context *context, const struct span_context *from,
			bool same_thread);

/* For a label that may be among the inner ones already, or may find no room. */
void span_context_join_inner(struct span_context *context, const struct inner *inner);

static inline void span_context_init(struct span_context *context)
{
	/* Only what is read while it is empty: gcc makes a slow loop of a memset() of this size. */
	context->inner_count = context->message_bytes = context->wait_reason = 0;
	context->more_inner = false;
	context->stacks = NULL;
	context->label_bits = context->wait_ns = context->blocked_in_gc_ns = context->cause.ns = 0;
	context->waker = context->cause.by = (struct waker){0};
}

static inline uint64_t label_bit(const struct label *label)
{
	return UINT64_C(1) << label->name.index % 64;
}

/* A place for a label that is surely new among the inner ones, if there is room. Otherwise NULL. */
static ALWAYS_INLINE struct inner *span_context_new_inner(struct span_context *context,
							  const struct label *label)
{
	const bool is_new = !(context->label_bits & label_bit(label));

	context->label_bits |= label_bit(label);
	return is_new && likely(context->inner_count < SPAN_CONTEXT_INNER)
		       ? &context->inner[context->inner_count++]
		       : NULL;
}

static inline void span_context_add_inner(struct span_context *context, struct inner inner)
{
	struct inner *place = span_context_new_inner(context, inner.label);

	if (place)
		*place = inner;
	else
		span_context_join_inner(context, &inner);
}

static ALWAYS_INLINE void span_context_add_wait(struct span_context *context, uint64_t wait_ns,
						enum wait_reason reason, struct waker waker)
{
	if (wait_ns <= context->wait_ns)
		return;
	context->wait_ns = wait_ns;
	context->wait_reason = reason;
	waker_assign(&context->waker, waker);
}

static inline void span_context_forget_waits(struct span_context *context)
{
	waker_assign(&context->waker, (struct waker){0});
	waker_assign(&context->cause.by, (struct waker){0});
	context->wait_ns = context->blocked_in_gc_ns = context->cause.ns = 0;
}

/* Gives the span a context, if it has none. NULL when memory runs out. */
static ALWAYS_INLINE struct span_context *span_context_of(struct analyzer *analyzer,
							  struct span *span)
{
	struct span_context *context = analyzer->spare_contexts;

	if (span->context)
		return span->context;
	if (likely(context))
		analyzer->spare_contexts = context->next_spare;
	else if (!(context = analyzer_got(analyzer, malloc(sizeof(*context)))))
		return NULL;
	span_context_init(context);
	return span->context = context;
}

void span_context_on_message(struct analyzer *analyzer, struct span *span, struct strview text);

/* Adds the context of a span that ends to that of a span round it, which may take it over. */
void span_context_move(struct analyzer *analyzer, struct span *span, struct span *outer);

/* The span so far, as one that is inside `outer`. A copy of a whole struct would be slower. */
static ALWAYS_INLINE void inner_set(struct inner *inner, const struct analyzer *analyzer,
				    const struct span *span, const struct span *outer)
{
	inner->label = span->label;
	inner->count = 1;
	inner->total_ns = analyzer->now_ns - span->start_ns;
	inner->first_ns = inner->from_ns = span->start_ns;
	inner->until_ns = analyzer->now_ns;
	inner->is_shared = span->thread != outer->thread;
}

static ALWAYS_INLINE void span_context_add_span(struct span_context *context,
						const struct analyzer *analyzer,
						const struct span *span, const struct span *outer)
{
	struct inner *place = span_context_new_inner(context, span->label), known;

	if (place) {
		inner_set(place, analyzer, span, outer);
		return;
	}
	inner_set(&known, analyzer, span, outer);
	span_context_join_inner(context, &known);
}

static ALWAYS_INLINE void span_context_pass_on(struct analyzer *analyzer, struct span *span,
					       struct span *outer)
{
	if (span->context)
		span_context_move(analyzer, span, outer);
	if (span_context_of(analyzer, outer))
		span_context_add_span(outer->context, analyzer, span, outer);
}

static ALWAYS_INLINE void span_context_release(struct analyzer *analyzer,
					       struct span_context *context)
{
	thread_name_release(context->waker.name);
	thread_name_release(context->cause.by.name);
	if (unlikely(context->stacks))
		samples_release(context->stacks);
	context->next_spare = analyzer->spare_contexts;
	analyzer->spare_contexts = context;
}

void span_contexts_finish(struct analyzer *analyzer);
