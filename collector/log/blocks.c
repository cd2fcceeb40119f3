#include "collector/log/blocks.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#define HEADER_MAX (4 << 20)
#define SEARCH_BYTES 16384
#define HEADER_START "hdrbhetb"

size_t block_walk_read(struct block_walk *walk, uint64_t offset, void *bytes, size_t size)
{
	size_t done = 0;

	size = offset < walk->file_size ? min_u64(size, walk->file_size - offset) : 0;
	while (done < size) {
		ssize_t got = TEMP_FAILURE_RETRY(
			pread(walk->fd, (char *)bytes + done, size - done, (off_t)(offset + done)));

		if (got < 0 && !walk->error)
			walk->error = -errno;
		if (got <= 0)
			break;
		done += got;
	}
	return done;
}

/* As block_walk_read(), for a few bytes. */
static size_t peek(struct block_walk *walk, uint64_t offset, void *bytes, size_t size)
{
	if (offset < walk->window_offset ||
	    offset + size > walk->window_offset + walk->window_size) {
		walk->window_offset = offset;
		walk->window_size =
			block_walk_read(walk, offset, walk->window, sizeof(walk->window));
		size = min_u64(size, walk->window_size);
	}
	memcpy(bytes, walk->window + (offset - walk->window_offset), size);
	return size;
}

static bool starts_header(const uint8_t *at, size_t size)
{
	return size >= strlen(HEADER_START) && !memcmp(at, HEADER_START, strlen(HEADER_START));
}

bool block_walk_is_at_header(struct block_walk *walk)
{
	uint8_t bytes[sizeof(HEADER_START)];

	return starts_header(bytes, peek(walk, walk->offset, bytes, sizeof(bytes)));
}

static struct extent read_marker(const uint8_t *at, uint64_t offset)
{
	struct block_marker marker = wire_read_marker(at);

	return (struct extent){
		.start = offset + WIRE_MARKER_SIZE,
		.end = offset + marker.size,
		.opened_ns = marker.opened_ns,
		.closed_ns = marker.closed_ns,
		.cap = marker.cap,
	};
}

/* Whether what lies at this offset can follow a block. */
static bool is_boundary(struct block_walk *walk, uint64_t offset)
{
	uint8_t next[8];
	size_t size = peek(walk, offset, next, sizeof(next));

	if (size < 2)
		return offset <= walk->file_size;
	return load_be16(next) == EVENT_BLOCK_MARKER || load_be16(next) == EVENT_END_OF_DATA ||
	       starts_header(next, size);
}

/* The check is strict, because many payloads contain a marker's first two bytes. */
static bool is_credible_marker(struct block_walk *walk, const uint8_t *at, uint64_t offset)
{
	if (load_be16(at) != EVENT_BLOCK_MARKER)
		return false;

	struct extent block = read_marker(at, offset);

	return block.end >= block.start && block.opened_ns <= block.closed_ns &&
	       block.closed_ns < UINT64_C(1) << 56 && is_boundary(walk, block.end);
}

/* The next place where reading can resume: a block, a header, a final end marker or the end. */
static uint64_t search_boundary(struct block_walk *walk, uint64_t offset)
{
	uint8_t bytes[SEARCH_BYTES];

	for (;; offset += SEARCH_BYTES - WIRE_MARKER_SIZE + 1) {
		size_t size = block_walk_read(walk, offset, bytes, sizeof(bytes));

		for (size_t i = 0; i + WIRE_MARKER_SIZE <= size; i++) {
			if (is_credible_marker(walk, bytes + i, offset + i) ||
			    starts_header(bytes + i, size - i))
				return offset + i;
		}
		if (size < sizeof(bytes)) {
			bool marked = size >= 2 && load_be16(bytes + size - 2) == EVENT_END_OF_DATA;

			return offset + size - (marked ? 2 : 0);
		}
	}
}

static struct extent take_block(struct block_walk *walk, const uint8_t *marker)
{
	struct extent block = read_marker(marker, walk->offset);
	uint8_t last[2];

