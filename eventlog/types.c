#include "eventlog/types.h"

#include <errno.h>

#include "eventlog/format.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are lists and parts of sums */
#define FIELD_ENTRY(kind, name) {FIELD_##kind, KIND_BYTES(kind)},
#define FIELD_LIST(NAME, name, number, description, wording, fields)                               \
	[EVENT_##NAME] = {fields{FIELD_NONE}},
const struct event_field event_fields[EVENT_TYPES][EVENT_FIELDS_MAX] = {
	EVENT_SCHEMA(FIELD_LIST, FIELD_ENTRY)};

#define REQUIRED_BYTES(kind, name) KIND_REQUIRED(kind) * KIND_BYTES(kind) +
#define LEAST_SIZE(NAME, name, number, description, wording, sum) [EVENT_##NAME] = sum 0,
const uint8_t event_least_sizes[EVENT_TYPES] = {EVENT_SCHEMA(LEAST_SIZE, REQUIRED_BYTES)};
/* NOLINTEND(bugprone-macro-parentheses) */

static void declare(struct buffer *header, uint16_t type, const char *description)
{
	uint8_t head[12] = "etb";
	uint16_t size = 0;

	if (!description)
		return;
	for (const struct event_field *field = event_fields[type]; field->kind; field++)
		size = field->bytes ? size + field->bytes : (uint16_t)FORMAT_VARIABLE;
	store_be32(store_be16(store_be16(head + 4, type), size), strlen(description));
	buffer_append(header, head, sizeof(head));
	buffer_append(header, description, strlen(description));
	buffer_append(header, "\0\0\0\0ete", 8);
}

int format_create_own(struct format **out)
{
	struct buffer header = {0};

	buffer_append(&header, "hdrbhetb", 8);
#define DECLARE(NAME, name, number, description, ...) declare(&header, EVENT_##NAME, description);
	EVENT_SCHEMA(DECLARE, )
	buffer_append(&header, "hetehdredatb", 12);

	ssize_t length = header.failed ? -ENOMEM : format_parse(header.bytes, header.size, out);

	buffer_finish(&header);
	return length < 0 ? (int)length : 0;
}
