/*
 * The spans of requests and child processes, which the collector has paired and named.
 *
 * A served request is on the thread that read it, and so is one that a Haskell thread made. But
 * many can be open on one thread, and are not inside one another. Each of those is *apart*: it has
 * a stand-in for a thread, whose states are not known, and which works for the span round it.
 */
#pragma once

#include "analyzer/state.h"

void requests_on_begin(struct analyzer *analyzer, struct request_begin_fields begin);
void requests_on_trace(struct analyzer *analyzer, struct request_trace_fields trace);
void requests_on_end(struct analyzer *analyzer, struct request_end_fields end);

/* Where the thread keeps its request of that kind. */
static inline struct span **request_place_on(struct traced_thread *thread, unsigned flags)
{
	return flags & REQUEST_MADE ? &thread->made : &thread->served;
}

static inline void request_leave_place(struct span *span, struct traced_thread *thread)
{
	if (*request_place_on(thread, span->request.flags) == span)
		*request_place_on(thread, span->request.flags) = NULL;
}

/* The span has left `thread`, and is about to be used again. */
static inline void requests_on_close(struct analyzer *analyzer, struct span *span,
				     struct traced_thread *thread)
{
	BUFFER_ITEMS(&analyzer->requests, struct span *)[span->request_id] = NULL;
	span->request_id = 0;
	request_leave_place(span, thread);
}

/* For a checkpoint: what follows the span's own event. */
void requests_put_span(const struct analyzer *analyzer, struct buffer *events,
		       const struct span *span);
void requests_on_carried(struct analyzer *analyzer, struct span *span,
			 struct carried_request_fields carried);
