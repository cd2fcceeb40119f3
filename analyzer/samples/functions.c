#include "analyzer/samples/functions.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "collector/symbols/late_names.h"

/* The manual states these. */
#define FUNCTIONS_MAX (2 * FUNCTION_IDS)
#define FUNCTION_BYTES_MAX (8u << 20)

struct function {
	uint64_t key;
	uint64_t address;
	const char *strings; /* its name and its file; NULL until it is defined */
	uint32_t line;
	uint16_t strings_size, object;
	uint8_t flags;
};

static struct function *function_at(const struct analyzer *analyzer, uint32_t frame)
{
	return frame_index(frame) < FRAME_NOTES
		       ? NULL
		       : BUFFER_ITEMS(&analyzer->functions.all, struct function) +
				 (frame_index(frame) - FRAME_NOTES);
}

uint32_t functions_get_frame(struct analyzer *analyzer, uint64_t key)
{
	struct function_table *table = &analyzer->functions;
	const size_t count = BUFFER_COUNT(&table->all, struct function);
	const uintptr_t known = (uintptr_t)map_get(&table->frames, key);

	if (known || key == FUNCTION_ID_GAP)
		return known ?: function_frame(NOTE_MORE_FRAMES);

	const uintptr_t frame = function_frame(FRAME_NOTES + count);

	if (count == FUNCTIONS_MAX ||
	    !analyzer_got(analyzer, buffer_append(&table->all, &(struct function){key},
						  sizeof(struct function))))
		return function_frame(NOTE_OTHER_FUNCTIONS);
	analyzer_check(analyzer, map_put(&table->frames, key, (void *)frame) ? 0 : -ENOMEM);
	return frame;
}

bool functions_is_defined(const struct analyzer *analyzer, uint32_t frame)
{
	return !function_at(analyzer, frame) || function_at(analyzer, frame)->strings;
}

/* Two strings, each of at most FUNCTION_TEXT_MAX bytes. NULL past the limit. */
static struct strview keep_pair(struct analyzer *analyzer, struct strview strings)
{
	struct function_table *table = &analyzer->functions;
	const struct strview first = strview_take_string(&strings);
	const struct strview second = strview_take_string(&strings);
	const size_t sizes[] = {min_u64(first.size, FUNCTION_TEXT_MAX),
				min_u64(second.size, FUNCTION_TEXT_MAX)};
	const size_t size = sizes[0] + 1 + sizes[1] + 1;
	char *copy = table->bytes + size > FUNCTION_BYTES_MAX
			     ? NULL
			     : analyzer_got(analyzer, region_allocate(&table->memory, size));

	if (!copy)
		return (struct strview){0};
	table->bytes += size;
	snprintf(copy, size, "%.*s%c%.*s", (int)sizes[0], first.size ? first.bytes : "", 0,
		 (int)sizes[1], second.size ? second.bytes : "");
	return (struct strview){copy, size};
}

/* A live analyzer reads no files: the command names what is in its snapshots. */
static void name_late(const struct analyzer *analyzer, struct function_fields *fields,
		      char strings[2 * CODE_NAME_SIZE])
{
	const struct buffer *objects = &analyzer->functions.objects;
	struct code_name found;

	if (analyzer->opts.live || !(fields->flags & FUNCTION_UNNAMED) ||
	    fields->object >= BUFFER_COUNT(objects, struct strview))
		return;

	struct strview rest = BUFFER_ITEMS(objects, struct strview)[fields->object];
	const struct strview object = strview_take_string(&rest);

	if (!late_names_find(&found, object, strview_take_string(&rest), fields->address,
			     fields->flags))
		return;
	fields->flags = found.flags;
	fields->line = found.line;
	fields->strings = (struct strview){strings, snprintf(strings, 2 * CODE_NAME_SIZE, "%s%c%s",
							     found.name, 0, found.source)};
}

