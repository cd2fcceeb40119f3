/* Wraps one process's spans in its resource, and passes them to the sender in requests. */
#pragma once

#include "base/units.h"
#include "cli/export/traces.h"

struct envelope {
	const struct traces_opts *opts;
	const struct analyzer *analyzer;
	struct buffer spans, request;
	uint64_t count;
	int err;
};

/* What all the spans of a trace have in common. */
struct trace_head {
	uint64_t id[2];
	unsigned flags; /* a traceparent's */
	struct units state;
};

/* `fields` is the rest of the span. */
void envelope_add(struct envelope *envelope, const struct trace_head *trace, struct strview fields,
		  bool has_remote_parent);

/* Returns the first error so far, as traces_flush(). */
int envelope_send(struct envelope *envelope);
void envelope_finish(struct envelope *envelope);
