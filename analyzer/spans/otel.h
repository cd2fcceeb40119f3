/* The spans and metrics of the Haskell package `opentelemetry`. */
#pragma once

#include "analyzer/spans/otel_messages.h"
#include "analyzer/state.h"

/* False if the message is OTEL_FOREIGN. */
bool otel_on_message(struct analyzer *analyzer, struct traced_thread *thread,
		     struct otel_message message);

/* For a checkpoint. The first gives what follows the span's own event. */
void otel_put_span(const struct analyzer *analyzer, struct buffer *events, const struct span *span);
void otel_put_instruments(const struct analyzer *analyzer, struct buffer *events);
void otel_on_carried_span(struct analyzer *analyzer, struct span *span,
			  struct carried_otel_span_fields carried);
void otel_on_instrument(struct analyzer *analyzer, struct carried_instrument_fields declared);

/* Call it once the spans have ended. */
void otel_finish(struct analyzer *analyzer);
