/*
 * When the labels do not fit the processor's cache, a second cursor runs a little ahead of the
 * analysis. It fetches the labels that are about to start, and enters them in `recent_labels`.
 * It changes no figure.
 */
#pragma once

#include "analyzer/spans/labels.h"

/* With more labels than this, looking ahead saves time. */
#define LOOKAHEAD_FROM_LABELS 4096

#define LOOKAHEAD_GROUP 16

struct lookahead {
	const struct event *next, *end;
	struct prefix prefix;

	/* Messages that seem to start a span, then names whose slots in the map are on their way.
	 */
	const struct event *starts[LOOKAHEAD_GROUP];
	struct {
		uint64_t short_hash, hash;
	} names[LOOKAHEAD_GROUP];
	size_t start_count, name_count;
};

void lookahead_init(struct lookahead *ahead, struct analyzer *analyzer,
		    const struct event_batch *batch);

void lookahead_take_group(struct lookahead *ahead, struct analyzer *analyzer);

/* Call it once for each event. It has no branch that is hard to predict, except for a full group.
 */
static ALWAYS_INLINE void lookahead_step(struct lookahead *ahead, struct analyzer *analyzer)
{
	const struct event *event = ahead->next;

	if (unlikely(event >= ahead->end))
		return;
	event_prefetch_later(event);
	ahead->next = event_next(event);
	ahead->starts[ahead->start_count] = event;
	ahead->start_count += (event->type == EVENT_USER_MESSAGE) &
			      prefix_may_begin(&ahead->prefix, (const char *)event->payload);
	if (unlikely(ahead->start_count == LOOKAHEAD_GROUP))
		lookahead_take_group(ahead, analyzer);
}
