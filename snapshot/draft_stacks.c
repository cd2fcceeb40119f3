#include "snapshot/draft_stacks.h"

#include <stdlib.h>

#include "base/text.h"
#include "snapshot/shares.h"

#define FUNCTION_KINDS (FUNCTION_IS_SPAN | FUNCTION_IS_NOTE)

static struct strview draft_text(const struct draft *draft, struct text_ref text)
{
	return strview_of(text.at ? (const char *)draft->tables[SNAPSHOT_TEXT].bytes + text.at
				  : "");
}

static struct strview cut(struct strview text)
{
	return (struct strview){text.bytes,
				text.size > FUNCTION_TEXT_MAX
					? text_cut(text.bytes, text.size, FUNCTION_TEXT_MAX)
					: text.size};
}

static uint64_t hash_text(uint64_t hash, struct strview text)
{
	text = cut(text);
	for (size_t i = 0; i < text.size; i++)
		hash = hash_mix(hash ^ (uint8_t)text.bytes[i]);
	return hash_mix(hash ^ text.size << 8);
}

/* A span is also told by its category, and a bare address by its build. */
static uint64_t identity_of(const struct function_view *function)
{
	const uint64_t hash = hash_text(function->flags & FUNCTION_KINDS, function->name);

	return function->flags & FUNCTION_IS_SPAN   ? hash_text(hash, function->object)
	       : function->flags & FUNCTION_UNNAMED ? hash_text(hash, function->build_id)
						    : hash;
}

static const struct function_row *row_at(const struct draft *draft, uint32_t index)
{
	return BUFFER_ITEMS(&draft->tables[SNAPSHOT_FUNCTIONS], struct function_row) + index;
}

static size_t function_count(const struct draft *draft)
{
	return BUFFER_COUNT(&draft->tables[SNAPSHOT_FUNCTIONS], struct function_row);
}

static void remember(struct draft *draft, struct map *map, uint64_t key, uint32_t index)
{
	draft->failed |= !map_put(map, key, (void *)((uintptr_t)index + 1));
}

static uint32_t add_row(struct draft *draft, const struct function_view *function)
{
	const bool is_unnamed = function->flags & FUNCTION_UNNAMED;
	const struct function_row row = {
		.name = draft_add_text(draft, cut(function->name)),
		.file = draft_add_text(draft, cut(function->file)),
		.object = draft_add_text(draft, cut(function->object)),
		.build_id = draft_add_text(draft, is_unnamed ? cut(function->build_id)
							     : (struct strview){0}),
		.line = function->line,
		.flags = function->flags,
		.address = function->address,
	};
	const size_t index = function_count(draft);

	draft_add_row(draft, SNAPSHOT_FUNCTIONS, &row);
	remember(draft, &draft->functions, identity_of(function), index);
	return index;
}

struct function_view draft_describe_function(const struct draft *draft, uint32_t index)
{
	const struct function_row *row = row_at(draft, index);

	return (struct function_view){draft_text(draft, row->name),
				      draft_text(draft, row->file),
				      draft_text(draft, row->object),
				      draft_text(draft, row->build_id),
				      row->line,
				      row->flags,
				      row->address};
}

/* A draft may start with the tables of another snapshot. */
static void index_functions(struct draft *draft)
{
	for (size_t i = 0; i < function_count(draft); i++) {
		const struct function_view function = draft_describe_function(draft, i);

		remember(draft, &draft->functions, identity_of(&function), i);
	}
	for (size_t i = function_count(draft); i < FRAME_NOTES; i++)
		add_row(draft, &(struct function_view){strview_of(frame_note_names[i]),
						       .flags = FUNCTION_IS_NOTE});
}

uint32_t draft_add_function(struct draft *draft, struct function_view function)
{
	if (!draft->functions.count)
		index_functions(draft);

	const uintptr_t known = (uintptr_t)map_get(&draft->functions, identity_of(&function));

	return known ? known - 1 : add_row(draft, &function);
}

