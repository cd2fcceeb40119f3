#include "collector/ghc/cap_reader.h"

#include <errno.h>

#include "base/clock.h"
#include "collector/stream_state.h"

static uint64_t weigh(uint64_t word, size_t offset)
{
	return word * (offset / 8 * 2 + 1);
}

uint64_t ghc_digest(const uint8_t *bytes, size_t size, size_t offset)
{
	uint64_t sum = 0, word;

	for (size_t end = offset + size; offset < end;) {
		for (; offset % 8 == 0 && end - offset >= 8; offset += 8, bytes += 8) {
			memcpy(&word, bytes, sizeof(word));
			sum += weigh(le64toh(word), offset);
		}
		if (offset < end) {
			sum += weigh((uint64_t)*bytes++ << (offset % 8 * 8), offset);
			offset++;
		}
	}
	return sum;
}

static uint64_t merge_time(const struct ghc_cap_reader *reader, uint64_t runtime_ns)
{
	int64_t time_ns = (int64_t)(runtime_ns + reader->time_offset_ns);

	return time_ns < 0 ? 0 : time_ns;
}

/* The runtime makes its sets of capabilities as it starts, and deletes them in hs_exit(). */
static void follow_runtime(struct ghc_cap_reader *reader, size_t new_events)
{
	const struct buffer *entries = &reader->stream->entries;
	const size_t count = BUFFER_COUNT(entries, struct stream_entry);

	for (size_t i = count - min_u64(count, new_events); i < count; i++) {
		const uint16_t type = BUFFER_ITEMS(entries, struct stream_entry)[i].type;

		if (type == EVENT_CAPSET_CREATE || type == EVENT_CAPSET_DELETE)
			reader->runtime_is_up = type == EVENT_CAPSET_CREATE;
	}
}

static int append(struct ghc_cap_reader *reader, const uint8_t *bytes, size_t size)
{
	const size_t waiting = stream_waiting(reader->stream);
	int err = size ? stream_append(reader->stream, bytes, size) : 0;

	if (reader->cap == CAP_NONE)
		follow_runtime(reader, stream_waiting(reader->stream) - waiting);
	reader->floor_ns = max_u64(reader->floor_ns, reader->stream->last_ns);
	return err;
}

void ghc_cap_reader_begin(struct ghc_cap_reader *reader, uint64_t lap)
{
	reader->lap = lap;
	reader->taken = reader->summed = WIRE_MARKER_SIZE;
	reader->events = reader->digest = 0;
	reader->broken = false;
}

/*
 * The runtime moves `pos` one instruction before it stores the byte, and can be preempted right
 * there. This is how old the newest event must be for us to trust its last byte.
 */
static uint64_t settling_ns(const struct frame *frame)
{
	if (frame->head == WIRE_VARIABLE_HEAD && !frame->size)
		return GHC_HOLD_NS; /* the byte is part of the length */
	switch (frame->type) {
	case EVENT_USER_MESSAGE:
	case EVENT_USER_MARKER:
		return 0; /* text is stored before `pos` moves */
	case EVENT_CREATE_THREAD:
	case EVENT_RUN_THREAD:
		/* The byte tells threads apart. No idle capability ends with one of these. */
		return GHC_HOLD_NS;
	default:
		/* It is the low byte of a time, a size or a detail. */
		return NS_PER_MS;
	}
}

int ghc_cap_reader_take(struct ghc_cap_reader *reader, const uint8_t *bytes, size_t size,
			bool all_stored, uint64_t now_ns)
{
	const struct format format = *reader->stream->format;
	const size_t first = reader->taken - reader->summed, stored = size - (size && !all_stored);
	size_t at = first, events = 0;
	enum frame_status status = FRAME_PARTIAL;
	struct frame frame;

	while (at < stored &&
	       (status = format_frame(&format, bytes + at, stored - at, &frame)) == FRAME_WHOLE) {
		at += frame.head + frame.size;
		events += frame.type != EVENT_BLOCK_MARKER;
	}
	if (status == FRAME_UNDECLARED && frame.type != EVENT_END_OF_DATA)
		return -EBADMSG;

	uint64_t held_ns = 0;

	if (format_frame(&format, bytes + at, size - at, &frame) == FRAME_WHOLE) {
		uint64_t time_ns = merge_time(reader, load_be64(bytes + at + 2));

		if (time_ns + settling_ns(&frame) <= now_ns) {
			at = size;
			events++;
		} else {
			held_ns = time_ns - min_u64(time_ns, UINT8_MAX);
		}
	}

	size_t sure = min_u64(at, stored);
	int err = append(reader, bytes + first, at - first);

	reader->floor_ns = max_u64(reader->floor_ns, held_ns);
	reader->digest += ghc_digest(bytes, sure, reader->summed);
	reader->taken = reader->summed + at;
	reader->summed += sure;
	reader->events += events;
	return err ? err : at == size;
}

