#include "collector/wire/log.h"

#include <errno.h>
#include <stdatomic.h>

#include "collector/stream_state.h"

#define HEADER_MAX (1u << 20)

/* A marker beyond these is garbage. */
#define BLOCK_MAX (16u << 20)
#define CAPS_MAX 4096
#define UPTIME_MAX_NS (UINT64_C(1) << 59)

/* A runtime opens its first blocks sooner than this after its clock starts. */
#define START_NS (250 * NS_PER_MS)

#define CAP_READER_SPARE_BYTES (32u << 10)

int wire_log_init(struct wire_log *wire, struct merge *merge, uint64_t origin_ns)
{
	wire->log.merge = merge;
	wire->log.origin_ns = wire->log.clock_zero_ns = origin_ns;
	return merge_add_stream(merge, NULL, CAP_NONE, &wire->notes);
}

void wire_log_finish(struct wire_log *wire)
{
	ghc_log_finish(&wire->log);
	buffer_finish(&wire->unread);
	buffer_finish(&wire->closed);
}

static uint64_t end_ns(const struct wire_log *wire)
{
	return max_u64(wire->latest_ns, wire->released_ns);
}

static int add_loss(struct wire_log *wire, uint64_t time_ns, enum loss_cause cause, uint64_t bytes)
{
	wire->notes->offset = wire->foreign_clock && time_ns == end_ns(wire) ? UINT64_MAX : 0;
	if (wire->foreign_clock)
		wire->latest_ns = max_u64(wire->latest_ns, time_ns);
	return stream_add(wire->notes, time_ns, PAYLOAD(lost, cause, .bytes = bytes));
}

static int add_notice(struct wire_log *wire, const char *text)
{
	return stream_add(wire->notes, end_ns(wire), PAYLOAD(notice, strview_of(text)));
}

/* Any open span may have ended in the gap, except the native spans of our own process. */
static int mark_gap(struct wire_log *wire, enum loss_cause cause, uint64_t bytes)
{
	int err = add_loss(wire, end_ns(wire), cause, bytes);

	return err ? err : add_loss(wire, end_ns(wire), LOSS_JOINED, 0);
}

static int mark_garbage(struct wire_log *wire)
{
	size_t size = wire->garbage;

	wire->garbage = 0;
	if (!size)
		return 0;

	int err = mark_gap(wire, LOSS_DAMAGE, size);

	return err ? err : add_notice(wire, "skipped bytes that are not part of an eventlog");
}

int wire_log_mark_start(struct wire_log *wire)
{
	if (wire->state != WIRE_FLOWING || wire->start_marked)
		return 0;
	wire->start_marked = true;
	if (wire->is_recording || wire->opened_ns < START_NS)
		return 0;

	int64_t time_ns =
		(int64_t)(wire->opened_ns + wire->log.clock_zero_ns - wire->log.origin_ns);

	return add_loss(wire, time_ns > 0 ? time_ns - 1 : 0, LOSS_JOINED, 0);
}

static int mark_break(struct wire_log *wire)
{
	if (wire->gap_marked)
		return 0;
	wire->gap_marked = true;

	int err = mark_gap(wire, wire->is_recording ? LOSS_RECORDING : LOSS_BACKLOG, 0);

	return err ? err
		   : add_notice(wire, "the stream was interrupted, so some events are missing");
}

int wire_log_break(struct wire_log *wire, bool for_good)
{
	bool cut = wire->state == WIRE_FLOWING ? !wire->log.ended : !wire->has_run && for_good;
	int err = wire_log_mark_start(wire);

	if (!err)
		err = mark_garbage(wire);
	if (!err && cut)
		err = for_good ? add_loss(wire, end_ns(wire), LOSS_CUT, 0) : mark_break(wire);
	wire->state = WIRE_NO_HEADER;
	wire->log.block = (struct ghc_block){0};
	wire->unread.size = wire->skip = 0;
	return err;
}