static uint32_t index_for(struct draft *draft, uint32_t frame)
{
	const uint64_t key = hash_mix((uintptr_t)draft->frames.context) ^ frame;
	const uintptr_t known = (uintptr_t)map_get(&draft->known_frames, key);

	if (known)
		return known - 1;

	char room[FUNCTION_ROOM];
	const uint32_t index = draft_add_function(
		draft, draft->frames.describe(draft->frames.context, frame, room));

	remember(draft, &draft->known_frames, key, index);
	return index;
}

bool draft_name_stack(struct draft *draft, const struct sampled_stack *stack,
		      struct sampled_stack *named)
{
	named->samples = stack->samples;
	named->cpu_ns = stack->cpu_ns;
	named->depth = 0;
	for (size_t i = 0; i < stack->depth; i++) {
		const uint32_t index = index_for(draft, stack->frames[i]);

		if (index >= function_count(draft))
			return false;

		const uint32_t flags = row_at(draft, index)->flags;

		if (!(flags & FUNCTION_STG) || i + 1 == stack->depth)
			stack_push(named, flags & FUNCTION_IS_SPAN ? span_frame(index)
								   : function_frame(index));
	}
	return true;
}

void draft_gather_stack(struct draft *draft, const struct sampled_stack *stack,
			struct stack_tally *gathered)
{
	struct sampled_stack named;

	if (draft_name_stack(draft, stack, &named))
		stack_tally_add(gathered, &named);
}

void draft_gather_tally(struct draft *draft, const struct stack_tally *from,
			struct stack_tally *gathered)
{
	const struct sampled_stack *stack;

	for (size_t at = 0; (stack = map_next(&from->stacks, &at));)
		draft_gather_stack(draft, stack, gathered);
	draft->failed |= from->failed;
}

static struct function_view describe_row(const void *snapshot, uint32_t index,
					 char room[FUNCTION_ROOM] UNUSED)
{
	return snapshot_describe_function(snapshot, index);
}

void draft_gather_rows(struct draft *draft, const struct snapshot *snapshot,
		       struct row_range stacks, struct stack_tally *gathered)
{
	struct sampled_stack stack;
	size_t count;

	draft->frames = (struct frame_source){describe_row, snapshot};
	for (const struct stack_row *row =
		     snapshot_range(snapshot, SNAPSHOT_STACKS, stacks, &count);
	     count--; row++) {
		size_t depth;
		const uint32_t *frames =
			snapshot_range(snapshot, SNAPSHOT_FRAMES, row->frames, &depth);

		stack.samples = row->samples;
		stack.cpu_ns = row->cpu_ns;
		stack.depth = min_u64(depth, STACK_FRAMES_MAX);
		memcpy(stack.frames, frames, stack.depth * sizeof(*frames));
		draft_gather_stack(draft, &stack, gathered);
	}
}

static struct row_range add_stacks(struct draft *draft, struct stack_tally *gathered)
{
	const struct sampled_stack **ranked =
		gathered->stacks.count ? stack_tally_rank(gathered) : NULL;
	struct row_range range = {0};

	draft->failed |= gathered->failed || (gathered->stacks.count && !ranked);
	for (const struct sampled_stack **next = ranked; next && *next; next++) {
		struct stack_row row = {.samples = (*next)->samples, .cpu_ns = (*next)->cpu_ns};

		for (size_t i = 0; i < (*next)->depth; i++)
			draft_add_to_range(draft, SNAPSHOT_FRAMES, &row.frames,
					   &(uint32_t){frame_index((*next)->frames[i])});
		draft_add_to_range(draft, SNAPSHOT_STACKS, &range, &row);
	}
	free(ranked);
	stack_tally_finish(gathered);
	return draft_is_sound(draft) ? range : (struct row_range){0};
}

static const struct stack_row *stack_at(const struct draft *draft, uint32_t index)
{
	return BUFFER_ITEMS(&draft->tables[SNAPSHOT_STACKS], struct stack_row) + index;
}

