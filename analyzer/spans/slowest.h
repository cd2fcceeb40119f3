/* The slowest instances of each label, over the whole run and over each period. */
#pragma once

#include "analyzer/spans/context.h"

#define SLOWEST_LABELS 4096

/* One span, as it was when it ended. Several lists share it. */
struct instance {
	uint32_t references, size;
	uint64_t start_ns, length_ns, subscript;
	uint64_t waits_ns[WAITS];
	uint64_t unknown_ns;
	uint64_t longest_wait_ns, stalled_ns, blocked_in_gc_ns;
	struct wait_cause cause;
	struct request_facts request;
	struct stack_tally *stacks; /* or NULL */
	struct waker waker;
	struct waker thread; /* its own */
	uint32_t attributes_dropped;
	uint16_t attribute_bytes;
	bool native, has_states, more_inner, has_failed;
	uint8_t wait_reason, inner_count, message_bytes, subscript_form;
	char id_text[ID_TEXT_SIZE];
	struct inner inner[]; /* then the messages, as in a context, and the attributes */
};

/* Of a span that may still be open, and has been settled. NULL when memory runs out. */
struct instance *instance_create(struct analyzer *analyzer, const struct span *span);
void instance_release(struct analyzer *analyzer, struct instance *instance);

/* The span is ending, has been settled, and is at least as long as its label's `slow_from_ns`. */
void slowest_consider(struct analyzer *analyzer, const struct span *span);

/*
 * A label's slowest that ended at `since_ns` or later, the slowest first. Returns how many.
 * `lists` holds a struct buffer for each label, by its index.
 */
size_t slowest_of(const struct buffer *lists, const struct label *label, uint64_t since_ns,
		  const struct instance *out[SLOWEST_KEPT]);

void slowest_finish(struct analyzer *analyzer, struct buffer *lists);
