#include "analyzer/spans/context.h"

#include <stdlib.h>

#include "analyzer/threads/recent.h"
#include "base/text.h"

#define MESSAGE_LEAST 16 /* a message that must be cut shorter than this is left out */

/* Only the latest stretches are compared. The time from first to last bounds any other overlap. */
static void join(struct inner *known, const struct inner *inner)
{
	known->count += inner->count;
	known->total_ns += inner->total_ns;
	known->is_shared |= inner->is_shared;
	known->first_ns = min_u64(known->first_ns, inner->first_ns);
	if (likely(!known->is_shared)) {
		if (inner->until_ns >= known->until_ns) {
			known->from_ns = inner->from_ns;
			known->until_ns = inner->until_ns;
		}
		return;
	}

	const uint64_t from_ns = max_u64(known->from_ns, inner->from_ns);
	const uint64_t until_ns = min_u64(known->until_ns, inner->until_ns);

	known->total_ns -= until_ns - min_u64(from_ns, until_ns);
	known->from_ns = from_ns <= until_ns ? min_u64(known->from_ns, inner->from_ns) : from_ns;
	known->until_ns = max_u64(known->until_ns, inner->until_ns);
	known->total_ns = min_u64(known->total_ns, known->until_ns - known->first_ns);
}

void span_context_join_inner(struct span_context *context, const struct inner *inner)
{
	struct inner *shortest = context->inner, *end = context->inner + context->inner_count;

	for (struct inner *known = context->inner; known < end; known++) {
		if (known->label == inner->label) {
			join(known, inner);
			return;
		}
	}
	if (likely(context->inner_count < SPAN_CONTEXT_INNER)) {
		context->inner[context->inner_count++] = *inner;
		return;
	}
	for (struct inner *known = context->inner; known < end; known++)
		shortest = known->total_ns < shortest->total_ns ? known : shortest;
	if (shortest->total_ns < inner->total_ns)
		*shortest = *inner;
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

void span_context_merge(struct span_context *context, const struct span_context *from,
			bool same_thread)
{
	for (size_t i = 0; i < from->inner_count; i++) {
		struct inner inner = from->inner[i];

		inner.is_shared |= !same_thread;
		span_context_add_inner(context, inner);
	}
	context->more_inner |= from->more_inner;
	span_context_add_messages(context, from);
	if (unlikely(from->stacks))
		samples_merge(&context->stacks, from->stacks);
	if (!same_thread)
		return;
	span_context_add_wait(context, from->wait_ns, from->wait_reason, from->waker);
	context->blocked_in_gc_ns += from->blocked_in_gc_ns;
	if (from->cause.ns)
		wait_cause_add(&context->cause, &from->cause);
}

void span_context_move(struct analyzer *analyzer, struct span *span, struct span *outer)
{
	struct span_context *own = span->context;
	const bool same_thread = span->thread == outer->thread;

	/* The span's own length includes that of the spans with the same label inside it. */
	for (size_t i = 0; own->label_bits & label_bit(span->label) && i < own->inner_count; i++) {
		if (own->inner[i].label == span->label)
			own->inner[i] = inner_between(span->label, own->inner[i].count,
						      span->start_ns, span->start_ns);
	}
	if (!outer->context && same_thread) {
		outer->context = own;
		span->context = NULL;
	} else if (span_context_of(analyzer, outer)) {
		span_context_merge(outer->context, own, same_thread);
	}
}

void span_contexts_finish(struct analyzer *analyzer)
{
	for (struct span_context *context; (context = analyzer->spare_contexts); free(context))
		analyzer->spare_contexts = context->next_spare;
}
