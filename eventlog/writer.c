#include "eventlog/writer.h"

#include "eventlog/run.h"

#define FLUSH_BYTES (512 * 1024)
#define SHORT_PAYLOAD 32

void log_writer_init(struct log_writer *writer, uint64_t time_ns)
{
	*writer =
		(struct log_writer){.opened_ns = time_ns, .last_ns = time_ns, .last_cap = CAP_NONE};
	if (format_create_own(&writer->format)) {
		writer->out.failed = true;
		return;
	}
	buffer_append(&writer->out, writer->format->header, writer->format->header_size);
	log_writer_put(writer, time_ns, PAYLOAD(format_version, RECORDING_VERSION));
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
static NOINLINE uint8_t *put_unusual(uint8_t *at, const struct event *event, uint64_t time_ns,
				     size_t size, int32_t declared)
{
	const uint16_t type = event->type;
	const uint8_t *payload = event->payload;
	struct nonmoving_census_fields census;

	if (declared == FORMAT_UNDECLARED) {
		size = min_u64(size, EVENT_PAYLOAD_MAX - 2);
		at = store_be16(wire_put_variable(at, EVENT_FOREIGN, time_ns, 2 + size), type);
		return mempcpy(at, payload, size);
	}
	at = memset(wire_put_fixed(at, type, time_ns), 0, declared);
	if (type == EVENT_NONMOVING_CENSUS && event_read_census(event, &census))
		memcpy(at, payload_of_nonmoving_census(census).head, declared);
	else
		memcpy(at, payload, min_u64(size, declared));
	return at + declared;
}

static ALWAYS_INLINE void put_event(struct log_writer *writer, struct buffer *block,
				    const struct event *event, uint64_t time_ns)
{
	const uint16_t type = event->type;
	const uint8_t *payload = event->payload;
	/* A recording is passed around, so it keeps no environment. */
	const size_t size = unlikely(type == EVENT_PROGRAM_ENV)
				    ? min_u64(event->size, sizeof(struct program_env_layout))
				    : event->size;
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
		at = put_unusual(at, event, time_ns, size, declared);
	}
	block->size += at - start;
	writer->open_bytes += at - start;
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
		put_event(writer, block, event, time_ns);
		writer->last_ns = time_ns + (event_end_ns(event) - event->time_ns);
	}
	if (writer->open_bytes > FLUSH_BYTES)
		log_writer_flush(writer);
}

void log_writer_put(struct log_writer *writer, uint64_t time_ns, struct payload payload)
{
	struct buffer events = {0};

	event_add(&events, time_ns, CAP_NONE, payload);
	writer->out.failed |= events.failed;
	log_writer_add(writer, &(struct event_batch){events.bytes, events.size}, 0);
	buffer_finish(&events);
}
