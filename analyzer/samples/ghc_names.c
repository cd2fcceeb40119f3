#include "analyzer/samples/ghc_names.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "analyzer/samples/functions.h"

#define CENTRES_INDEXED (1u << 18) /* GHC numbers them from 1 */

/* The arguments for "%.*s". */
#define CUT(text) (int)min_u64((text).size, FUNCTION_TEXT_MAX), (text).size ? (text).bytes : ""

void ghc_names_define(struct analyzer *analyzer, uint64_t key, struct strview name,
		      struct strview file, struct function_fields fields)
{
	char strings[2 * FUNCTION_TEXT_MAX + 2];
	const int size = snprintf(strings, sizeof(strings), "%.*s%c%.*s", CUT(name), 0, CUT(file));

	fields.strings = (struct strview){strings, size + 1};
	fields.object = CODE_OBJECT_IDS;
	fields.flags |= FUNCTION_HASKELL;
	functions_define(analyzer, key, fields);
}

/* `place` is as "A.hs:7:1-28" or "A.hs:(7,1)-(9,4)", or else as "<built-in>", which is none. */
static void define_at(struct analyzer *analyzer, uint64_t key, const char *name,
		      struct strview place, struct function_fields fields)
{
	char file[FUNCTION_TEXT_MAX + 1], *colon = file;

	snprintf(file, sizeof(file), "%.*s", CUT(place));
	while ((colon = strchr(colon, ':')) && colon[1] != '(' && !isdigit((uint8_t)colon[1]))
		colon++;
	fields.line = colon ? strtoul(colon + 1 + (colon[1] == '('), NULL, 10) : 0;
	ghc_names_define(analyzer, key, strview_of(name),
			 (struct strview){file, colon ? colon - file : 0}, fields);
}

uint32_t ghc_names_add_cost_centre(struct analyzer *analyzer, uint32_t id)
{
	const uint64_t key = key_in(KEYS_OF_COST_CENTRES, id);
	const uint32_t frame = functions_get_frame(analyzer, key);
	uint32_t *frames = id < CENTRES_INDEXED ? buffer_extend_to(&analyzer->functions.centres,
								   (id + 1) * sizeof(*frames))
						: NULL;

	if (frames)
		frames[id] = frame;
	if (functions_is_defined(analyzer, frame))
		return frame;

	const struct heap_band_text text = heap_cost_centre_describe(analyzer, id);
	char name[FUNCTION_TEXT_MAX + 1];

	if (!text.name.size)
		snprintf(name, sizeof(name), "(cost centre %u)", id);
	else if (!text.module.size || strview_equals(text.module, text.name))
		snprintf(name, sizeof(name), "%.*s", CUT(text.name));
	else
		snprintf(name, sizeof(name), "%.*s.%.*s", CUT(text.module), CUT(text.name));
	define_at(analyzer, key, name, text.place, (struct function_fields){0});
	return frame;
}

uint32_t ghc_names_info_table(struct analyzer *analyzer, uint64_t address)
{
	enum {
		TABLE,
		CLOSURE_TYPE,
		TYPE,
		LABEL,
		MODULE,
		PLACE,
		STRINGS
	};
	const uint64_t key = key_in(KEYS_OF_INFO_TABLES, address);
	const uint32_t frame = functions_get_frame(analyzer, key);

	if (functions_is_defined(analyzer, frame))
		return frame;

	const struct event *event =
		definitions_find(&analyzer->heap.definitions, EVENT_INFO_TABLE, address);
	struct strview rest = event ? as_info_table(event).strings : (struct strview){0};
	struct strview texts[STRINGS];
	char name[FUNCTION_TEXT_MAX + 1];

	for (size_t i = 0; i < STRINGS; i++)
		texts[i] = strview_take_string(&rest);

	const bool is_local = texts[MODULE].size && !texts[LABEL].size;

	if (!texts[MODULE].size)
		snprintf(name, sizeof(name), "%.*s", CUT(texts[TABLE]));
	else if (is_local)
		snprintf(name, sizeof(name), "local code in %.*s", CUT(texts[MODULE]));
	else
		snprintf(name, sizeof(name), "%.*s.%.*s", CUT(texts[MODULE]), CUT(texts[LABEL]));
	define_at(analyzer, key, name, is_local ? (struct strview){0} : texts[PLACE],
		  (struct function_fields){.flags = is_local ? FUNCTION_LOCAL : 0,
					   .address = address});
	return frame;
}
