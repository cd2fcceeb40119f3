#include "snapshot/stack_tally.h"

#include <stdlib.h>

#include "base/varint.h"
#include "snapshot/delta.h"

#define CYCLE_FRAMES_MAX 8
#define LEAF_WORTH 16 /* a stack loses its leaf only if it is so much rarer than the others */

const char frame_note_names[FRAME_NOTES][24] = {
	[NOTE_MORE_FRAMES] = "(more frames)",
	[NOTE_OTHER_FUNCTIONS] = "(other functions)",
	[NOTE_UNKNOWN_CALLERS] = "(unknown callers)",
	[NOTE_GC] = "(garbage collection)",
	[NOTE_RUNTIME] = "(GHC runtime)",
	[NOTE_NOT_YET_NAMED] = "(not yet named)",
};

void stack_push(struct sampled_stack *stack, uint32_t frame)
{
	uint32_t *frames = stack->frames, *middle = frames + STACK_FRAMES_MAX / 2;

	if (stack->depth == STACK_FRAMES_MAX) {
		memmove(middle, middle + 1, (STACK_FRAMES_MAX / 2 - 1) * sizeof(*frames));
		*middle = function_frame(NOTE_MORE_FRAMES);
		stack->depth--;
	}
	frames[stack->depth++] = frame;
	for (size_t cycle = 1; cycle <= CYCLE_FRAMES_MAX && 2 * cycle <= stack->depth; cycle++) {
		const uint32_t *last = frames + stack->depth - cycle;

		if (last[-1] == frame && !memcmp(last - cycle, last, cycle * sizeof(*frames))) {
			stack->depth -= cycle;
			return;
		}
	}
}

static size_t size_of(const struct sampled_stack *stack)
{
	return offsetof(struct sampled_stack, frames) + stack->depth * sizeof(*stack->frames);
}

static uint64_t hash_of(const struct sampled_stack *stack)
{
	uint64_t hash = stack->depth;

	for (size_t i = 0; i < stack->depth; i++)
		hash = hash_mix(hash ^ (uint64_t)stack->frames[i] << 32 ^ i);
	return hash;
}

static void insert(struct stack_tally *tally, const struct sampled_stack *stack)
{
	const uint64_t hash = hash_of(stack);
	struct sampled_stack *known = map_get(&tally->stacks, hash);

	if (known) {
		known->samples += stack->samples;
		known->cpu_ns += stack->cpu_ns;
	} else if ((known = malloc(size_of(stack))) && map_put(&tally->stacks, hash, known)) {
		memcpy(known, stack, size_of(stack));
		tally->bytes += size_of(stack) + 4 * sizeof(struct map_slot);
	} else {
		free(known);
		tally->failed = true;
	}
}

static size_t span_count(const struct sampled_stack *stack)
{
	size_t count = 0;

	while (count < stack->depth && frame_is_span(stack->frames[count]))
		count++;
	return count;
}

/* A gap and a leaf count as one. */
static size_t function_count(const struct sampled_stack *stack)
{
	const size_t spans = span_count(stack), count = stack->depth - spans;

	return count - (count == 2 && stack->frames[spans] == function_frame(NOTE_MORE_FRAMES));
}

static bool is_only_spans(const struct sampled_stack *stack)
{
	return !stack->depth ||
	       stack->frames[stack->depth - 1] == function_frame(NOTE_OTHER_FUNCTIONS);
}

static void shorten(const struct sampled_stack *stack, struct sampled_stack *out)
{
	const size_t spans = span_count(stack), kept = function_count(stack) / 2;

	out->samples = stack->samples;
	out->cpu_ns = stack->cpu_ns;
	out->depth = 0;
	for (size_t i = 0; !is_only_spans(stack) && i < spans + kept / 2; i++)
		stack_push(out, stack->frames[i]);
	stack_push(out, function_frame(kept ? NOTE_MORE_FRAMES : NOTE_OTHER_FUNCTIONS));
	for (size_t i = stack->depth - (kept - kept / 2); i < stack->depth; i++)
		stack_push(out, stack->frames[i]);
}

const struct sampled_stack *stack_tally_find(const struct stack_tally *tally,
					     const struct sampled_stack *stack)
{
	const struct sampled_stack *found;
	struct sampled_stack shorter[2];

	for (size_t i = 0;
	     !(found = map_get(&tally->stacks, hash_of(stack))) && i < STACK_FRAMES_MAX; i++) {
		shorten(stack, &shorter[i % 2]);
		stack = &shorter[i % 2];
	}
	return found;
}