void functions_define(struct analyzer *analyzer, uint64_t key, struct function_fields fields)
{
	struct function *function = function_at(analyzer, functions_get_frame(analyzer, key));
	char late_strings[2 * CODE_NAME_SIZE];

	if (!function || function->strings)
		return;
	name_late(analyzer, &fields, late_strings);

	const struct strview strings = fields.strings.size && *fields.strings.bytes
					       ? keep_pair(analyzer, fields.strings)
					       : (struct strview){0};

	*function = (struct function){
		.key = key,
		.address = fields.address,
		.strings = strings.bytes ?: "\0",
		.strings_size = strings.size,
		.line = fields.line,
		.object = fields.object,
		.flags = (fields.flags & ~(FUNCTION_IS_SPAN | FUNCTION_IS_NOTE)) |
			 (strings.size ? 0 : FUNCTION_UNNAMED),
	};
}

void functions_on_object(struct analyzer *analyzer, struct code_object_fields object)
{
	struct strview *all =
		object.id < CODE_OBJECT_IDS
			? analyzer_got(analyzer, buffer_extend_to(&analyzer->functions.objects,
								  (object.id + 1) * sizeof(*all)))
			: NULL;

	if (all && !all[object.id].size)
		all[object.id] = keep_pair(analyzer, object.strings);
}

static struct function_view describe_function(const struct analyzer *analyzer,
					      const struct function *function,
					      char room[FUNCTION_ROOM])
{
	const struct buffer *objects = &analyzer->functions.objects;
	struct strview object = function->object < BUFFER_COUNT(objects, struct strview)
					? BUFFER_ITEMS(objects, struct strview)[function->object]
					: (struct strview){0};
	struct function_view view = {
		.name = strview_of(function->strings),
		.file = strview_of(function->strings + strlen(function->strings) + 1),
		.line = function->line,
		.flags = function->flags,
		.address = function->address,
	};

	view.object = strview_take_string(&object);
	view.build_id = strview_take_string(&object);
	if (view.name.size)
		return view;
	snprintf(room, FUNCTION_ROOM, "%.*s%s0x%" PRIx64, (int)min_u64(view.object.size, 200),
		 view.object.size ? view.object.bytes : "", view.object.size ? "+" : "",
		 view.address);
	view.name = strview_of(room);
	return view;
}

struct function_view analyzer_describe_frame(const struct analyzer *analyzer, uint32_t frame,
					     char room[FUNCTION_ROOM])
{
	if (frame_is_span(frame)) {
		const struct name *label = names_at(&analyzer->labels, frame_index(frame));

		return (struct function_view){label->text, .object = label->category,
					      .flags = FUNCTION_IS_SPAN};
	}

	const struct function *function = function_at(analyzer, frame);

	if (function && function->strings)
		return describe_function(analyzer, function, room);
	return (struct function_view){
		strview_of(frame_note_names[function ? NOTE_NOT_YET_NAMED : frame_index(frame)]),
		.flags = FUNCTION_IS_NOTE};
}

void functions_write_definitions(const struct analyzer *analyzer, struct buffer *events)
{
	const struct function_table *table = &analyzer->functions;
	const struct strview *objects = BUFFER_ITEMS(&table->objects, struct strview);

	for (size_t i = 0; i < BUFFER_COUNT(&table->objects, struct strview); i++) {
		if (objects[i].size)
			event_add(events, analyzer->now_ns, CAP_NONE,
				  PAYLOAD(code_object, i, objects[i]));
	}
	buffer_for_each (const struct function, function, &table->all) {
		if (function->strings && function->key < FUNCTION_IDS)
			event_add(events, analyzer->now_ns, CAP_NONE,
				  PAYLOAD(function, function->key, function->object,
					  function->flags, function->line, function->address,
					  {function->strings, function->strings_size}));
	}
}

void functions_finish(struct analyzer *analyzer)
{
	buffer_finish(&analyzer->functions.all);
	buffer_finish(&analyzer->functions.centres);
	buffer_finish(&analyzer->functions.objects);
	map_finish(&analyzer->functions.frames);
	region_finish(&analyzer->functions.memory);
}
