#include "base/protobuf.h"

#include "base/text.h"
#include "base/varint.h"

#define TEXT_BYTES_MAX 4096

enum protobuf_type {
	PROTOBUF_VARINT = 0,
	PROTOBUF_FIXED64 = 1,
	PROTOBUF_BYTES = 2,
	PROTOBUF_FIXED32 = 5,
};

/* A number is put only for the types that have one. */
static void put_field(struct buffer *to, unsigned field, enum protobuf_type type, uint64_t number,
		      const void *bytes, size_t size)
{
	uint8_t *at = buffer_reserve(to, 2 * VARINT_MAX + size);

	if (!at)
		return;
	at = varint_put(at, field << 3 | type);
	if (type == PROTOBUF_VARINT || type == PROTOBUF_BYTES)
		at = varint_put(at, number);
	if (size)
		memcpy(at, bytes, size);
	to->size = at + size - to->bytes;
}

void protobuf_put_number(struct buffer *to, unsigned field, uint64_t value)
{
	put_field(to, field, PROTOBUF_VARINT, value, NULL, 0);
}

void protobuf_put_fixed32(struct buffer *to, unsigned field, uint32_t value)
{
	put_field(to, field, PROTOBUF_FIXED32, 0, &(uint32_t){htole32(value)}, sizeof(value));
}

void protobuf_put_fixed64(struct buffer *to, unsigned field, uint64_t value)
{
	put_field(to, field, PROTOBUF_FIXED64, 0, &(uint64_t){htole64(value)}, sizeof(value));
}

void protobuf_put_bytes(struct buffer *to, unsigned field, const void *bytes, size_t size)
{
	put_field(to, field, PROTOBUF_BYTES, size, bytes, size);
}

static NOINLINE void put_escaped(struct buffer *to, unsigned field, struct strview text)
{
	char copy[TEXT_BYTES_MAX + 1], harmless[TEXT_BYTES_MAX];

	*(char *)mempcpy(copy, text.bytes, min_u64(text.size, TEXT_BYTES_MAX)) = '\0';
	text_fit(harmless, sizeof(harmless), copy, SIZE_MAX);
	protobuf_put_bytes(to, field, harmless, strlen(harmless));
}

void protobuf_put_text(struct buffer *to, unsigned field, struct strview text)
{
	unsigned bits = 0;

	for (size_t i = 0; i < text.size; i++)
		bits |= (uint8_t)text.bytes[i];
	if (bits >= 0x80 || text.size > TEXT_BYTES_MAX)
		put_escaped(to, field, text);
	else
		protobuf_put_bytes(to, field, text.bytes, text.size);
}

size_t protobuf_begin(struct buffer *to, unsigned field)
{
	protobuf_put_bytes(to, field, NULL, 0);
	return to->size;
}

/* One byte was left for the length. A longer one moves the message up. */
void protobuf_end(struct buffer *to, size_t start)
{
	uint8_t length[VARINT_MAX];
	const size_t size = to->size - start, extra = varint_put(length, size) - length - 1;

	if (!buffer_reserve(to, extra) || to->failed)
		return;
	if (extra)
		memmove(to->bytes + start + extra, to->bytes + start, size);
	memcpy(to->bytes + start - 1, length, extra + 1);
	to->size += extra;
}

static bool take_varint(struct strview *rest, uint64_t *value)
{
	*value = 0;
	for (unsigned shift = 0; rest->size && shift < 64; shift += 7) {
		const uint8_t byte = *rest->bytes++;

		rest->size--;
		*value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return true;
	}
	return false;
}

struct protobuf_value protobuf_find(struct strview message, unsigned field)
{
	for (uint64_t tag; take_varint(&message, &tag);) {
		const unsigned type = tag & 7;
		uint64_t number = 0, size = type == PROTOBUF_FIXED64   ? 8
					    : type == PROTOBUF_FIXED32 ? 4
								       : 0;

		if (!size && !(type == PROTOBUF_VARINT && take_varint(&message, &number)) &&
		    !(type == PROTOBUF_BYTES && take_varint(&message, &size)))
			break;
		if (size > message.size)
			break;
		if (tag >> 3 == field)
			return (struct protobuf_value){number, {message.bytes, size}};
		message = (struct strview){message.bytes + size, message.size - size};
	}
	return (struct protobuf_value){0};
}
