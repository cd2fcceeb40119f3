/* A span's attributes, packed into bytes. A checkpoint stores them as they are. */
#pragma once

#include "base/units.h"
#include "eventlog/event.h"

#define ATTRIBUTE_NAME_MAX 127
#define ATTRIBUTE_VALUE_MAX 1024
#define ATTRIBUTE_BYTES_MAX 2048 /* of one span. Its error fits beyond that */

/* A text of this name says that the span has failed. */
#define ATTRIBUTE_ERROR "error"

struct attribute {
	struct strview name, value;
	bool is_number; /* then the value is as JSON writes one */
};

/* Takes the first off `packed`, which may hold anything. False at its end. */
bool attribute_next(struct strview *packed, struct attribute *out);

/* Its `value` has no bytes if there is none of that name. */
struct attribute attribute_find(struct strview packed, struct strview name);

/* Replaces one of the same name. Long texts are cut. False if there is no room. */
bool attribute_put(struct buffer *packed, struct attribute attribute);

bool attribute_is_error(const struct attribute *attribute);

/* Whether it is a number as JSON writes one. */
bool is_numeral(struct strview text);

/* Reads a message such as `@rows=12`, `@user=ann` or `@id="12"`. `sign` is its first letter. */
bool attribute_parse(struct strview message, char sign, struct attribute *out);

/* A number is written in `room`. */
struct attribute attribute_of_event(struct attribute_fields event, struct strview name,
				    struct units *room);

/* Turns a value into that of an event, and returns its kind. A number is written in `room`. */
enum attribute_kind attribute_encode(struct attribute *attribute, uint8_t room[8]);

/* Reads a message such as `#queue depth=3`. */
bool counter_parse(struct strview message, struct strview *name, int64_t *value);

/* Whether the message sets an attribute or a counter, and so is no plain message. */
bool message_sets_value(struct strview message);