	if (block.end < block.start || block.end > walk->file_size) {
		/* Either the size is wrong, or the file stops inside this block. */
		block.end = search_boundary(walk, block.start);
	} else if (!is_boundary(walk, block.end)) {
		/* If bytes are missing from this block, the next one starts early. */
		block.end = min_u64(block.end, search_boundary(walk, block.start));
	} else if (block.cap == CAP_NONE && block.end >= block.start + 2) {
		walk->ended = peek(walk, block.end - 2, last, 2) == 2 &&
			      load_be16(last) == EVENT_END_OF_DATA;
	}
	/* A time that high is damage, and sums with it would overflow. */
	if (block.closed_ns < block.opened_ns || block.closed_ns >= INT64_MAX / 4)
		block.opened_ns = block.closed_ns = 0;
	walk->latest_ns = max_u64(walk->latest_ns, block.closed_ns);
	return block;
}

/* An end marker is damage if more data follows it, unless that is a new header. */
static struct extent take_end_marker(struct block_walk *walk)
{
	uint64_t after = walk->offset + 2, next = search_boundary(walk, after);
	uint8_t bytes[2];

	if (next + 2 >= walk->file_size || (next == after && peek(walk, next, bytes, 2) == 2 &&
					    load_be16(bytes) != EVENT_BLOCK_MARKER))
		return (struct extent){after, after, .kind = EXTENT_END, .cap = CAP_NONE};
	walk->ended = true;
	return (struct extent){walk->offset, next, .closed_ns = walk->latest_ns,
			       .kind = EXTENT_DAMAGE, .cap = CAP_NONE};
}

/* Steps over events up to the next marker. Returns how they ended. */
static enum frame_status skip_loose_events(struct block_walk *walk, uint64_t *offset)
{
	uint8_t bytes[SEARCH_BYTES];

	for (;;) {
		size_t size = block_walk_read(walk, *offset, bytes, sizeof(bytes)), at = 0;
		struct frame frame = {0};
		enum frame_status status;

		while ((status = format_frame(walk->format, bytes + at, size - at, &frame)) ==
			       FRAME_WHOLE &&
		       frame.type != EVENT_BLOCK_MARKER)
			at += frame.head + frame.size;
		if (status == FRAME_PARTIAL && !at && size == sizeof(bytes))
			at = min_u64(frame.head + frame.size, walk->file_size - *offset);
		*offset += at;
		if (status != FRAME_PARTIAL || size < sizeof(bytes))
			return status;
	}
}

struct extent block_walk_next(struct block_walk *walk)
{
	uint8_t bytes[WIRE_MARKER_SIZE];
	size_t size = peek(walk, walk->offset, bytes, sizeof(bytes));
	struct extent extent = {.start = walk->offset, .end = walk->offset, .cap = CAP_NONE};
	bool ended = walk->ended;

	walk->ended = false;
	if (size < 2 || starts_header(bytes, size)) {
		extent.kind = ended ? EXTENT_END : EXTENT_CUT;
		if (size == 1 && !ended)
			extent.start = ++extent.end;
	} else if (load_be16(bytes) == EVENT_END_OF_DATA) {
		extent = take_end_marker(walk);
	} else if (load_be16(bytes) == EVENT_BLOCK_MARKER && size == sizeof(bytes)) {
		extent = take_block(walk, bytes);
	} else {
		enum frame_status status = skip_loose_events(walk, &extent.end);

		extent.closed_ns = walk->latest_ns;
		if (extent.end == extent.start && status == FRAME_PARTIAL) {
			extent.kind = EXTENT_CUT;
			extent.start = extent.end = walk->file_size;
		} else if (extent.end == extent.start) {
			extent.kind = EXTENT_DAMAGE;
			extent.end = search_boundary(walk, extent.start + 1);
			walk->ended = ended;
		}
	}
	walk->gaps += extent.kind == EXTENT_DAMAGE;
	extent.gaps = walk->gaps;
	walk->offset = extent.end;
	return extent;
}

int block_walk_read_header(struct block_walk *walk, struct format **format)
{
	ssize_t length = 0;

	for (size_t size = 8192, got; !length; size *= 8) {
		uint8_t *bytes = malloc(size);

		if (!bytes)
			return -ENOMEM;
		got = block_walk_read(walk, walk->offset, bytes, size);
		length = walk->error ? walk->error : format_parse(bytes, got, format);
		free(bytes);
		if (!length && (got < size || size >= HEADER_MAX))
			length = got < size ? -ENODATA : -EBADMSG;
	}
	if (length < 0)
		return (int)length;
	walk->format = *format;
	walk->offset += length;
	walk->gaps = 0;
	return 0;
}
