#include "collector/ghc/file.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "collector/log/file.h"

#define PIECE_SIZE (64u << 10)

struct block_cursor {
	uint64_t at;            /* its next byte, or the next marker to look at */
	uint64_t end;           /* of its last block that the scanner has met */
	struct ghc_block block; /* the one that it is in, if any */
	uint16_t cap;
};

struct ghc_file {
	struct ghc_feed feed;
	int fd;
	struct ghc_file_marks *marks;
	struct format *format;
	struct buffer cursors; /* in the order of the log's readers */
	struct stream *gaps;
	bool ends_in_block;

	/* The scanner goes from marker to marker, ahead of the cursors. */
	uint64_t size, scanned, dropped_to;
	int stop; /* why it can go no further: an error of ghc_file_read_block() */

	uint8_t piece[PIECE_SIZE];
};

#define for_each_cursor(name, file)                                                                \
	for (struct block_cursor * (name) = BUFFER_ITEMS(&(file)->cursors, struct block_cursor);   \
	     (name) && (uint8_t *)(name) < (file)->cursors.bytes + (file)->cursors.size; (name)++)

static struct ghc_file *file_of(struct ghc_feed *feed)
{
	return container_of(feed, struct ghc_file, feed);
}

int ghc_file_read_block(int fd, uint64_t offset, struct ghc_file_block *out)
{
	const uint8_t *marker = out->marker;
	ssize_t size = pread(fd, out->marker, WIRE_MARKER_SIZE, (off_t)offset);

	if (size == 2 && load_be16(marker) == EVENT_END_OF_DATA)
		return -ENODATA;
	if (size < WIRE_MARKER_SIZE)
		return size < 0 ? -EBADMSG : -EAGAIN;
	out->opened_ns = wire_read_marker(marker).opened_ns;
	out->end = offset + wire_read_marker(marker).size;
	out->closed_ns = wire_read_marker(marker).closed_ns;
	out->cap = wire_read_marker(marker).cap;
	return load_be16(marker) == EVENT_BLOCK_MARKER && out->end >= offset + WIRE_MARKER_SIZE &&
			       (out->cap == CAP_NONE || out->cap < GHC_CAPS_MAX)
		       ? 0
		       : -EBADMSG;
}

static struct block_cursor *cursor_of(struct ghc_file *file, uint16_t cap)
{
	size_t index = (uint16_t)(cap + 1);
	struct block_cursor *all = buffer_extend_to(&file->cursors, (index + 1) * sizeof(*all));

	return all ? all + index : NULL;
}

static void scan(struct ghc_file *file)
{
	struct ghc_file_block block;
	struct stat status;

	if (file->stop || fstat(file->fd, &status))
		return;
	if ((uint64_t)status.st_size < file->size)
		file->stop = -EBADMSG;
	file->size = status.st_size;
	while (!file->stop && file->scanned < file->size) {
		int err = ghc_file_read_block(file->fd, file->scanned, &block);
		struct block_cursor *cursor = err ? NULL : cursor_of(file, block.cap);

		if (!cursor) {
			file->stop = err == -EAGAIN ? 0 : err ? err : -ENOMEM;
			return;
		}
		if (cursor->at >= cursor->end)
			cursor->at = file->scanned;
		cursor->cap = block.cap;
		cursor->end = file->scanned = block.end;
	}
}

static uint64_t readable(const struct ghc_file *file, const struct block_cursor *cursor)
{
	uint64_t end = min_u64(cursor->end, file->size);

	return end - min_u64(end, cursor->at);
}

/* Pairs with the store of the process that punches holes: shows whether a read met one. */
static uint64_t dropped_to(const struct ghc_file *file)
{
	return file->marks ? atomic_load(&file->marks->dropped_to) : 0;
}

static uint64_t unread(struct ghc_file *file)
{
	uint64_t size = 0;

	for_each_cursor (cursor, file)
		size += readable(file, cursor);
	return size;
}

static uint64_t waiting(struct ghc_feed *feed)
{
	struct ghc_file *file = file_of(feed);

	scan(file);
	return unread(file) + (file->stop && file->stop != -ENODATA);
}

static bool holds(struct ghc_feed *feed, uint16_t cap)
{
	struct ghc_file *file = file_of(feed);
	struct block_cursor *cursor = cursor_of(file, cap);

	if (cursor && cursor->at >= cursor->end) {
		scan(file);
		cursor = cursor_of(file, cap);
	}
	return !cursor || cursor->at < cursor->end || dropped_to(file) > file->dropped_to;
}

