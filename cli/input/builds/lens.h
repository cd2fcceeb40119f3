/*
 * Keeps those spans of clang's traces that answer a question about a build, and names each after
 * the row that it belongs in. The analyzer then adds them up as it does any spans.
 */
#pragma once

#include "eventlog/event.h"
#include "snapshot/snapshot.h"

struct build_question {
	bool by_template;
	const char *paid_for; /* a header or a template: its time by source file; or NULL */
};

static inline bool build_is_asked(const struct build_question *question)
{
	return question->by_template || question->paid_for;
}

struct build_lens;

int build_lens_create(const struct build_question *question, struct build_lens **out);
void build_lens_destroy(struct build_lens *lens);

/* `out` is valid until the next call. Returns 0 or -ENOMEM. */
int build_lens_apply(struct build_lens *lens, const struct event_batch *batch,
		     struct event_batch *out);

/* Makes each row's total count a span inside another of the same row only once. */
void build_count_nested_once(struct snapshot *snapshot);