static int compare_frames(const struct sampled_stack *a, const struct sampled_stack *b)
{
	return a->depth != b->depth ? (a->depth < b->depth) - (a->depth > b->depth)
				    : memcmp(a->frames, b->frames, a->depth * sizeof(*a->frames));
}

struct weighed_stack {
	double weight;
	struct sampled_stack *stack;
};

static int compare_weights(const void *left, const void *right)
{
	const struct weighed_stack *a = left, *b = right;

	return a->weight != b->weight ? (a->weight < b->weight) - (a->weight > b->weight)
				      : -compare_frames(a->stack, b->stack);
}

static double time_of(const struct sampled_stack *stack)
{
	return (double)stack->cpu_ns;
}

static double worth_of(const struct sampled_stack *stack)
{
	return (time_of(stack) + 1) * (function_count(stack) > 1 ? 1 : LEAF_WORTH) *
	       (is_only_spans(stack) ? LEAF_WORTH : 1);
}

static struct sampled_stack **rank(const struct stack_tally *tally,
				   double (*weigh)(const struct sampled_stack *stack))
{
	const size_t count = tally->stacks.count;
	struct weighed_stack *all = calloc(count + 1, sizeof(*all));
	struct sampled_stack **ranked = all ? calloc(count + 1, sizeof(void *)) : NULL;

	for (size_t i = 0, at = 0; ranked && i < count; i++) {
		all[i].stack = map_next(&tally->stacks, &at);
		all[i].weight = weigh(all[i].stack);
	}
	if (ranked)
		qsort(all, count, sizeof(*all), compare_weights);
	for (size_t i = 0; ranked && i < count; i++)
		ranked[i] = all[i].stack;
	free(all);
	return ranked;
}

const struct sampled_stack **stack_tally_rank(const struct stack_tally *tally)
{
	return (const struct sampled_stack **)rank(tally, time_of);
}

static void shorten_rarest(struct stack_tally *tally)
{
	const size_t count = tally->stacks.count;
	struct sampled_stack **ranked = rank(tally, worth_of), shorter;

	tally->failed |= !ranked;
	for (size_t i = count / 2; ranked && i < count; i++) {
		map_remove(&tally->stacks, hash_of(ranked[i]));
		tally->bytes -= size_of(ranked[i]) + 4 * sizeof(struct map_slot);
	}
	for (size_t i = count / 2; ranked && i < count; i++) {
		shorten(ranked[i], &shorter);
		free(ranked[i]);
		insert(tally, &shorter);
	}
	free(ranked);
}

void stack_tally_set_limit(struct stack_tally *tally, size_t limit)
{
	tally->limit = max_u64(limit, STACKS_LEAST);
	if (tally->stacks.count <= tally->limit)
		return;
	while (tally->stacks.count > tally->limit / 4 * 3 && !tally->failed)
		shorten_rarest(tally);
}

void stack_tally_add(struct stack_tally *tally, const struct sampled_stack *stack)
{
	insert(tally, stack);
	stack_tally_set_limit(tally, tally->limit);
}

void stack_tally_add_all(struct stack_tally *tally, const struct stack_tally *from)
{
	const struct sampled_stack *stack;

	for (size_t at = 0; (stack = map_next(&from->stacks, &at));)
		stack_tally_add(tally, stack);
	tally->failed |= from->failed;
}

void stack_tally_drain(struct stack_tally *tally, struct buffer *deltas)
{
	const struct sampled_stack *stack;

	for (size_t at = 0; (stack = map_next(&tally->stacks, &at));) {
		uint8_t text[STACK_FRAMES_MAX * VARINT_MAX / 2], *end = text;

		for (size_t i = 0; i < stack->depth; i++)
			end = varint_put(end, stack->frames[i]);
		delta_drain(deltas, DELTA_STACK, 0, (uint64_t[]){stack->samples, stack->cpu_ns},
			    (struct strview){(const char *)text, end - text}, NULL);
	}
	deltas->failed |= tally->failed;
	stack_tally_finish(tally);
}

void stack_read_delta(struct sampled_stack *stack, const struct figure_delta *delta)
{
	const uint8_t *at = (const uint8_t *)delta->text.bytes, *end = at + delta->text.size;

	stack->samples = delta->figures[STACK_SAMPLES];
	stack->cpu_ns = delta->figures[STACK_CPU_NS];
	for (stack->depth = 0; at < end;)
		stack->frames[stack->depth++] = varint_take(&at);
}

void stack_tally_finish(struct stack_tally *tally)
{
	struct sampled_stack *stack;

	for (size_t at = 0; (stack = map_next(&tally->stacks, &at));)
		free(stack);
	map_finish(&tally->stacks);
	*tally = (struct stack_tally){tally->limit};
}
