/*
 * What native threads were doing. The scheduler's own events give their states exactly. Without
 * those a thread's state is unknown, except for the waits and stretches that sampling has found.
 */
#pragma once

#include "analyzer/state.h"

/* A span gets nothing from a stretch until it has been open for so long. */
#define SAMPLED_LEAST_NS NS_PER_MS

void native_on_state(struct analyzer *analyzer, struct native_state_fields change);
void native_on_stretch(struct analyzer *analyzer, struct native_stretch_fields stretch);
void native_on_blocked(struct analyzer *analyzer, struct native_blocked_fields blocked);
void native_on_end(struct analyzer *analyzer, uint32_t id);

void native_count_last_wait(struct analyzer *analyzer, struct traced_thread *thread);

/* The thread has recorded an event. So its last wait is over, even if we were not sure of that. */
static ALWAYS_INLINE void native_hear(struct analyzer *analyzer, struct traced_thread *thread)
{
	if (unlikely(thread->is_wait_sampled | thread->timed_out.length_ns))
		native_count_last_wait(analyzer, thread);
}

/* Gives the span what its thread's stretch proves of its time since `since_ns`. */
void native_share_stretch(struct analyzer *analyzer, struct span *span, uint64_t since_ns);

/* Such a span, as of a job in a queue, is not held up by what its first thread does meanwhile. */
static ALWAYS_INLINE bool awaits_other_thread(const struct span *span)
{
	return span->label->is_handed && (!span->was_handed || span->was_stopped_elsewhere);
}

/* For a span of a native thread, whose time up to now is about to be charged. */
static ALWAYS_INLINE void native_settle(struct analyzer *analyzer, struct span *span)
{
	const uint64_t passed_ns = analyzer->now_ns - span->settled_ns;

	if (unlikely(awaits_other_thread(span)))
		memcpy(span->waited_ns, span->thread->waited_ns, sizeof(span->waited_ns));
	else if (span->thread->state <= THREAD_BLOCKED)
		return;
	span->unknown_ns += passed_ns;
	span->label->figures[SPAN_UNKNOWN_NS] += passed_ns;
	if (unlikely(span->thread->stretch.until_ns))
		native_share_stretch(analyzer, span, span->settled_ns);
}

/* For a checkpoint: what follows the thread's EVENT_CARRIED_THREAD, and the span's event. */
void native_put_thread(const struct analyzer *analyzer, struct buffer *events,
		       const struct traced_thread *thread);
void native_put_span(const struct analyzer *analyzer, struct buffer *events,
		     const struct span *span);
void native_on_carried_span(const struct analyzer *analyzer, struct span *span);
void native_on_carried_unknown(struct analyzer *analyzer, struct carried_unknown_fields carried);
