#include "collector/pj_reader.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <yajl/yajl_parse.h>

#include "base/parse.h"
#include "base/text.h"

#define TEXT_BYTES 1024
#define NESTING_MAX (1u << 21)
#define TOKEN_BYTES_MAX (4u << 20) /* the parser holds a whole string */
#define NO_ID UINT32_MAX

/* What an object or a list is. */
enum pj_place {
	IN_NOTHING,
	IN_TOP,
	IN_CENTRES,
	IN_CENTRE,
	IN_NODE,
	IN_CHILDREN,
	IN_OTHER
};

enum pj_key {
	KEY_LABEL,
	KEY_MODULE,
	KEY_SOURCE,
	KEY_PROGRAM,
	KEY_ID,
	KEY_TICKS,
	KEY_TICK_US,
	KEY_SECONDS,
	KEY_CENTRES,
	KEY_PROFILE,
	KEY_CHILDREN,
	KEY_OTHER,
};

static const char *const keys[KEY_OTHER] = {
	"label",         "module",     "src_loc",      "program", "id",       "ticks",
	"tick_interval", "total_time", "cost_centres", "profile", "children",
};

struct pj_node {
	uint32_t id, ticks;
};

struct pj_reader {
	yajl_handle yajl;
	struct buffer *events;
	struct buffer places; /* a byte for each open object or list */
	struct buffer path;   /* of struct pj_node, from the root */
	enum pj_key key;
	uint32_t centre_id;
	char texts[KEY_PROGRAM][TEXT_BYTES]; /* of that cost centre */
	uint64_t tick_ns, length_ns;
	uint64_t offset,
		token_offset; /* of this piece, and of the last in which a key or text ended */
	bool has_centres, has_profile;
	char fault[256];
};

static enum pj_place place_of(const struct pj_reader *reader)
{
	return reader->places.size ? reader->places.bytes[reader->places.size - 1] : IN_NOTHING;
}

static struct pj_node *last_node(const struct pj_reader *reader)
{
	return (struct pj_node *)buffer_end(&reader->path) - 1;
}

/* Returns what makes the parser stop. */
static int refuse(struct pj_reader *reader, const char *why)
{
	snprintf(reader->fault, sizeof(reader->fault), "at byte %" PRIu64 ": %.*s",
		 reader->offset + yajl_get_bytes_consumed(reader->yajl), (int)strcspn(why, "\n"),
		 why);
	return 0;
}

static int on_key(void *context, const unsigned char *text, size_t size)
{
	struct pj_reader *reader = context;

	reader->token_offset = reader->offset;
	for (reader->key = 0; reader->key < KEY_OTHER; reader->key++) {
		if (strlen(keys[reader->key]) == size && !memcmp(keys[reader->key], text, size))
			break;
	}
	return 1;
}

static bool wants_number(const struct pj_reader *reader)
{
	const enum pj_place place = place_of(reader);

	return (place == IN_TOP && reader->key == KEY_TICK_US) ||
	       (place == IN_NODE && reader->key == KEY_TICKS) ||
	       ((place == IN_NODE || place == IN_CENTRE) && reader->key == KEY_ID);
}

static int on_other(void *context)
{
	struct pj_reader *reader = context;
	char why[96];

	if (!wants_number(reader))
		return 1;
	snprintf(why, sizeof(why), "\"%s\" should be a whole number from 0 to %u",
		 keys[reader->key], NO_ID - 1);
	return refuse(reader, why);
}

static int on_boolean(void *context, int value UNUSED)
{
	return on_other(context);
}

