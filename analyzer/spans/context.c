#include "analyzer/spans/context.h"

#include <stdlib.h>

#include "base/text.h"

#define MESSAGE_LEAST 16 /* a message that must be cut shorter than this is left out */

void span_context_join_inner(struct span_context *context, const struct label *label,
			     uint64_t count, uint64_t total_ns)
{
	const struct inner inner = {label, count, total_ns};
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

void span_context_merge(struct span_context *context, const struct span_context *from)
{
	for (size_t i = 0; i < from->inner_count; i++)
		span_context_add_inner(context, from->inner[i]);
	context->more_inner |= from->more_inner;
	span_context_add_messages(context, from);
	span_context_add_wait(context, from->wait_ns, from->wait_reason, from->waker);
}

void span_context_move(struct span_context *own, const struct label *label, struct span *outer)
{
	/* The span's own length includes that of the spans with the same label inside it. */
	for (size_t i = 0; own->label_bits & label_bit(label) && i < own->inner_count; i++) {
		if (own->inner[i].label == label)
			own->inner[i].total_ns = 0;
	}
	if (outer->context)
		span_context_merge(outer->context, own);
	else
		outer->context = own;
}

void span_contexts_finish(struct analyzer *analyzer)
{
	for (struct span_context *context; (context = analyzer->spare_contexts); free(context))
		analyzer->spare_contexts = context->next_spare;
}