static const uint32_t *frames_of(const struct draft *draft, const struct stack_row *stack)
{
	return BUFFER_ITEMS(&draft->tables[SNAPSHOT_FRAMES], uint32_t) + stack->frames.first;
}

static void count_stack(const struct draft *draft, struct share_counter *counter, uint32_t index)
{
	share_counter_add(counter, row_at(draft, 0), function_count(draft), stack_at(draft, index),
			  frames_of(draft, stack_at(draft, index)));
}

static struct function_shares add_shares(struct draft *draft, struct share_counter *counter,
					 size_t most)
{
	struct function_shares shares = {.samples = counter->samples, .cpu_ns = counter->cpu_ns};

	share_counter_rank(counter, most);
	buffer_for_each (const struct share_row, row, &counter->rows)
		draft_add_to_range(draft, SNAPSHOT_SHARES, &shares.rows, row);
	draft->failed |= counter->rows.failed;
	share_counter_finish(counter);
	return shares;
}

static struct function_shares add_shares_of(struct draft *draft, struct row_range stacks,
					    size_t most)
{
	struct share_counter counter = {0};

	for (size_t i = 0; i < stacks.count; i++)
		count_stack(draft, &counter, stacks.first + i);
	return add_shares(draft, &counter, most);
}

void draft_set_instance_stacks(struct draft *draft, struct instance_row *instance,
			       struct stack_tally *gathered)
{
	instance->stacks = add_stacks(draft, gathered);
	instance->functions = add_shares_of(draft, instance->stacks, SHARES_OF_A_SPAN);
}

static int compare_pairs(const void *left, const void *right)
{
	const uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;

	return (a > b) - (a < b);
}

/* For each span in each stack: its function's index, above the stack's. In order. */
static struct buffer pair_spans_with_stacks(const struct draft *draft, struct row_range stacks)
{
	struct buffer pairs = {0};

	for (uint32_t index = stacks.first; index < stacks.first + stacks.count; index++) {
		const uint32_t *frames = frames_of(draft, stack_at(draft, index));

		for (size_t i = 0; i < stack_at(draft, index)->frames.count &&
				   row_at(draft, frames[i])->flags & FUNCTION_IS_SPAN;
		     i++)
			buffer_append(&pairs, &(uint64_t){(uint64_t)frames[i] << 32 | index},
				      sizeof(uint64_t));
	}
	buffer_sort(&pairs, sizeof(uint64_t), compare_pairs);
	return pairs;
}

static void set_span_functions(struct draft *draft)
{
	struct buffer pairs = pair_spans_with_stacks(draft, draft->head.stacks);
	const uint64_t *end = buffer_end(&pairs);
	struct map firsts = {0};

	buffer_for_each (uint64_t, pair, &pairs) {
		if (!map_get(&firsts, *pair >> 32))
			draft->failed |= !map_put(&firsts, *pair >> 32, pair);
	}
	buffer_for_each (struct span_row, span, &draft->tables[SNAPSHOT_SPANS]) {
		const struct function_view view = {.name = draft_text(draft, span->name),
						   .object = draft_text(draft, span->category),
						   .flags = FUNCTION_IS_SPAN};
		const uintptr_t index =
			(uintptr_t)map_get(&draft->functions, identity_of(&view)) - 1;
		const uint64_t *first = map_get(&firsts, index);
		struct share_counter counter = {0};

		for (const uint64_t *pair = first; pair && pair < end && *pair >> 32 == index;
		     pair++) {
			if (pair == first || pair[-1] != *pair)
				count_stack(draft, &counter, *pair);
		}
		span->functions = add_shares(draft, &counter, SHARES_OF_A_SPAN);
	}
	draft->failed |= pairs.failed;
	map_finish(&firsts);
	buffer_finish(&pairs);
}

void draft_set_process_stacks(struct draft *draft, struct stack_tally *gathered)
{
	draft->head.stacks = add_stacks(draft, gathered);
	draft->head.functions = add_shares_of(draft, draft->head.stacks, SIZE_MAX);
	if (draft->head.stacks.count)
		set_span_functions(draft);
}
