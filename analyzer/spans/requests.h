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

/* The span has left `thread`, and is about to be used again. */
void requests_on_close(struct analyzer *analyzer, struct span *span, struct traced_thread *thread);

/* For a checkpoint: what follows the span's own event. */
void requests_put_span(const struct analyzer *analyzer, struct buffer *events,
		       const struct span *span);
void requests_on_carried(struct analyzer *analyzer, struct span *span,
			 struct carried_request_fields carried);
