#include <errno.h>

#include "base/text.h"
#include "base/varint.h"
#include "report/html/part.h"

#define BASE64_PIECE 768

void packed_add(struct buffer *varints, uint64_t value)
{
	uint8_t *at = buffer_reserve(varints, VARINT_MAX);

	if (at)
		varints->size = varint_put(at, value) - varints->bytes;
}

void packed_add_signed(struct buffer *varints, int64_t value)
{
	PACKED_ADD(varints, value < 0, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

void packed_add_all(struct buffer *varints, const uint64_t *values, size_t count)
{
	for (size_t i = 0; i < count; i++)
		packed_add(varints, values[i]);
}

void json_packed(struct json *json, const char *key, const struct buffer *varints)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

	json_literal(json, key, "\"");
	for (size_t at = 0; at < varints->size; at += BASE64_PIECE) {
		size_t size = min_u64(varints->size - at, BASE64_PIECE), length = 0;
		uint8_t piece[BASE64_PIECE + 3] = {0};
		char text[BASE64_PIECE / 3 * 4];

		memcpy(piece, varints->bytes + at, size);
		for (size_t i = 0; i < size; i += 3) {
			uint32_t group = load_be32(piece + i);

			for (int shift = 26; shift >= 8; shift -= 6)
				text[length++] = digits[group >> shift & 63];
		}
		memset(text + length - (3 - size % 3) % 3, '=', (3 - size % 3) % 3);
		fwrite_unlocked(text, 1, length, json->out);
	}
	putc_unlocked('"', json->out);
}

int json_packed_finish(struct json *json, const char *key, struct buffer *varints)
{
	int err = varints->failed ? -ENOMEM : 0;

	json_packed(json, key, varints);
	buffer_finish(varints);
	return err;
}

void json_strview_within(struct json *json, const char *key, struct strview text, size_t most)
{
	char copy[JSON_STRVIEW_MAX + sizeof("\u2026")];
	size_t size = text_cut(text.bytes, text.size, most);

	snprintf(copy, sizeof(copy), "%.*s%s", (int)size, size ? text.bytes : "",
		 size < text.size ? "\u2026" : "");
	json_string(json, key, copy);
}
