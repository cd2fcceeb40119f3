/*
 * What has happened inside an open span: the spans within it, its thread's plain messages and its
 * longest wait. A span gets a story with the first of these, and passes it to the span round it.
 */
#pragma once

#include "analyzer/waits.h"

#define STORY_INNER 8
#define STORY_MESSAGE_BYTES 200

struct inner {
	const struct label *label;
	uint64_t count, total_ns;
};

struct story {
	struct story *next_spare;
	uint8_t inner_count;
	bool more_inner; /* shorter ones had no room */
	uint8_t message_bytes;
	uint8_t wait_reason;
	uint64_t wait_ns;
	struct waker waker;
	struct inner inner[STORY_INNER];
	char messages[STORY_MESSAGE_BYTES]; /* each is a byte of length, then its text */
};

void story_init(struct story *story);
void story_add_inner(struct story *story, struct inner inner);
void story_add_messages(struct story *story, const struct story *from);
void story_add_wait(struct story *story, uint64_t wait_ns, enum wait_reason reason,
		    struct waker waker);
void story_merge(struct story *story, const struct story *from);

/* NULL when memory runs out. */
struct story *story_begin(struct analyzer *analyzer, struct span *span);

static inline struct story *story_of(struct analyzer *analyzer, struct span *span)
{
	return span->story ? span->story : story_begin(analyzer, span);
}

void story_on_message(struct analyzer *analyzer, struct span *span, struct slice text);

/* The span is going. */
void story_pass_on(struct analyzer *analyzer, struct span *span);

void stories_finish(struct analyzer *analyzer);
