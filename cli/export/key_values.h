/* Writes OTLP's attributes, of a span or of a resource. */
#pragma once

#include "eventlog/attributes.h"

struct key_values {
	struct buffer *out;
	unsigned field;
	struct strview own; /* the user's, packed: none of ours may have the same key */
};

/* An empty text is left out. */
void key_values_put_text(const struct key_values *list, const char *key, struct strview text);
void key_values_put_int(const struct key_values *list, const char *key, uint64_t number);

/* An array of `texts`, or of `numbers` if that is NULL. */
void key_values_put_array(const struct key_values *list, const char *key,
			  const struct strview *texts, const uint64_t *numbers, size_t count);

/* Puts all of `own`, except the error, which is a span's status. */
void key_values_put_own(const struct key_values *list);
