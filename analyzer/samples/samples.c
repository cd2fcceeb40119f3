#include "analyzer/samples/samples.h"

#include <stdlib.h>

#include "analyzer/gc/gc.h"
#include "analyzer/samples/functions.h"
#include "analyzer/spans/context.h"
#include "analyzer/spans/outer.h"
#include "analyzer/threads/threads.h"
#include "runtime/traffic/notes.h"
#include "snapshot/draft_stacks.h"

/* While so many spans are open, each new one keeps only a few stacks. */
#define CROWD_OF_SPANS 1024

static struct stack_tally *create_stacks(size_t limit)
{
	struct stack_tally *stacks = calloc(1, sizeof(*stacks));

	if (stacks)
		stacks->limit = limit;
	return stacks;
}

void samples_merge(struct stack_tally **stacks, const struct stack_tally *from)
{
	if (from && (*stacks || (*stacks = create_stacks(from->limit))))
		stack_tally_add_all(*stacks, from);
}

void samples_release(struct stack_tally *stacks)
{
	if (stacks)
		stack_tally_finish(stacks);
	free(stacks);
}

/* Among coroutines, the newest span need not be the one that runs. */
static struct span *span_of(const struct traced_thread *thread)
{
	struct span *span = thread && !thread->unknown_thread ? thread_newest_span(thread) : NULL;

	return span && !span->is_interleaved ? span : NULL;
}

void samples_begin(struct analyzer *analyzer, const struct traced_thread *thread, uint64_t cpu_ns,
		   struct sampled_stack *stack)
{
	uint32_t spans[4 * OUTER_DEPTH_MAX];
	size_t count = 0;

	for (const struct span *span = span_of(thread); span && count < ARRAY_SIZE(spans);
	     span = span_outer(analyzer, span))
		spans[count++] = span_frame(span->label->name.index);
	stack->samples = 1;
	stack->cpu_ns = cpu_ns;
	stack->depth = 0;
	while (count--)
		stack_push(stack, spans[count]);
}

void samples_add(struct analyzer *analyzer, const struct traced_thread *thread,
		 const struct sampled_stack *stack)
{
	struct span *span = span_of(thread);
	struct span_context *context = span ? span_context_of(analyzer, span) : NULL;

	stack_tally_add(&analyzer->stacks, stack);
	OBSERVE(analyzer, stack_sampled, stack);
	if (!context)
		return;
	if (!context->stacks)
		context->stacks = create_stacks(
			analyzer->span_count < CROWD_OF_SPANS ? INSTANCE_STACKS : STACKS_LEAST);
	if (analyzer_got(analyzer, context->stacks))
		stack_tally_add(context->stacks, stack);
}

/* A runtime that is not threaded has one capability. NULL if no thread is at work there. */
static struct traced_thread *find_latest(struct analyzer *analyzer)
{
	const struct cap *cap = caps_at(analyzer, 1);
	struct traced_thread *thread = cap ? threads_find(analyzer, cap->latest_id, false) : NULL;

	return thread && (thread->state == THREAD_RUNNING || thread->state == THREAD_FOREIGN)
		       ? thread
		       : NULL;
}

/* C code that Haskell has called may have spans of its own, on the kernel's thread. */
static struct traced_thread *find_thread(struct analyzer *analyzer,
					 const struct stack_sample_fields *sample)
{
	struct traced_thread *native = threads_find(analyzer, sample->thread, true);
	struct traced_thread *haskell =
		sample->haskell_thread == HASKELL_THREAD_LATEST
			? find_latest(analyzer)
			: threads_find(analyzer, sample->haskell_thread, false);

	if (!sample->haskell_thread)
		return sample->flags & SAMPLE_OF_RUNTIME ? NULL : native;
	if (haskell && !span_of(haskell) && haskell->state == THREAD_FOREIGN && span_of(native))
		return native;
	return haskell;
}

void samples_on_event(struct analyzer *analyzer, struct stack_sample_fields sample)
{
	/* A profiled program's cost centres say more, and no time may count twice. */
	if (analyzer->opts.matching_only || analyzer->ticks.is_on)
		return;
	analyzer->has_own_samples = true;

	const struct traced_thread *thread = find_thread(analyzer, &sample);
	struct sampled_stack stack;

	samples_begin(analyzer, thread, sample.cpu_ns, &stack);
	if (sample.flags & SAMPLE_OF_RUNTIME && !thread) {
		stack_push(&stack, function_frame(analyzer->is_pausing ? NOTE_GC : NOTE_RUNTIME));
	} else {
		if (sample.flags & SAMPLE_LEAF_ONLY || sample.frames.size < 4)
			stack_push(&stack, function_frame(NOTE_UNKNOWN_CALLERS));
		for (size_t i = sample.frames.size / 4; i--;)
			stack_push(&stack, functions_get_frame(analyzer,
							       event_stack_frame(sample.frames, i) %
								       FUNCTION_IDS));
	}
	samples_add(analyzer, thread, &stack);
}

static struct function_view describe(const void *analyzer, uint32_t frame, char room[FUNCTION_ROOM])
{
	return analyzer_describe_frame(analyzer, frame, room);
}

struct frame_source analyzer_frame_source(const struct analyzer *analyzer)
{
	return (struct frame_source){describe, analyzer};
}