struct ghc_block ghc_cap_reader_open_block(const struct ghc_cap_reader *reader,
					   const uint8_t *marker)
{
	struct ghc_block block = {
		.lap = wire_read_marker(marker).opened_ns,
		.size = wire_read_marker(marker).size,
		.closed_at = wire_read_marker(marker).closed_ns,
		.at = WIRE_MARKER_SIZE,
	};

	if (reader->taken && reader->lap == block.lap) {
		block.taken = reader->taken;
		block.summed = reader->summed;
	}
	return block;
}

/* How many of the block's next `size` bytes lie before `offset`. */
static size_t part_before(const struct ghc_block *block, size_t size, size_t offset)
{
	return offset > block->at ? min_u64(size, offset - block->at) : 0;
}

int ghc_cap_reader_write(struct ghc_cap_reader *reader, struct ghc_block *block,
			 const uint8_t *bytes, size_t size)
{
	size_t known = part_before(block, size, block->taken);

	block->digest += ghc_digest(bytes, part_before(block, size, block->summed), block->at);
	block->at += size;
	if (known == size)
		return 0;
	if (block->damaged)
		return stream_inject_loss(reader->stream, reader->floor_ns, LOSS_DAMAGE, 0, 0,
					  size - known);

	/* No event is two bytes long: a block that ends with two has the end marker there. */
	bool ends = block->at == block->size;
	int err = append(reader, bytes + known, size - known - ends);

	if (ends && !err) {
		block->ends_log = reader->stream->bytes.size - reader->stream->decoded == 1;
		err = append(reader, bytes + size - 1, 1);
	}
	block->damaged = err == -EBADMSG;
	return block->damaged ? 0 : err;
}

int ghc_cap_reader_lose(struct ghc_cap_reader *reader, struct ghc_block *block, size_t events)
{
	int err = stream_inject_loss(reader->stream, reader->floor_ns, LOSS_BACKLOG, 0,
				     events - (block->taken ? reader->events : 0),
				     block->size - max_u64(block->taken, block->at));

	block->at = block->size;
	block->summed = 0;
	/* A span that another capability opens during the gap may end within it. */
	return err ? err
		   : stream_inject_loss(reader->stream, merge_time(reader, block->closed_at),
					LOSS_BACKLOG, 0, 0, 0);
}

int ghc_cap_reader_break(struct ghc_cap_reader *reader)
{
	reader->broken = true;
	stream_drop_partial(reader->stream);
	return stream_inject_loss(reader->stream, reader->floor_ns, LOSS_BACKLOG, 0, 0, 0);
}

int ghc_cap_reader_close_block(struct ghc_cap_reader *reader, const struct ghc_block *block)
{
	bool differs =
		block->summed && (block->digest != reader->digest || block->taken > block->size);
	size_t damage = stream_drop_partial(reader->stream) + (differs ? block->taken : 0);
	int err = damage ? stream_inject_loss(reader->stream, reader->floor_ns, LOSS_DAMAGE, 0, 0,
					      damage)
			 : 0;

	/* An added capability's first block is empty, and flushed only with the one after it. */
	if (block->lap >= reader->lap)
		reader->taken = 0;
	reader->floor_ns = max_u64(reader->floor_ns, merge_time(reader, block->closed_at));
	return err ? err : differs ? -EILSEQ : 0;
}

uint64_t ghc_cap_reader_watermark(const struct ghc_cap_reader *reader)
{
	uint64_t oldest_ns = reader->floor_ns - min_u64(reader->floor_ns, GHC_HOLD_NS);

	return min_u64(reader->floor_ns,
		       max_u64(stream_unsettled_since(reader->stream), oldest_ns));
}