static int pass_gap(struct ghc_file *file, struct ghc_log *log, uint64_t to)
{
	uint64_t from = file->scanned;
	int err = file->gaps ? 0 : merge_add_stream(log->merge, NULL, CAP_NONE, &file->gaps);

	for_each_cursor (cursor, file) {
		if (cursor->at >= min_u64(cursor->end, to))
			continue;
		from = min_u64(from, cursor->at);
		cursor->at = to;
		cursor->block = (struct ghc_block){0};
	}
	ghc_log_for_each_cap_reader (reader, log) {
		const struct block_cursor *cursor = cursor_of(file, reader->cap);

		if (!err && cursor && cursor->block.at == cursor->block.size)
			err = ghc_cap_reader_break(reader);
	}
	file->dropped_to = to;
	file->scanned = max_u64(file->scanned, to);
	file->stop = 0;
	scan(file);

	uint64_t end_ns = atomic_load(&file->marks->dropped_ns) + log->clock_zero_ns;

	return err ? err
		   : stream_inject_loss(file->gaps, end_ns - min_u64(end_ns, log->origin_ns),
					LOSS_BACKLOG, 0, 0, to - min_u64(from, to));
}

/* Moves a cursor on by a marker or a piece. Returns how far, which is 0 if it met a gap. */
static ssize_t step(struct ghc_file *file, struct ghc_log *log, struct block_cursor *cursor)
{
	size_t size = min_u64(cursor->block.size - cursor->block.at, readable(file, cursor));
	const uint8_t *bytes = file->piece;
	struct ghc_file_block next;
	int err;

	if (size) {
		size = min_u64(size, PIECE_SIZE);
		err = pread(file->fd, file->piece, size, (off_t)cursor->at) != (ssize_t)size;
	} else {
		while (!(err = ghc_file_read_block(file->fd, cursor->at, &next)) &&
		       next.cap != cursor->cap)
			cursor->at = next.end;
		bytes = next.marker;
		size = WIRE_MARKER_SIZE;
	}
	if (dropped_to(file) > file->dropped_to)
		return 0;
	if (err)
		return -EBADMSG;
	cursor->at += size;
	err = ghc_log_write_apart(log, cursor->cap, &cursor->block, bytes, size);
	file->ends_in_block |= log->ended;
	return err ? err : (ssize_t)size;
}

static int find_earliest(struct ghc_file *file, struct ghc_log *log, struct block_cursor **out)
{
	uint64_t earliest_ns = TIME_NEVER;

	*out = NULL;
	for_each_cursor (cursor, file) {
		if (!readable(file, cursor))
			continue;

		const struct ghc_cap_reader *reader = ghc_log_cap_reader(log, cursor->cap);

		if (!reader)
			return -ENOMEM;
		if (!*out || ghc_cap_reader_watermark(reader) < earliest_ns) {
			earliest_ns = ghc_cap_reader_watermark(reader);
			*out = cursor;
		}
	}
	return 0;
}

static void mark_read(struct ghc_file *file)
{
	uint64_t offset = file->scanned;

	for_each_cursor (cursor, file) {
		if (cursor->at < cursor->end)
			offset = min_u64(offset, cursor->at - (cursor->block.at < cursor->block.size
								       ? cursor->block.at
								       : 0));
	}
	atomic_store(&file->marks->read_to, offset);
}

static ssize_t pump(struct ghc_feed *feed, struct ghc_log *log, size_t limit)
{
	struct ghc_file *file = file_of(feed);
	struct block_cursor *cursor;
	size_t done = 0;
	int err = log->format ? 0
			      : ghc_log_write(log, file->format->header, file->format->header_size);

	scan(file);
	/* Even a last poll takes little at once, as the file may be of any size. */
	while (!err && done < min_u64(limit, 2 * PIECE_SIZE)) {
		uint64_t gap_end = dropped_to(file);

		if (gap_end > file->dropped_to && (err = pass_gap(file, log, gap_end)))
			break;
		if ((err = find_earliest(file, log, &cursor)) || !cursor)
			break;

		ssize_t size = step(file, log, cursor);

		if (size < 0)
			return size;
		done += size;
	}
	if (file->marks)
		mark_read(file);

	bool through = !unread(file);

	log->ended = through && (file->ends_in_block || file->stop == -ENODATA);
	if (!err && through && !log->ended && dropped_to(file) == file->dropped_to)
		err = file->stop;
	return err ? err : (ssize_t)done;
}

static void destroy(struct ghc_feed *feed)
{
	struct ghc_file *file = file_of(feed);

	close(file->fd);
	format_destroy(file->format);
	buffer_finish(&file->cursors);
	free(file);
}

int ghc_file_create(int fd, struct ghc_file_marks *marks, struct ghc_feed **out)
{
	struct ghc_file *file = calloc(1, sizeof(*file));
	int err = file ? log_file_read_format(fd, &file->format) : -ENOMEM;

	if (err) {
		free(file);
		close(fd);
		return err;
	}
	file->feed = (struct ghc_feed){
		.waiting = waiting, .pump = pump, .holds = holds, .destroy = destroy};
	file->fd = fd;
	file->marks = marks;
	file->scanned = file->format->header_size;
	*out = &file->feed;
	return 0;
}
