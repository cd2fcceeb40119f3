/*
 * Gathers one process's spans into traces, and chooses those to send. A span is encoded when it
 * ends, and waits in the span round it. When the outermost ends, all go or none does.
 */
#pragma once

#include "analyzer/observer.h"
#include "cli/export/sender.h"

/* A share is decided by these last bits of a trace id, as OpenTelemetry's samplers decide it. */
#define SHARE_BITS 56

struct trace_rules {
	uint64_t slow_ns;
	uint64_t threshold;   /* an id whose last bits are at least this is in the share */
	bool follows_callers; /* so is a trace that its caller has sampled */
	const char *root;     /* spans of this name count as outermost; or NULL */
};

struct traces_opts {
	const struct trace_rules *rules;
	const struct otel_settings *settings;
	struct sender *sender;
	uint64_t unix_ns_at_zero; /* until an event tells the wall clock; 0 goes by our own */
	bool is_saved;            /* it can wait for the receiver */
	bool is_local;            /* it is a process on this machine */
};

struct traces;

int traces_create(const struct traces_opts *opts, struct traces **out);
void traces_destroy(struct traces *traces);

/* The analyzer that is to be fed, which `traces` owns. */
struct analyzer *traces_analyzer(const struct traces *traces);

/*
 * Call it after each feed: it passes what is ready to the sender. Returns 0, -ENOMEM, or -ECANCELED
 * if a saved log need not be read further.
 */
int traces_flush(struct traces *traces);

/* No event follows. Returns as traces_flush(). */
int traces_end(struct traces *traces);
