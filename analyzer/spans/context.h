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
	bool more_inner; /* shorter ones had no room */
	uint8_t message_bytes;
	uint8_t wait_reason;
	uint64_t wait_ns;
	struct waker waker;
	struct inner inner[SPAN_CONTEXT_INNER];
	char messages[SPAN_CONTEXT_MESSAGE_BYTES]; /* each is a byte of length, then its text */
};

void span_context_init(struct span_context *context);
void span_context_add_inner(struct span_context *context, struct inner inner);
void span_context_add_messages(struct span_context *context, const struct span_context *from);
void span_context_add_wait(struct span_context *context, uint64_t wait_ns, enum wait_reason reason,
			   struct waker waker);
void span_context_merge(struct span_context *context, const struct span_context *from);

/* NULL when memory runs out. */
struct span_context *span_context_begin(struct analyzer *analyzer, struct span *span);

static inline struct span_context *span_context_of(struct analyzer *analyzer, struct span *span)
{
	return span->context ? span->context : span_context_begin(analyzer, span);
}

void span_context_on_message(struct analyzer *analyzer, struct span *span, struct strview text);

/* The span is going. */
void span_context_pass_on(struct analyzer *analyzer, struct span *span);

void span_contexts_finish(struct analyzer *analyzer);
