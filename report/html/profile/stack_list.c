#include "report/html/profile/stack_list.h"

#include <stdlib.h>

#define FUNCTION_SYNTAX_BYTES 24

static size_t shared_depth(const struct sampled_stack *a, const struct sampled_stack *b)
{
	size_t depth = 0;

	while (depth < a->depth && depth < b->depth && a->frames[depth] == b->frames[depth])
		depth++;
	return depth;
}

static int compare_stacks(const void *left, const void *right)
{
	const struct sampled_stack *a = *(const struct sampled_stack *const *)left;
	const struct sampled_stack *b = *(const struct sampled_stack *const *)right;
	const size_t at = shared_depth(a, b);

	if (at == a->depth || at == b->depth)
		return (a->depth > b->depth) - (a->depth < b->depth);
	return a->frames[at] < b->frames[at] ? -1 : 1;
}

const struct sampled_stack **stacks_sort(const struct stack_tally *tally)
{
	const struct sampled_stack **stacks = tally->failed ? NULL : stack_tally_rank(tally);

	if (stacks)
		qsort(stacks, tally->stacks.count, sizeof(void *), compare_stacks);
	return stacks;
}

static size_t place_of(struct listed_functions *list, uint32_t index)
{
	size_t place = (uintptr_t)map_get(&list->places, index);

	if (place)
		return place - 1;

	const struct function_view function = draft_describe_function(list->draft, index);

	buffer_append(&list->indices, &index, sizeof(index));
	place = BUFFER_COUNT(&list->indices, uint32_t);
	list->indices.failed |= !map_put(&list->places, index, (void *)place);
	list->bytes += FUNCTION_SYNTAX_BYTES + min_u64(function.name.size, JSON_STRVIEW_MAX) +
		       min_u64(function.object.size, JSON_STRVIEW_MAX) +
		       min_u64(function.file.size, JSON_STRVIEW_MAX);
	return place - 1;
}

void stacks_pack(const struct sampled_stack **stacks, uint64_t unit_ns,
		 struct listed_functions *list, struct buffer *packed)
{
	for (size_t i = 0; stacks && stacks[i]; i++) {
		const struct sampled_stack *stack = stacks[i];
		const size_t shared = i ? shared_depth(stacks[i - 1], stack) : 0;

		PACKED_ADD(packed, shared, stack->depth - shared);
		for (size_t at = shared; at < stack->depth; at++)
			packed_add(packed, place_of(list, frame_index(stack->frames[at])));
		PACKED_ADD(packed, stack->samples, stack->cpu_ns / unit_ns);
	}
	packed->failed |= !stacks || list->indices.failed;
}

static const char *kind_of(uint32_t index, uint32_t flags)
{
	if (flags & FUNCTION_IS_SPAN)
		return "span";
	if (index == NOTE_GC)
		return "gc";
	return flags & FUNCTION_IS_NOTE ? "note" : "";
}

void listed_functions_write(const struct listed_functions *list, struct json *json)
{
	json_begin(json, "functions", "[");
	buffer_for_each (const uint32_t, index, &list->indices) {
		const struct function_view function = draft_describe_function(list->draft, *index);

		json_begin(json, NULL, "[");
		json_strview(json, NULL, function.name);
		json_string(json, NULL, kind_of(*index, function.flags));
		json_strview(json, NULL, function.object);
		json_strview(json, NULL, function.file);
		json_figure(json, NULL, function.line);
		json_end_in_line(json, ']');
	}
	json_end(json, ']');
}

void listed_functions_finish(struct listed_functions *list)
{
	map_finish(&list->places);
	buffer_finish(&list->indices);
	*list = (struct listed_functions){list->draft};
}
