#include "eventlog/writer.h"

#define FLUSH_BYTES (512 * 1024)
#define SHORT_PAYLOAD 32
#define CENSUS_SIZE 14

void log_writer_init(struct log_writer *writer, uint64_t time_ns)
{
	uint8_t version[4];

	*writer =
		(struct log_writer){.opened_ns = time_ns, .last_ns = time_ns, .last_cap = CAP_NONE};
	if (format_create_own(&writer->format)) {
		writer->out.failed = true;
		return;
	}
	buffer_append(&writer->out, writer->format->header, writer->format->header_size);
	store_be32(version, RECORDING_VERSION);
	log_writer_put(writer, EVENT_FORMAT_VERSION, time_ns, version, sizeof(version));
	log_writer_flush(writer);
}

void log_writer_finish(struct log_writer *writer)
{
	for (size_t i = 0; i < BUFFER_COUNT(&writer->blocks, struct buffer); i++)
		buffer_finish(BUFFER_ITEMS(&writer->blocks, struct buffer) + i);
	buffer_finish(&writer->blocks);
	buffer_finish(&writer->out);
	format_destroy(writer->format);
	writer->format = NULL;
}

static void close_block(struct log_writer *writer, struct buffer *block, uint16_t cap)
{
	uint8_t marker[WIRE_MARKER_SIZE];
	uint8_t *at = wire_put_fixed(marker, EVENT_BLOCK_MARKER, writer->opened_ns);

	if (!block->size)
		return;
	store_be16(store_be64(store_be32(at, sizeof(marker) + block->size), writer->last_ns), cap);
	buffer_append(&writer->out, marker, sizeof(marker));
	buffer_append(&writer->out, block->bytes, block->size);
	block->size = 0;
}

/* Blocks go out in the order of their capability's number, so CAP_NONE's comes last. */
void log_writer_flush(struct log_writer *writer)
{
	struct buffer *blocks = BUFFER_ITEMS(&writer->blocks, struct buffer);
	size_t count = BUFFER_COUNT(&writer->blocks, struct buffer);

	for (size_t slot = 1; slot <= count; slot++)
		close_block(writer, &blocks[slot % count], slot % count - 1);
	writer->open_bytes = 0;
	writer->opened_ns = writer->last_ns;
}

void log_writer_end(struct log_writer *writer)
{
	log_writer_flush(writer);
	buffer_append(&writer->out, "\xff\xff", 2);
}

static NOINLINE struct buffer *switch_block(struct log_writer *writer, uint16_t cap,
					    uint64_t time_ns)
{
	uint16_t slot = cap + 1;
	struct buffer *blocks = buffer_extend_to(&writer->blocks, (slot + 1) * sizeof(*blocks));

	/* Readers take equal times in the order of the file. */
	if (time_ns == writer->last_ns && cap < writer->last_cap)
		log_writer_flush(writer);
	writer->last_cap = cap;
	writer->out.failed |= !blocks;
	return blocks ? blocks + slot : NULL;
}

/* An event of another GHC, in the size that our header gives its type, or wrapped if it has none.
 */
static NOINLINE uint8_t *put_unusual(uint8_t *at, uint16_t type, uint64_t time_ns,
				     const uint8_t *payload, size_t size, int32_t declared)
{
	if (declared == FORMAT_UNDECLARED) {
		size = min_u64(size, EVENT_PAYLOAD_MAX - 2);
		at = store_be16(wire_put_variable(at, EVENT_FOREIGN, time_ns, 2 + size), type);
		return mempcpy(at, payload, size);
	}
	at = memset(wire_put_fixed(at, type, time_ns), 0, declared);
	if (type == EVENT_NONMOVING_CENSUS && size == CENSUS_SIZE - 1)
		memcpy(store_be16(at, 1u << (payload[0] & 15)), payload + 1, size - 1);
	else
		memcpy(at, payload, min_u64(size, declared));
	return at + declared;
}

static ALWAYS_INLINE void put_event(struct log_writer *writer, struct buffer *block, uint16_t type,
				    uint64_t time_ns, const uint8_t *payload, size_t size)
{
	int32_t declared = format_payload_size(writer->format, type);
	uint8_t *start = buffer_reserve(block, size + 2 * EVENT_OVERREAD), *at = start;

	if (unlikely(!at)) {
		writer->out.failed = true;
		return;
	}
	if (likely(declared == (int32_t)size || declared == FORMAT_VARIABLE)) {
		at = declared < 0 ? wire_put_variable(at, type, time_ns, size)
				  : wire_put_fixed(at, type, time_ns);
		memcpy(at, payload, SHORT_PAYLOAD);
		if (unlikely(size > SHORT_PAYLOAD))
			memcpy(at, payload, size);
		at += size;
	} else {
		at = put_unusual(at, type, time_ns, payload, size, declared);
	}
	block->size += at - start;
	writer->open_bytes += at - start;
	writer->last_ns = time_ns;
}

void log_writer_add(struct log_writer *writer, const struct event_batch *batch, uint64_t floor_ns)
{
	struct buffer *block = NULL;

	if (writer->out.failed)
		return;
	event_batch_for_each (event, batch) {
		uint64_t time_ns = max_u64(max_u64(event->time_ns, floor_ns), writer->last_ns);

		if ((!block || event->cap != writer->last_cap) &&
		    !(block = switch_block(writer, event->cap, time_ns)))
			return;
		/* A recording is passed around, so it keeps no environment. */
		put_event(writer, block, event->type, time_ns, event->payload,
			  unlikely(event->type == EVENT_PROGRAM_ENV) ? min_u64(event->size, 4)
								     : event->size);
	}
	if (writer->open_bytes > FLUSH_BYTES)
		log_writer_flush(writer);
}

void log_writer_put(struct log_writer *writer, uint16_t type, uint64_t time_ns, const void *payload,
		    size_t size)
{
	struct buffer events = {0};

	event_append(&events, (struct event){time_ns, type, CAP_NONE, size}, payload);
	writer->out.failed |= events.failed;
	log_writer_add(writer, &(struct event_batch){events.bytes, events.size}, 0);
	buffer_finish(&events);
}
