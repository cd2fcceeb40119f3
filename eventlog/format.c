#include "eventlog/format.h"

#include <errno.h>
#include <stdlib.h>

#include "base/buffer.h"

#define TAG_SIZE 4
#define SIZE_VARIABLE 0xffff
#define DESCRIPTION_MAX 0x10000

/* Reads past the end, or after a mismatch, give zeros: check `status` afterwards. */
struct parser {
	const uint8_t *at, *end;
	enum {
		PARSE_OK,
		PARSE_SHORT,
		PARSE_BAD
	} status;
};

static const uint8_t *take(struct parser *parser, size_t size)
{
	static const uint8_t zeros[TAG_SIZE];

	if (parser->status == PARSE_OK && size > (size_t)(parser->end - parser->at))
		parser->status = PARSE_SHORT;
	if (parser->status != PARSE_OK)
		return zeros;
	parser->at += size;
	return parser->at - size;
}

/* Whether the bytes that have arrived agree with this tag. */
static bool looks_at(const struct parser *parser, const char *tag)
{
	size_t size = min_u64(parser->end - parser->at, TAG_SIZE);

	return !size || !memcmp(parser->at, tag, size);
}

static void expect(struct parser *parser, const char *tag)
{
	if (parser->status == PARSE_OK && !looks_at(parser, tag))
		parser->status = PARSE_BAD;
	take(parser, TAG_SIZE);
}

static void skip_counted(struct parser *parser)
{
	uint32_t size = load_be32(take(parser, 4));

	if (size > DESCRIPTION_MAX)
		parser->status = PARSE_BAD;
	take(parser, size);
}

static void declare(struct buffer *sizes, uint16_t type, uint16_t size)
{
	const int32_t undeclared = FORMAT_UNDECLARED;

	while (!sizes->failed && BUFFER_COUNT(sizes, int32_t) <= type)
		buffer_append(sizes, &undeclared, sizeof(undeclared));
	if (sizes->bytes && !sizes->failed && type != EVENT_END_OF_DATA)
		BUFFER_ITEMS(sizes, int32_t)[type] = size == SIZE_VARIABLE ? FORMAT_VARIABLE : size;
}

ssize_t format_parse(const uint8_t *bytes, size_t size, struct format **out)
{
	struct parser parser = {bytes, bytes + size};
	struct buffer sizes = {0};

	expect(&parser, "hdrb");
	expect(&parser, "hetb");
	while (parser.status == PARSE_OK && !looks_at(&parser, "hete")) {
		expect(&parser, "etb");

		const uint8_t *entry = take(&parser, 4);

		skip_counted(&parser);
		skip_counted(&parser);
		expect(&parser, "ete");
		declare(&sizes, load_be16(entry), load_be16(entry + 2));
	}
	expect(&parser, "hete");
	expect(&parser, "hdre");
	expect(&parser, "datb");

	size_t length = parser.at - bytes;
	bool whole = parser.status == PARSE_OK;
	struct format *format = whole && !sizes.failed ? malloc(sizeof(*format) + length) : NULL;

	if (!format) {
		buffer_finish(&sizes);
		return whole ? -ENOMEM : parser.status == PARSE_BAD ? -EBADMSG : 0;
	}
	*format = (struct format){
		.type_count = BUFFER_COUNT(&sizes, int32_t),
		.sizes = BUFFER_ITEMS(&sizes, int32_t),
		.header = memcpy(format + 1, bytes, length),
		.header_size = length,
	};
	*out = format;
	return (ssize_t)length;
}

void format_destroy(struct format *format)
{
	if (format)
		free(format->sizes);
	free(format);
}

bool format_next_declaration(const struct format *format, size_t *cursor, struct declaration *out)
{
	const uint8_t *at = format->header + (*cursor ? *cursor : 2 * TAG_SIZE);

	if (!memcmp(at, "hete", TAG_SIZE))
		return false;
	*out = (struct declaration){
		.type = load_be16(at + 4),
		.size = load_be16(at + 6) == SIZE_VARIABLE ? FORMAT_VARIABLE : load_be16(at + 6),
		.description = (const char *)at + 12,
		.description_size = load_be32(at + 8),
	};
	at += 12 + out->description_size;
	*cursor = at + 4 + load_be32(at) + TAG_SIZE - format->header;
	return true;
}

/* That release put readMVar among the other blocks. The next declared EVENT_BUG_9003 to say so. */
void format_mend_stops(const struct format *format, struct event_batch *batch)
{
	if (format_payload_size(format, EVENT_BUG_9003) != FORMAT_UNDECLARED ||
	    format_payload_size(format, EVENT_USER_MARKER) == FORMAT_UNDECLARED)
		return;
	event_batch_for_each (event, batch) {
		uint16_t status = as_stop_thread(event).status;

		if (event->type == EVENT_STOP_THREAD && status > STOP_MVAR)
			store_be16(((struct stop_thread_layout *)event->payload)->status,
				   status == STOP_MVAR + 1 ? STOP_READ_MVAR : status - 1);
	}
}

/* From GHC 9.10 on, this event can declare a byte more than its address and six strings have. */
size_t format_info_table_size(const uint8_t *payload, size_t declared, size_t present)
{
	if (declared <= 8 || present < declared - 1)
		return declared;

	const uint8_t *at = payload + 8, *end = payload + declared - 1;

	for (int i = 0; i < 6; i++) {
		at = memchr(at, 0, end - at);
		if (!at)
			return declared;
		at++;
	}
	return at == end ? declared - 1 : declared;
}

size_t format_count_events(const struct format *format, const uint8_t *bytes, size_t size)
{
	struct frame frame;
	size_t count = 0;

	while (format_frame(format, bytes, size, &frame) == FRAME_WHOLE) {
		count += frame.type != EVENT_BLOCK_MARKER;
		bytes += frame.head + frame.size;
		size -= frame.head + frame.size;
	}
	return count;
}
