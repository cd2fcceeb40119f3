#include "collector/ghc/log.h"

#include <errno.h>

#include "collector/ghc/memory.h"

#define HEADER_START 0x6864 /* "hd" */
#define HEADER_MAX (1u << 20)

void ghc_log_finish(struct ghc_log *log)
{
	format_destroy(log->format);
	buffer_finish(&log->cap_readers);
	buffer_finish(&log->pending);
}

struct ghc_cap_reader *ghc_log_cap_reader(struct ghc_log *log, uint16_t cap)
{
	size_t index = (uint16_t)(cap + 1);
	struct ghc_cap_reader *reader =
		buffer_extend_to(&log->cap_readers, (index + 1) * sizeof(*reader));

	if (!reader)
		return NULL;
	reader += index;
	if (!reader->stream) {
		if (merge_add_stream(log->merge, log->format, cap, &reader->stream))
			return NULL;
		reader->cap = cap;
		reader->time_offset_ns = (int64_t)(log->clock_zero_ns - log->origin_ns);
		stream_set_time_offset(reader->stream, reader->time_offset_ns);
	}
	return reader;
}

uint64_t ghc_log_watermark(const struct ghc_log *log)
{
	uint64_t time_ns = TIME_NEVER;

	ghc_log_for_each_cap_reader (reader, log) {
		if (reader->cap != CAP_NONE)
			time_ns = min_u64(time_ns, ghc_cap_reader_watermark(reader));
	}
	return time_ns == TIME_NEVER ? 0 : time_ns;
}

static bool in_block(const struct ghc_log *log)
{
	return log->block.at < log->block.size;
}

static int close_if_whole(struct ghc_log *log, int err)
{
	if (err || in_block(log))
		return err;
	err = ghc_cap_reader_close_block(ghc_log_cap_reader(log, log->block_cap), &log->block);
	log->ended |= log->block.ends_log;
	log->differed |= err == -EILSEQ;
	return err == -EILSEQ ? 0 : err;
}

/* These two return the length of what `pending` starts with, 0 if it is not whole, or an error. */
static ssize_t read_header(struct ghc_log *log)
{
	struct format *format;
	ssize_t length = format_parse(log->pending.bytes, log->pending.size, &format);

	if (length <= 0)
		return !length && log->pending.size > HEADER_MAX ? -EBADMSG : length;
	ghc_log_for_each_cap_reader (reader, log) {
		merge_close_stream(log->merge, reader->stream);
	}
	log->cap_readers.size = 0;
	format_destroy(log->format);
	log->format = format;
	log->ended = false;
	return length;
}

static ssize_t read_marker(struct ghc_log *log)
{
	const uint8_t *marker = log->pending.bytes;

	if (log->pending.size < WIRE_MARKER_SIZE)
		return 0;
	if (wire_read_marker(marker).size < WIRE_MARKER_SIZE ||
	    (uint16_t)(wire_read_marker(marker).cap + 1) > GHC_CAPS_MAX)
		return -EBADMSG;
	if (log->clock_zero_ns == TIME_NEVER)
		log->clock_zero_ns = clock_now_ns() - wire_read_marker(marker).closed_ns;
	log->block_cap = wire_read_marker(marker).cap;

	struct ghc_cap_reader *reader = ghc_log_cap_reader(log, log->block_cap);

	if (!reader)
		return -ENOMEM;
	log->block = ghc_cap_reader_open_block(reader, marker);

	int err = close_if_whole(log, 0);

	return err ? err : WIRE_MARKER_SIZE;
}

static ssize_t read_pending(struct ghc_log *log)
{
	if (log->pending.size < 2)
		return 0;

	uint16_t type = load_be16(log->pending.bytes);

	if (type == HEADER_START)
		return read_header(log);
	if (log->format && type == EVENT_BLOCK_MARKER)
		return read_marker(log);
	if (!log->format || type != EVENT_END_OF_DATA)
		return -EBADMSG;
	log->ended = true;
	return 2;
}

/* These two return how many bytes they used, or an error. */
static ssize_t write_between_blocks(struct ghc_log *log, const uint8_t *bytes, size_t size)
{
	size_t had = log->pending.size;

	size = min_u64(size, had + WIRE_MARKER_SIZE);
	if (!buffer_append(&log->pending, bytes, size))
		return -ENOMEM;

	ssize_t length = read_pending(log);

	if (length <= 0)
		return length ? length : (ssize_t)size;
	log->pending.size = 0;
	return length - (ssize_t)had;
}

static ssize_t write_in_block(struct ghc_log *log, const uint8_t *bytes, size_t size)
{
	size = min_u64(size, log->block.size - log->block.at);

	int err = close_if_whole(log, ghc_cap_reader_write(ghc_log_cap_reader(log, log->block_cap),
							   &log->block, bytes, size));

	return err ? err : (ssize_t)size;
}

int ghc_log_write(struct ghc_log *log, const uint8_t *bytes, size_t size)
{
	while (size) {
		ssize_t used = in_block(log) ? write_in_block(log, bytes, size)
					     : write_between_blocks(log, bytes, size);

		if (used < 0)
			return (int)used;
		bytes += used;
		size -= used;
	}
	return 0;
}

int ghc_log_write_apart(struct ghc_log *log, uint16_t cap, struct ghc_block *block,
			const uint8_t *bytes, size_t size)
{
	log->block = *block;
	log->block_cap = cap;

	int err = ghc_log_write(log, bytes, size);

	*block = log->block;
	return err;
}

int ghc_log_skip(struct ghc_log *log, size_t size, uint64_t digest)
{
	if (!in_block(log) || log->block.at + size > log->block.summed)
		return -EBADMSG;
	log->block.at += size;
	log->block.digest += digest;
	return close_if_whole(log, 0);
}

int ghc_log_lose(struct ghc_log *log, size_t events)
{
	if (!in_block(log))
		return 0;
	return close_if_whole(log, ghc_cap_reader_lose(ghc_log_cap_reader(log, log->block_cap),
						       &log->block, events));
}