/* Returns the time on our clock at which a new run's clock was 0. */
static uint64_t find_clock_zero(const struct wire_log *wire, uint64_t opened_ns, uint64_t closed_ns)
{
	uint64_t now_ns = clock_now_ns(), origin_ns = wire->log.origin_ns;

	if (wire->foreign_clock) {
		uint64_t away_ns = now_ns - wire->received_ns;

		return origin_ns +
		       (wire->has_run ? end_ns(wire) + 1 + away_ns - min_u64(away_ns, closed_ns)
				      : 0);
	}

	const uint64_t *own_ns = atomic_load_explicit(wire->clock_zero_ns, memory_order_relaxed);

	if (own_ns && *own_ns + closed_ns <= now_ns &&
	    *own_ns + closed_ns >= origin_ns + wire->latest_ns)
		return *own_ns;

	/* The block was closed just now, unless that would put its events in the past. */
	uint64_t length_ns = closed_ns - (opened_ns < START_NS ? 0 : opened_ns);

	return max_u64(now_ns, origin_ns + end_ns(wire) + 1 + length_ns) - closed_ns;
}

/* For a log's first new block. If it overlaps the previous block in time, the program restarted. */
static int begin_flow(struct wire_log *wire, const struct ghc_block *block,
		      uint64_t cap_reader_closed_ns)
{
	bool is_new = wire->state != WIRE_REPEATING &&
		      (!wire->has_run || block->lap < max_u64(cap_reader_closed_ns, START_NS));
	int err = wire->has_run ? mark_break(wire) : 0;

	if (!err && is_new && wire->has_run)
		err = add_loss(wire, end_ns(wire), LOSS_RESTART, 0);
	if (!err && is_new && wire->has_run)
		err = add_notice(wire,
				 "the program was restarted; the figures include all its runs");
	if (is_new) {
		wire->log.clock_zero_ns = find_clock_zero(wire, block->lap, block->closed_at);
		memset(wire->closed.bytes, 0, wire->closed.size);
	}
	wire->state = WIRE_FLOWING;
	wire->has_run = true;
	wire->gap_marked = wire->start_marked = false;
	wire->opened_ns = block->lap;
	wire->flush_ns = 0;
	return !err && end_ns(wire) > INT64_MAX / 2 ? -EOVERFLOW : err;
}

/* The functions from here on return how many bytes they used, 0 if they need more, or an error. */
static ssize_t skip_garbage(struct wire_log *wire)
{
	wire->garbage++;
	return 1;
}

static ssize_t take_header(struct wire_log *wire, const uint8_t *bytes, size_t size)
{
	struct format *format;
	ssize_t length = format_parse(bytes, size, &format);

	if (length == -EBADMSG || (!length && size > HEADER_MAX))
		return skip_garbage(wire);
	if (length <= 0)
		return length;

	bool is_recording = format_payload_size(format, EVENT_FORMAT_VERSION) != FORMAT_UNDECLARED;
	int err = wire_log_mark_start(wire);

	format_destroy(format);
	if (!err)
		err = mark_garbage(wire);
	if (!err)
		err = ghc_log_write(&wire->log, bytes, length);
	wire->is_recording = is_recording;
	wire->state = WIRE_NO_BLOCK;
	wire->offset = 0;
	return err ? err : length;
}

static int open_block(struct wire_log *wire, const uint8_t *marker, const struct ghc_block *block,
		      uint16_t cap)
{
	size_t slot = (uint16_t)(cap + 1);
	uint64_t *closed_ns = buffer_extend_to(&wire->closed, (slot + 1) * sizeof(*closed_ns));
	int err = closed_ns ? mark_garbage(wire) : -ENOMEM;

	if (!err && wire->state != WIRE_FLOWING)
		err = begin_flow(wire, block, closed_ns[slot]);
	if (!err)
		err = ghc_log_write(&wire->log, marker, WIRE_MARKER_SIZE);
	if (err)
		return err;

	struct ghc_cap_reader *reader = ghc_log_cap_reader(&wire->log, cap);
	int64_t opened_ns = (int64_t)block->lap + reader->time_offset_ns;

	reader->stream->offset = wire->offset + WIRE_MARKER_SIZE;
	reader->stream->latest_ns = block->closed_at + NS_PER_S;
	closed_ns[slot] = block->closed_at;
	wire->late_blocks += cap != CAP_NONE && opened_ns < (int64_t)wire->released_ns;
	wire->opened_ns = min_u64(wire->opened_ns, block->lap);
	wire->flush_ns = opened_ns > 0 ? opened_ns : 0;
	wire->taken_to = wire->offset + block->size;
	wire->received_ns = clock_now_ns();
	return 0;
}

