/* What an open span of the package `opentelemetry` holds, and how it gives that up. */
#pragma once

#include "analyzer/state.h"

/* Stored in checkpoints. */
enum otel_span_flag {
	OTEL_HAS_SERIAL = 1,
	OTEL_HAS_ID = 2,
	OTEL_IS_ADOPTED = 4, /* its thread works for its parent, for as long as it lasts */
};

/* Its trace id is in the span's `request`. */
struct otel_span {
	uint64_t serial, id;
	unsigned flags;
};

void otel_forget_id(struct analyzer *analyzer, const struct span *span);

/* The thread no longer works for a span. */
void otel_leave_outer(struct analyzer *analyzer, struct traced_thread *thread);

/* A span with `otel` has left its thread, and is about to be used again. */
void otel_on_close(struct analyzer *analyzer, struct span *span);
