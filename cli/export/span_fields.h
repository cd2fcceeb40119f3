/* What OTLP is told of one span, apart from its place in a trace. */
#pragma once

#include "analyzer/observer.h"

struct ended_span {
	const struct span_view *view;
	enum span_end how;
	uint64_t end_ns, unix_ns_at_zero;
	struct strview detail; /* as in conventions_put_request() */
};

/* Call it in the observer's `span_ended`. */
void span_fields_put(struct buffer *out, const struct analyzer *analyzer,
		     const struct ended_span *span);