static ssize_t take_marker(struct wire_log *wire, const uint8_t *marker)
{
	struct ghc_block block = ghc_cap_reader_open_block(&(struct ghc_cap_reader){0}, marker);
	uint16_t cap = wire_read_marker(marker).cap;

	if (block.size < WIRE_MARKER_SIZE || block.size > BLOCK_MAX ||
	    block.lap > block.closed_at || block.closed_at > UPTIME_MAX_NS ||
	    (cap >= CAPS_MAX && cap != CAP_NONE))
		return skip_garbage(wire);
	if (wire->state == WIRE_NO_BLOCK) {
		if (wire->has_run && !memcmp(marker, wire->first_marker, WIRE_MARKER_SIZE))
			wire->state = WIRE_REPEATING;
		memcpy(wire->first_marker, marker, WIRE_MARKER_SIZE);
	}
	if (wire->state == WIRE_REPEATING && wire->offset < wire->taken_to) {
		wire->skip = block.size - WIRE_MARKER_SIZE;
		return WIRE_MARKER_SIZE;
	}

	int err = open_block(wire, marker, &block, cap);

	return err ? err : WIRE_MARKER_SIZE;
}

static ssize_t take_events(struct wire_log *wire, const uint8_t *bytes, size_t size)
{
	size = min_u64(size, wire->log.block.size - wire->log.block.at);

	int err = ghc_log_write(&wire->log, bytes, size);

	if (err)
		return err;
	wire->latest_ns =
		max_u64(wire->latest_ns,
			ghc_log_cap_reader(&wire->log, wire->log.block_cap)->stream->last_ns);
	return (ssize_t)size;
}

static ssize_t take_next(struct wire_log *wire, const uint8_t *bytes, size_t size)
{
	if (wire->skip) {
		size = min_u64(size, wire->skip);
		wire->skip -= size;
		return (ssize_t)size;
	}
	if (wire->log.block.at < wire->log.block.size)
		return take_events(wire, bytes, size);
	if (*bytes == 'h')
		return take_header(wire, bytes, size);
	if (wire->state == WIRE_NO_HEADER)
		return skip_garbage(wire);
	if (size < 2)
		return 0;
	if (load_be16(bytes) == EVENT_BLOCK_MARKER)
		return size < WIRE_MARKER_SIZE ? 0 : take_marker(wire, bytes);
	if (load_be16(bytes) != EVENT_END_OF_DATA || wire->garbage)
		return skip_garbage(wire);
	wire->log.ended = true;
	return 2;
}

int wire_log_take(struct wire_log *wire)
{
	struct buffer *unread = &wire->unread;
	ssize_t used = 0;
	size_t at = 0;

	while (at < unread->size &&
	       (used = take_next(wire, unread->bytes + at, unread->size - at)) > 0) {
		at += used;
		wire->offset += used;
	}
	buffer_drop_front(unread, at);
	return used < 0 ? (int)used : 0;
}

int wire_log_tidy(struct wire_log *wire)
{
	ghc_log_for_each_cap_reader (reader, &wire->log) {
		const struct stream *stream = reader->stream;

		if (reader->cap == wire->log.block_cap || stream_waiting(stream) ||
		    stream->bytes.capacity < CAP_READER_SPARE_BYTES)
			continue;
		merge_close_stream(wire->log.merge, reader->stream);
		reader->stream = NULL;
		if (!ghc_log_cap_reader(&wire->log, reader->cap))
			return -ENOMEM;
	}
	return 0;
}
