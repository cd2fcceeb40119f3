/* Turns a band's key into names, from the definitions of cost centres and info tables. */
#include <stdio.h>
#include <stdlib.h>

#include "analyzer/state.h"

enum heap_breakdown heap_breakdown(const struct analyzer *analyzer)
{
	const struct event *begin = (const void *)analyzer->heap.begin.bytes;
	uint32_t breakdown =
		begin && event_is_whole(begin) ? as_heap_profile_begin(begin).breakdown : 0;

	return breakdown < HEAP_BREAKDOWNS ? breakdown : HEAP_BY_UNKNOWN;
}

size_t heap_band_count(const struct analyzer *analyzer)
{
	return names_count(&analyzer->heap.bands);
}

struct heap_band_text heap_cost_centre_describe(struct analyzer *analyzer, uint32_t id)
{
	const struct event *event =
		definitions_find(&analyzer->heap.definitions, EVENT_COST_CENTRE, id);
	struct strview rest = event ? as_cost_centre(event).strings : (struct strview){0};
	struct heap_band_text text = {.name = strview_take_string(&rest)};

	text.module = strview_take_string(&rest);
	text.place = strview_take_string(&rest);
	return text;
}

/* The runtime leaves MAIN out of a stack, so that one is empty. */
static struct heap_band_text describe_stack(struct analyzer *analyzer, struct strview ids)
{
	struct buffer *stack = &analyzer->heap.stack_text;
	struct heap_band_text text = {0};
	size_t leaf_size = strlen("MAIN");
	char number[16];

	stack->size = 0;
	if (!ids.size)
		buffer_append(stack, "MAIN", leaf_size);
	for (size_t depth = 0; depth < ids.size / 4; depth++) {
		uint32_t id = event_stack_frame(ids, depth);
		struct heap_band_text centre = heap_cost_centre_describe(analyzer, id);

		if (!centre.name.size)
			centre.name = (struct strview){
				number, snprintf(number, sizeof(number), "(%u)", id)};
		buffer_append(stack, "/", depth > 0);
		if (centre.name.size == 3 && !memcmp(centre.name.bytes, "CAF", 3)) {
			buffer_append(stack, centre.module.bytes, centre.module.size);
			buffer_append(stack, ".", 1);
		}
		buffer_append(stack, centre.name.bytes, centre.name.size);
		if (!depth)
			leaf_size = stack->size;
	}
	if (!analyzer_got(analyzer, buffer_reserve(stack, STRVIEW_PADDING)) || stack->failed)
		return text;
	if (ids.size)
		text = heap_cost_centre_describe(analyzer, event_stack_frame(ids, 0));
	text.stack = (struct strview){(const char *)stack->bytes, stack->size};
	text.name = (struct strview){text.stack.bytes, leaf_size};
	return text;
}

const struct event *heap_find_info_table(struct heap_profile *heap, const struct name *band)
{
	char *end;

	if (strncmp(band->text.bytes, "0x", 2) != 0)
		return NULL;

	uint64_t address = strtoull(band->text.bytes, &end, 16);

	return *end ? NULL : definitions_find(&heap->definitions, EVENT_INFO_TABLE, address);
}

static struct heap_band_text describe_info_table(const struct event *event)
{
	struct strview rest = event ? as_info_table(event).strings : (struct strview){0};
	struct heap_band_text text = {.table = strview_take_string(&rest)};

	text.closure_type = strview_take_string(&rest);
	text.type = strview_take_string(&rest);
	text.name = strview_take_string(&rest);
	text.module = strview_take_string(&rest);
	text.place = strview_take_string(&rest);
	return text;
}

struct heap_band_text heap_info_table_describe(struct analyzer *analyzer, uint64_t address)
{
	return describe_info_table(
		definitions_find(&analyzer->heap.definitions, EVENT_INFO_TABLE, address));
}

bool heap_band_stack(const struct analyzer *analyzer, uint32_t band, struct strview *ids)
{
	const struct name *name = names_at(&analyzer->heap.bands, band);

	*ids = name->text;
	return name->category.size;
}

struct heap_band_text heap_band_describe(struct analyzer *analyzer, uint32_t band)
{
	const struct name *name = names_at(&analyzer->heap.bands, band);

	if (name->category.size)
		return describe_stack(analyzer, name->text);

	struct heap_band_text text =
		describe_info_table(heap_find_info_table(&analyzer->heap, name));

	if (!text.name.size)
		text.name = text.table.size ? text.table : name->text;
	return text;
}