static int on_number(void *context, const char *digits, size_t size)
{
	struct pj_reader *reader = context;
	char text[32] = "";
	uint64_t value;

	memcpy(text, digits, min_u64(size, sizeof(text) - 1));
	if (place_of(reader) == IN_TOP && reader->key == KEY_SECONDS &&
	    !parse_duration(text, &value) && value <= INT64_MAX)
		reader->length_ns = value;
	if (!wants_number(reader) || parse_count(text, &value) || value >= NO_ID)
		return on_other(reader);
	if (reader->key == KEY_TICK_US)
		reader->tick_ns = value * 1000;
	else if (reader->key == KEY_TICKS)
		last_node(reader)->ticks = value;
	else
		*(place_of(reader) == IN_NODE ? &last_node(reader)->id : &reader->centre_id) =
			value;
	return 1;
}

static int on_string(void *context, const unsigned char *bytes, size_t size)
{
	struct pj_reader *reader = context;
	char program[TEXT_BYTES];
	const int kept = (int)min_u64(size, TEXT_BYTES - 1);

	reader->token_offset = reader->offset;
	if (place_of(reader) == IN_CENTRE && reader->key < KEY_PROGRAM)
		snprintf(reader->texts[reader->key], TEXT_BYTES, "%.*s", kept, bytes);
	if (place_of(reader) == IN_TOP && reader->key == KEY_PROGRAM) {
		snprintf(program, sizeof(program), "%.*s", kept, bytes);
		event_add(reader->events, 0, CAP_NONE,
			  PAYLOAD(program_args, .arguments = {program, strlen(program) + 1}));
	}
	return on_other(reader);
}

static int enter(struct pj_reader *reader, enum pj_place place)
{
	if (reader->places.size == NESTING_MAX)
		return refuse(reader, "it is nested too deep");
	return on_other(reader) && buffer_append(&reader->places, &(uint8_t){place}, 1);
}

static int begin_profile(struct pj_reader *reader)
{
	if (!reader->tick_ns || !reader->has_centres)
		return refuse(reader,
			      "\"tick_interval\", above 0, and \"cost_centres\" should come "
			      "before \"profile\", as GHC writes them");
	event_add(reader->events, 0, CAP_NONE, PAYLOAD(time_profile_begin, reader->tick_ns));
	reader->has_profile = true;
	return 1;
}

static int on_object(void *context)
{
	struct pj_reader *reader = context;
	const enum pj_place outer = place_of(reader);
	const bool is_root = outer == IN_TOP && reader->key == KEY_PROFILE;

	if (outer == IN_CENTRES) {
		reader->centre_id = NO_ID;
		for (size_t i = 0; i < KEY_PROGRAM; i++)
			*reader->texts[i] = '\0';
		return enter(reader, IN_CENTRE);
	}
	if (!is_root && outer != IN_CHILDREN)
		return enter(reader, outer == IN_NOTHING ? IN_TOP : IN_OTHER);
	if (!is_root && last_node(reader)->id == NO_ID)
		return refuse(reader, "\"id\" should come before \"children\", as GHC writes them");
	return (!is_root || begin_profile(reader)) && enter(reader, IN_NODE) &&
	       buffer_append(&reader->path, &(struct pj_node){NO_ID}, sizeof(struct pj_node));
}

static int on_list(void *context)
{
	struct pj_reader *reader = context;

	if (place_of(reader) == IN_TOP && reader->key == KEY_CENTRES)
		return reader->has_centres = enter(reader, IN_CENTRES);
	return enter(reader, place_of(reader) == IN_NODE && reader->key == KEY_CHILDREN
				     ? IN_CHILDREN
				     : IN_OTHER);
}

static int end_centre(struct pj_reader *reader)
{
	char strings[sizeof(reader->texts) + 1];

	if (reader->centre_id == NO_ID)
		return refuse(reader, "a cost centre has no \"id\"");

	const int size =
		snprintf(strings, sizeof(strings), "%s%c%s%c%s%c", reader->texts[KEY_LABEL], 0,
			 reader->texts[KEY_MODULE], 0, reader->texts[KEY_SOURCE], 0);

	event_add(reader->events, 0, CAP_NONE,
		  PAYLOAD(cost_centre, reader->centre_id, {strings, size + 1}));
	return 1;
}

