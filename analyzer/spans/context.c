#include "analyzer/spans/context.h"

#include <stdlib.h>

#include "base/text.h"

#define MESSAGE_LEAST 16 /* a message that must be cut shorter than this is left out */

void span_context_init(struct span_context *context)
{
	memset(context, 0, offsetof(struct span_context, inner));
}

struct span_context *span_context_begin(struct analyzer *analyzer, struct span *span)
{
	struct span_context *context = analyzer->spare_contexts;

	if (likely(context))
		analyzer->spare_contexts = context->next_spare;
	else if (!(context = analyzer_got(analyzer, malloc(sizeof(*context)))))
		return NULL;
	span_context_init(context);
	return span->context = context;
}

static ALWAYS_INLINE void add_inner(struct span_context *context, struct inner inner)
{
	struct inner *shortest = context->inner, *end = context->inner + context->inner_count;

	for (struct inner *known = context->inner; known < end; known++) {
		if (known->label == inner.label) {
			known->count += inner.count;
			known->total_ns += inner.total_ns;
			return;
		}
	}
	if (likely(context->inner_count < SPAN_CONTEXT_INNER)) {
		context->inner[context->inner_count++] = inner;
		return;
	}
	for (struct inner *known = context->inner; known < end; known++)
		shortest = known->total_ns < shortest->total_ns ? known : shortest;
	if (shortest->total_ns < inner.total_ns)
		*shortest = inner;
	context->more_inner = true;
}

void span_context_add_inner(struct span_context *context, struct inner inner)
{
	add_inner(context, inner);
}

static void add_message(struct span_context *context, struct strview text)
{
	size_t room = SPAN_CONTEXT_MESSAGE_BYTES - context->message_bytes;
	char *at = context->messages + context->message_bytes;

	if (text.size >= room) {
		if (room <= MESSAGE_LEAST)
			return;
		text.size = text_cut(text.bytes, text.size, room - 1);
	}
	*at = (char)text.size;
	memcpy(at + 1, text.bytes, text.size);
	context->message_bytes += 1 + text.size;
}

void span_context_add_messages(struct span_context *context, const struct span_context *from)
{
	for (size_t at = 0; at < from->message_bytes; at += 1 + (uint8_t)from->messages[at])
		add_message(context,
			    (struct strview){from->messages + at + 1, (uint8_t)from->messages[at]});
}

void span_context_on_message(struct analyzer *analyzer, struct span *span, struct strview text)
{
	if (text.size && span_context_of(analyzer, span))
		add_message(span->context, text);
}

void span_context_add_wait(struct span_context *context, uint64_t wait_ns, enum wait_reason reason,
			   struct waker waker)
{
	if (wait_ns <= context->wait_ns)
		return;
	context->wait_ns = wait_ns;
	context->wait_reason = reason;
	waker_assign(&context->waker, waker);
}

void span_context_merge(struct span_context *context, const struct span_context *from)
{
	for (size_t i = 0; i < from->inner_count; i++)
		add_inner(context, from->inner[i]);
	context->more_inner |= from->more_inner;
	span_context_add_messages(context, from);
	span_context_add_wait(context, from->wait_ns, from->wait_reason, from->waker);
}

void span_context_pass_on(struct analyzer *analyzer, struct span *span)
{
	struct span_context *own = span->context;
	/* Spans that share only a capability are not known to be inside one another. */
	struct span *outer = span->thread->unknown_thread ? NULL : span->below;

	/* Its own length takes in that of its namesakes inside it. */
	for (size_t i = 0; own && i < own->inner_count; i++) {
		if (own->inner[i].label == span->label)
			own->inner[i].total_ns = 0;
	}
	if (own && outer && !outer->context) {
		outer->context = own;
	} else if (own) {
		if (outer)
			span_context_merge(outer->context, own);
		thread_name_release(own->waker.name);
		own->next_spare = analyzer->spare_contexts;
		analyzer->spare_contexts = own;
	}
	if (outer && span_context_of(analyzer, outer))
		add_inner(outer->context,
			  (struct inner){span->label, 1, analyzer->now_ns - span->start_ns});
}

void span_contexts_finish(struct analyzer *analyzer)
{
	for (struct span_context *context; (context = analyzer->spare_contexts); free(context))
		analyzer->spare_contexts = context->next_spare;
}
