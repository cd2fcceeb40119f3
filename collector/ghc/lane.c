#include "collector/ghc/lane.h"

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

static uint64_t merge_time(const struct ghc_lane *lane, uint64_t runtime_ns)
{
	int64_t time_ns = (int64_t)(runtime_ns + lane->time_offset_ns);

	return time_ns < 0 ? 0 : time_ns;
}

static int append(struct ghc_lane *lane, const uint8_t *bytes, size_t size)
{
	int err = size ? stream_append(lane->stream, bytes, size) : 0;

	lane->floor_ns = max_u64(lane->floor_ns, lane->stream->last_ns);
	return err;
}

void ghc_lane_begin(struct ghc_lane *lane, uint64_t lap)
{
	lane->lap = lap;
	lane->taken = lane->summed = WIRE_MARKER_SIZE;
	lane->events = lane->digest = 0;
	lane->broken = false;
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

int ghc_lane_take(struct ghc_lane *lane, const uint8_t *bytes, size_t size, bool all_stored,
		  uint64_t now_ns)
{
	const struct format format = *lane->stream->format;
	const size_t first = lane->taken - lane->summed, stored = size - (size && !all_stored);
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
		uint64_t time_ns = merge_time(lane, load_be64(bytes + at + 2));

		if (time_ns + settling_ns(&frame) <= now_ns) {
			at = size;
			events++;
		} else {
			held_ns = time_ns - min_u64(time_ns, UINT8_MAX);
		}
	}

	size_t sure = min_u64(at, stored);
	int err = append(lane, bytes + first, at - first);

	lane->floor_ns = max_u64(lane->floor_ns, held_ns);
	lane->digest += ghc_digest(bytes, sure, lane->summed);
	lane->taken = lane->summed + at;
	lane->summed += sure;
	lane->events += events;
	return err ? err : at == size;
}

struct ghc_block ghc_lane_open_block(const struct ghc_lane *lane, const uint8_t *marker)
{
	struct ghc_block block = {
		.lap = wire_read_marker(marker).opened_ns,
		.size = wire_read_marker(marker).size,
		.closed_at = wire_read_marker(marker).closed_ns,
		.at = WIRE_MARKER_SIZE,
	};

	if (lane->taken && lane->lap == block.lap) {
		block.taken = lane->taken;
		block.summed = lane->summed;
	}
	return block;
}

/* How many of the block's next `size` bytes lie before `offset`. */
static size_t part_before(const struct ghc_block *block, size_t size, size_t offset)
{
	return offset > block->at ? min_u64(size, offset - block->at) : 0;
}

int ghc_lane_write(struct ghc_lane *lane, struct ghc_block *block, const uint8_t *bytes,
		   size_t size)
{
	size_t known = part_before(block, size, block->taken);

	block->digest += ghc_digest(bytes, part_before(block, size, block->summed), block->at);
	block->at += size;
	if (known == size)
		return 0;
	if (block->damaged)
		return stream_inject_loss(lane->stream, lane->floor_ns, LOSS_DAMAGE, 0, 0,
					  size - known);

	/* No event is two bytes long: a block that ends with two has the end marker there. */
	bool ends = block->at == block->size;
	int err = append(lane, bytes + known, size - known - ends);

	if (ends && !err) {
		block->ends_log = lane->stream->bytes.size - lane->stream->decoded == 1;
		err = append(lane, bytes + size - 1, 1);
	}
	block->damaged = err == -EBADMSG;
	return block->damaged ? 0 : err;
}

int ghc_lane_lose(struct ghc_lane *lane, struct ghc_block *block, size_t events)
{
	int err = stream_inject_loss(lane->stream, lane->floor_ns, LOSS_BACKLOG, 0,
				     events - (block->taken ? lane->events : 0),
				     block->size - max_u64(block->taken, block->at));

	block->at = block->size;
	block->summed = 0;
	/* A span that another capability opens during the gap may end within it. */
	return err ? err
		   : stream_inject_loss(lane->stream, merge_time(lane, block->closed_at),
					LOSS_BACKLOG, 0, 0, 0);
}

int ghc_lane_break(struct ghc_lane *lane)
{
	lane->broken = true;
	stream_drop_partial(lane->stream);
	return stream_inject_loss(lane->stream, lane->floor_ns, LOSS_BACKLOG, 0, 0, 0);
}

int ghc_lane_close_block(struct ghc_lane *lane, const struct ghc_block *block)
{
	bool differs =
		block->summed && (block->digest != lane->digest || block->taken > block->size);
	size_t damage = stream_drop_partial(lane->stream) + (differs ? block->taken : 0);
	int err =
		damage ? stream_inject_loss(lane->stream, lane->floor_ns, LOSS_DAMAGE, 0, 0, damage)
		       : 0;

	/* An added capability's first block is empty, and flushed only with the one after it. */
	if (block->lap >= lane->lap)
		lane->taken = 0;
	lane->floor_ns = max_u64(lane->floor_ns, merge_time(lane, block->closed_at));
	return err ? err : differs ? -EILSEQ : 0;
}

uint64_t ghc_lane_watermark(const struct ghc_lane *lane)
{
	uint64_t oldest_ns = lane->floor_ns - min_u64(lane->floor_ns, GHC_HOLD_NS);

	return min_u64(lane->floor_ns, max_u64(stream_unsettled_since(lane->stream), oldest_ns));
}
