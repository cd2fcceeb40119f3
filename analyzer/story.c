#include "analyzer/story.h"

#include <stdlib.h>

#include "base/text.h"

#define MESSAGE_LEAST 16 /* a message that must be cut shorter than this is left out */

void story_init(struct story *story)
{
	memset(story, 0, offsetof(struct story, inner));
}

struct story *story_begin(struct analyzer *analyzer, struct span *span)
{
	struct story *story = analyzer->spare_stories;

	if (likely(story))
		analyzer->spare_stories = story->next_spare;
	else if (!(story = analyzer_got(analyzer, malloc(sizeof(*story)))))
		return NULL;
	story_init(story);
	return span->story = story;
}

static ALWAYS_INLINE void add_inner(struct story *story, struct inner inner)
{
	struct inner *shortest = story->inner, *end = story->inner + story->inner_count;

	for (struct inner *known = story->inner; known < end; known++) {
		if (known->label == inner.label) {
			known->count += inner.count;
			known->total_ns += inner.total_ns;
			return;
		}
	}
	if (likely(story->inner_count < STORY_INNER)) {
		story->inner[story->inner_count++] = inner;
		return;
	}
	for (struct inner *known = story->inner; known < end; known++)
		shortest = known->total_ns < shortest->total_ns ? known : shortest;
	if (shortest->total_ns < inner.total_ns)
		*shortest = inner;
	story->more_inner = true;
}

void story_add_inner(struct story *story, struct inner inner)
{
	add_inner(story, inner);
}

static void add_message(struct story *story, struct slice text)
{
	size_t room = STORY_MESSAGE_BYTES - story->message_bytes;
	char *at = story->messages + story->message_bytes;

	if (text.size >= room) {
		if (room <= MESSAGE_LEAST)
			return;
		text.size = text_cut(text.bytes, text.size, room - 1);
	}
	*at = (char)text.size;
	memcpy(at + 1, text.bytes, text.size);
	story->message_bytes += 1 + text.size;
}

void story_add_messages(struct story *story, const struct story *from)
{
	for (size_t at = 0; at < from->message_bytes; at += 1 + (uint8_t)from->messages[at])
		add_message(story,
			    (struct slice){from->messages + at + 1, (uint8_t)from->messages[at]});
}

void story_on_message(struct analyzer *analyzer, struct span *span, struct slice text)
{
	if (text.size && story_of(analyzer, span))
		add_message(span->story, text);
}

void story_add_wait(struct story *story, uint64_t wait_ns, enum wait_reason reason,
		    struct waker waker)
{
	if (wait_ns <= story->wait_ns)
		return;
	story->wait_ns = wait_ns;
	story->wait_reason = reason;
	waker_assign(&story->waker, waker);
}

void story_merge(struct story *story, const struct story *from)
{
	for (size_t i = 0; i < from->inner_count; i++)
		add_inner(story, from->inner[i]);
	story->more_inner |= from->more_inner;
	story_add_messages(story, from);
	story_add_wait(story, from->wait_ns, from->wait_reason, from->waker);
}

void story_pass_on(struct analyzer *analyzer, struct span *span)
{
	struct story *own = span->story;
	/* Spans that share only a capability are not known to be inside one another. */
	struct span *outer = span->thread->stand_in ? NULL : span->below;

	/* Its own length takes in that of its namesakes inside it. */
	for (size_t i = 0; own && i < own->inner_count; i++) {
		if (own->inner[i].label == span->label)
			own->inner[i].total_ns = 0;
	}
	if (own && outer && !outer->story) {
		outer->story = own;
	} else if (own) {
		if (outer)
			story_merge(outer->story, own);
		thread_name_release(own->waker.name);
		own->next_spare = analyzer->spare_stories;
		analyzer->spare_stories = own;
	}
	if (outer && story_of(analyzer, outer))
		add_inner(outer->story,
			  (struct inner){span->label, 1, analyzer->now_ns - span->start_ns});
}

void stories_finish(struct analyzer *analyzer)
{
	for (struct story *story; (story = analyzer->spare_stories); free(story))
		analyzer->spare_stories = story->next_spare;
}
