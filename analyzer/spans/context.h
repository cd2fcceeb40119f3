/*
 * What has happened inside an open span: the spans within it, its thread's plain messages and its
 * longest wait. A span gets a context with the first of these, and passes it to the span round it.
 */
#pragma once

#include "analyzer/threads/waits.h"

#define SPAN_CONTEXT_INNER 8
#define SPAN_CONTEXT_MESSAGE_BYTES 200

struct inner {
	const struct label *label;
	uint64_t count, total_ns;
};

struct span_context {
	struct span_context *next_spare;
	uint8_t inner_count;
	bool more_inner; /* some shorter inner spans were left out */
	uint8_t message_bytes;
	uint8_t wait_reason;
	uint64_t label_bits; /* bit N is clear if no inner label has index N, modulo 64 */
	uint64_t wait_ns;
	struct waker waker;
	struct inner inner[SPAN_CONTEXT_INNER];
	char messages[SPAN_CONTEXT_MESSAGE_BYTES]; /* each is a byte of length, then its text */
};

void span_context_add_messages(struct span_context *context, const struct span_context *from);
void span_context_merge(struct span_context *context, const struct span_context *from);

/* For a label that may be among the inner ones already, or may find no room. */
void span_context_join_inner(struct span_context *context, const struct label *label,
			     uint64_t count, uint64_t total_ns);

static inline void span_context_init(struct span_context *context)
{
	memset(context, 0, offsetof(struct span_context, inner));
}

static inline uint64_t label_bit(const struct label *label)
{
	return UINT64_C(1) << label->name.index % 64;
}

static ALWAYS_INLINE void span_context_add_inner(struct span_context *context, struct inner inner)
{
	const bool is_new = !(context->label_bits & label_bit(inner.label));

	context->label_bits |= label_bit(inner.label);
	if (is_new && likely(context->inner_count < SPAN_CONTEXT_INNER))
		context->inner[context->inner_count++] = inner;
	else
		span_context_join_inner(context, inner.label, inner.count, inner.total_ns);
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

/* Adds the context of a span that ends to that of the span round it. */
void span_context_move(struct span_context *own, const struct label *label, struct span *outer);

/* The span ends. Spans that share only a capability are not known to be `nested`. */
static ALWAYS_INLINE void span_context_pass_on(struct analyzer *analyzer, struct span *span,
					       bool nested)
{
	struct span_context *own = span->context;
	struct span *outer = nested ? span->below : NULL;

	if (own && outer)
		span_context_move(own, span->label, outer);
	if (own && !(outer && outer->context == own)) {
		thread_name_release(own->waker.name);
		own->next_spare = analyzer->spare_contexts;
		analyzer->spare_contexts = own;
	}
	if (outer && span_context_of(analyzer, outer))
		span_context_add_inner(
			outer->context,
			(struct inner){span->label, 1, analyzer->now_ns - span->start_ns});
}

void span_contexts_finish(struct analyzer *analyzer);
