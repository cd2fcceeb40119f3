#include "snapshot/stack_tally.h"

#include <stdlib.h>

#include "base/varint.h"
#include "snapshot/delta.h"

#define CYCLE_FRAMES_MAX 8
/* A stack loses its leaf only if it is 16 times rarer than the others. */
#define LEAF_WORTH_BITS 4
#define TIE_BITS 3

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

/* A sum, so that the CPU can work on several frames at once. */
static uint64_t hash_of(const struct sampled_stack *stack)
{
	uint64_t hash = stack->depth;

	for (size_t i = 0; i < stack->depth; i++)
		hash += hash_mix(hash_mix((uint64_t)stack->frames[i] << 32 | (i + 1)));
	return hash;
}

static size_t bytes_of(const struct sampled_stack *stack)
{
	return size_of(stack) + 4 * sizeof(struct map_slot);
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
		tally->bytes += bytes_of(stack);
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
	struct sampled_stack shorter[2] = {0};

	for (size_t i = 0;
	     !(found = map_get(&tally->stacks, hash_of(stack))) && i < STACK_FRAMES_MAX; i++) {
		shorten(stack, &shorter[i % 2]);
		stack = &shorter[i % 2];
	}
	return found;
}

static int compare_stacks(const void *left, const void *right)
{
	const struct sampled_stack *a = *(void *const *)left, *b = *(void *const *)right;

	if (a->cpu_ns != b->cpu_ns)
		return a->cpu_ns > b->cpu_ns ? -1 : 1;
	if (a->depth != b->depth)
		return a->depth < b->depth ? -1 : 1;
	return memcmp(b->frames, a->frames, a->depth * sizeof(*a->frames));
}

const struct sampled_stack **stack_tally_rank(const struct stack_tally *tally)
{
	const size_t count = tally->stacks.count;
	const struct sampled_stack **ranked = calloc(count + 1, sizeof(void *));

	for (size_t i = 0, at = 0; ranked && i < count; i++)
		ranked[i] = map_next(&tally->stacks, &at);
	if (ranked)
		qsort(ranked, count, sizeof(void *), compare_stacks);
	return ranked;
}

/* Its CPU time in steps of two, and below that a few bits of its hash, to break ties. */
static unsigned worth_of(const struct map_slot *slot)
{
	const struct sampled_stack *stack = slot->value;
	const unsigned bonus = (function_count(stack) <= 1) + is_only_spans(stack);

	return (63 - __builtin_clzll(stack->cpu_ns | 1) + bonus * LEAF_WORTH_BITS) << TIE_BITS |
	       slot->key >> (64 - TIE_BITS);
}

/* Shortens at least half of the stacks. */
static void shorten_rarest(struct stack_tally *tally)
{
	struct map *map = &tally->stacks;
	struct map_slot *all = malloc(map->count * sizeof(*all));
	uint32_t counts[(64 + 2 * LEAF_WORTH_BITS) << TIE_BITS] = {0};
	size_t count = 0, rare = 0;
	unsigned least_kept = 0;

	if (!all) {
		tally->failed = true;
		return;
	}
	for (size_t at = 0; count < map->count;)
		count += map_next_many(map, &at, all + count, map->count - count);
	for (size_t i = 0; i < count; i++)
		counts[worth_of(&all[i])]++;
	for (size_t below = 0; below < count / 2;)
		below += counts[least_kept++];
	for (size_t i = 0; i < count; i++) {
		if (worth_of(&all[i]) < least_kept) {
			map_remove(map, all[i].key);
			all[rare++] = all[i];
		}
	}
	for (size_t i = 0; i < rare; i++) {
		struct sampled_stack shorter;

		shorten(all[i].value, &shorter);
		tally->bytes -= bytes_of(all[i].value);
		free(all[i].value);
		insert(tally, &shorter);
	}
	free(all);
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