/* As in an eventlog, the root, which is MAIN, is left out. */
static int end_node(struct pj_reader *reader)
{
	const struct pj_node *node = last_node(reader);
	const size_t depth =
		min_u64(BUFFER_COUNT(&reader->path, struct pj_node) - 1, TICK_STACK_DEPTH_MAX);
	uint8_t ids[4 * TICK_STACK_DEPTH_MAX];

	if (node->id == NO_ID)
		return refuse(reader, "an entry of \"profile\" has no \"id\"");
	for (size_t i = 0; node->ticks && i < depth; i++)
		store_be32(ids + 4 * i, (node - i)->id);
	if (node->ticks)
		event_add(reader->events, 0, CAP_NONE,
			  PAYLOAD(time_total, node->ticks, depth, {(char *)ids, 4 * depth}));
	reader->path.size -= sizeof(*node);
	return 1;
}

static int leave(void *context)
{
	struct pj_reader *reader = context;
	const enum pj_place place = place_of(reader);

	reader->places.size--;
	reader->key = KEY_OTHER;
	reader->token_offset = reader->offset;
	return place == IN_CENTRE ? end_centre(reader) : place == IN_NODE ? end_node(reader) : 1;
}

int pj_reader_create(struct pj_reader **out)
{
	static const yajl_callbacks callbacks = {
		.yajl_null = on_other,
		.yajl_boolean = on_boolean,
		.yajl_number = on_number,
		.yajl_string = on_string,
		.yajl_start_map = on_object,
		.yajl_map_key = on_key,
		.yajl_end_map = leave,
		.yajl_start_array = on_list,
		.yajl_end_array = leave,
	};
	struct pj_reader *reader = calloc(1, sizeof(*reader));

	if (!reader || !(reader->yajl = yajl_alloc(&callbacks, NULL, reader))) {
		free(reader);
		return -ENOMEM;
	}
	yajl_config(reader->yajl, yajl_dont_validate_strings, 1);
	*out = reader;
	return 0;
}

void pj_reader_destroy(struct pj_reader *reader)
{
	if (!reader)
		return;
	yajl_free(reader->yajl);
	buffer_finish(&reader->places);
	buffer_finish(&reader->path);
	free(reader);
}

static void end_file(struct pj_reader *reader)
{
	if (reader->places.size)
		event_add(reader->events, 0, CAP_NONE, PAYLOAD(lost, LOSS_CUT));
	else if (!reader->has_profile)
		snprintf(reader->fault, sizeof(reader->fault), "it has no \"profile\"");
	event_add(reader->events, reader->length_ns, CAP_NONE,
		  PAYLOAD(notice, strview_of("a -pj file has only totals, so all its ticks are "
					     "placed at the start of the run")));
}

static void parse(struct pj_reader *reader, const char *bytes, size_t size)
{
	const size_t mark = reader->offset ? 0 : text_byte_order_mark(bytes, size);

	reader->offset += mark;

	const yajl_status status =
		yajl_parse(reader->yajl, (const unsigned char *)bytes + mark, size - mark);

	if (status == yajl_status_error) {
		unsigned char *cause = yajl_get_error(reader->yajl, false, NULL, 0);

		refuse(reader, cause ? (char *)cause : "bad JSON");
		yajl_free_error(reader->yajl, cause);
	} else if (!status && reader->offset - reader->token_offset > TOKEN_BYTES_MAX) {
		refuse(reader, "a value is longer than 4 MiB");
	}
	reader->offset += size - mark;
}

int pj_reader_feed(struct pj_reader *reader, const char *bytes, size_t size, struct buffer *events)
{
	reader->events = events;
	if (size)
		parse(reader, bytes, size);
	else
		end_file(reader);
	if (events->failed || reader->places.failed || reader->path.failed)
		return -ENOMEM;
	return *reader->fault ? -EBADMSG : 0;
}

const char *pj_reader_fault(const struct pj_reader *reader)
{
	return reader->fault;
}
