/*
 * A log is a series of parts, each with its header. A part's blocks are indexed first; then a
 * cursor per capability feeds the merge a piece at a time.
 */
#include "collector/log/file.h"

#include <errno.h>
#include <inttypes.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/map.h"
#include "collector/log/blocks.h"
#include "collector/read_ahead.h"
#include "collector/stream_state.h"

#define INDEX_MAX 100000 /* blocks; each cursor finds the later ones by itself */
#define CURSORS_MAX 4096
#define LAST_BLOCKS 2 /* the very last may hold no event */
#define READ_AHEAD_FROM (4 << 20)
#define PIECE_MAX (64 * 1024)
#define PIECES_BYTES (4 << 20) /* of all cursors together */

struct cap_cursor {
	struct log_file *log;
	struct stream *stream;
	struct buffer index; /* of struct extent */
	size_t next_indexed;
	struct block_walk walk; /* from where the index ends */
	uint64_t last_start;    /* of its last extent */
	struct extent rest;     /* what is unread of the current one */
	uint16_t gaps;          /* how many damaged stretches it has passed */
};

struct log_file {
	struct block_walk walk;
	struct log_file_opts opts;
	int error;
	struct read_ahead *ahead; /* for a large file; it then has all that follows to itself */
	_Atomic uint64_t bytes_read;
	struct event_batch batch;

	/* The current part. */
	struct format *format;
	struct merge *merge;
	struct map cursors; /* by capability */
	bool cut;
	bool restarts; /* another part follows */
	uint64_t last_ns;
};

static void note_error(struct log_file *log, int err)
{
	if (!log->error)
		log->error = err;
}

static bool cursor_advance(struct cap_cursor *cursor)
{
	if (cursor->next_indexed < BUFFER_COUNT(&cursor->index, struct extent)) {
		cursor->rest = BUFFER_ITEMS(&cursor->index, struct extent)[cursor->next_indexed++];
		return true;
	}
	while (cursor->walk.format && cursor->walk.offset <= cursor->last_start) {
		cursor->rest = block_walk_next(&cursor->walk);
		if (cursor->rest.kind >= EXTENT_END) {
			cursor->log->cut = true; /* the file has changed since it was indexed */
			break;
		}
		if (cursor->rest.cap == cursor->stream->cap)
			return true;
	}
	return false;
}

static void cursor_skip_rest(struct cap_cursor *cursor)
{
	struct stream *stream = cursor->stream;

	stream_drop_partial(stream);
	note_error(cursor->log, stream_inject_damage(stream, cursor->rest.end - stream->offset));
	cursor->rest.start = cursor->rest.end;
}

static void cursor_note_cut_event(struct cap_cursor *cursor)
{
	struct stream *stream = cursor->stream;
	char text[96];

	snprintf(text, sizeof(text),
		 "skipped the last event, which stops after %" PRIu64 " of its bytes",
		 cursor->rest.end - stream->offset);
	note_error(cursor->log,
		   stream_add(stream, stream->last_ns, PAYLOAD(notice, strview_of(text))));
}

/* A block that lost its marker may have been this capability's: no span may reach across it. */
static void cursor_pass_gaps(struct cap_cursor *cursor, uint16_t gaps, uint64_t time_ns)
{
	if (cursor->gaps != gaps && cursor->stream->cap != CAP_NONE)
		note_error(cursor->log,
			   stream_inject_loss(cursor->stream, time_ns, LOSS_DAMAGE, 0, 0, 0));
	cursor->gaps = gaps;
}

static void cursor_end(struct cap_cursor *cursor)
{
	struct stream *stream = cursor->stream;

	cursor_pass_gaps(cursor, cursor->log->walk.gaps, stream->last_ns);

	/* What this capability did from here on is not in the file. */
	if (cursor->log->cut && stream->cap != CAP_NONE)
		note_error(cursor->log,
			   stream_inject_loss(stream, stream->last_ns, LOSS_CUT, 0, 0, 0));
	stream->refill = NULL;
}

/* No event is later than its block's end. Outside a block, the limit is a loose guess. */
static uint64_t latest_credible_ns(const struct extent *extent)
{
	if (!extent->closed_ns)
		return INT64_MAX;
	if (extent->opened_ns && extent->opened_ns < extent->closed_ns)
		return extent->closed_ns + NS_PER_MS;
	return 2 * extent->closed_ns + NS_PER_S;
}

static void cursor_refill(struct stream *stream)
{
	struct cap_cursor *cursor = stream->refill_context;
	struct log_file *log = cursor->log;
	struct extent *rest = &cursor->rest;

	if (rest->start == rest->end) {
		if (log->error || !cursor_advance(cursor)) {
			cursor_end(cursor);
			return;
		}
		cursor_pass_gaps(cursor, rest->gaps,
				 stream->last_ns ? stream->last_ns : rest->opened_ns);

		/* GHC back-dates some events, so these bounds only catch garbage. */
		stream->offset = rest->start;
		stream->earliest_ns = rest->opened_ns != 0;
		stream->latest_ns = latest_credible_ns(rest);
		if (rest->kind == EXTENT_DAMAGE) {
			stream->last_ns = max_u64(stream->last_ns, rest->closed_ns);
			cursor_skip_rest(cursor);
			return;
		}
	}

	size_t piece = min_u64(PIECE_MAX, PIECES_BYTES / log->cursors.count);
	size_t size = min_u64(rest->end - rest->start, piece);
	uint8_t *room = stream_reserve(stream, size);
	size_t got = room ? block_walk_read(&log->walk, rest->start, room, size) : 0;
	int err = room ? stream_decode(stream, got) : -ENOMEM;

	rest->start += got;
	atomic_fetch_add_explicit(&log->bytes_read, got, memory_order_relaxed);
	if (err != -EBADMSG && (err || got < size)) {
		note_error(log, err ? err : log->walk.error);
		log->cut = true;
		cursor_end(cursor);
	} else if (err) {
		cursor_skip_rest(cursor);
	} else if (rest->start == rest->end && stream_drop_partial(stream)) {
		(rest->end < log->walk.file_size ? cursor_skip_rest
						 : cursor_note_cut_event)(cursor);
	}
}

static struct cap_cursor *cursor_for(struct log_file *log, uint16_t cap)
{
	struct cap_cursor *cursor = map_get(&log->cursors, cap);

	if (cursor)
		return cursor;
	cursor = calloc(1, sizeof(*cursor));
	if (!cursor || merge_add_stream(log->merge, log->format, cap, &cursor->stream) ||
	    !map_put(&log->cursors, cap, cursor)) {
		free(cursor);
		return NULL;
	}
	cursor->log = log;
	cursor->stream->refill = cursor_refill;
	cursor->stream->refill_context = cursor;
	return cursor;
}

static int part_index(struct log_file *log)
{
	for (size_t count = 0;;) {
		struct block_walk before = log->walk;
		struct extent extent = block_walk_next(&log->walk);

		if (extent.kind >= EXTENT_END) {
			log->cut = extent.kind == EXTENT_CUT;
			log->restarts = block_walk_is_at_header(&log->walk);
			return log->walk.error;
		}
		if (extent.start == extent.end)
			continue;

		struct cap_cursor *cursor = cursor_for(log, extent.cap);

		if (!cursor)
			return -ENOMEM;
		if (log->cursors.count > CURSORS_MAX)
			return -E2BIG;
		cursor->last_start = extent.start;
		if (log->opts.last_blocks_only &&
		    BUFFER_COUNT(&cursor->index, struct extent) == LAST_BLOCKS)
			buffer_drop_front(&cursor->index, sizeof(extent));
		if (count++ < INDEX_MAX || log->opts.last_blocks_only) {
			if (!buffer_append(&cursor->index, &extent, sizeof(extent)))
				return -ENOMEM;
		} else if (!cursor->walk.format) {
			cursor->walk = before;
		}
	}
}

static void part_close(struct log_file *log)
{
	struct cap_cursor *cursor;

	for (size_t at = 0; (cursor = map_next(&log->cursors, &at));) {
		buffer_finish(&cursor->index);
		free(cursor);
	}
	map_finish(&log->cursors);
	merge_destroy(log->merge);
	format_destroy(log->format);
	log->merge = NULL;
	log->format = NULL;
}

int log_file_read_format(int fd, struct format **out)
{
	return block_walk_read_header(&(struct block_walk){.fd = fd, .file_size = INT64_MAX}, out);
}

size_t log_file_header_size(int fd)
{
	struct format *format;

	if (log_file_read_format(fd, &format))
		return 0;

	size_t size = format->header_size;

	format_destroy(format);
	return size;
}

static int part_open(struct log_file *log)
{
	int err = block_walk_read_header(&log->walk, &log->format);

	if (!err)
		err = merge_create(&log->merge);
	return err ? err : part_index(log);
}

/* A stream for events that we add ourselves, at the walk's offset. */
static struct stream *own_stream(struct log_file *log)
{
	struct stream *stream = NULL;

	if (!log->merge)
		note_error(log, merge_create(&log->merge));
	if (!log->error)
		note_error(log, merge_add_stream(log->merge, NULL, CAP_NONE, &stream));
	if (stream) {
		stream->offset = log->walk.offset;
		stream->last_ns = log->last_ns;
	}
	return stream;
}

static void inject_cut(struct log_file *log)
{
	struct stream *stream = own_stream(log);

	log->cut = false;
	if (stream)
		note_error(log, stream_inject_loss(stream, log->last_ns, LOSS_CUT, 0, 0, 0));
}

/* The program ran on between two parts, and the log has nothing of that time. */
static void inject_restart(struct log_file *log)
{
	struct stream *stream = own_stream(log);

	log->restarts = false;
	if (stream)
		note_error(log, stream_inject_loss(stream, log->last_ns, LOSS_JOINED, 0, 0, 0));
}

/* Goes on to the next part. Whatever follows an end marker and is no header counts as damage. */
static void part_next(struct log_file *log)
{
	part_close(log);

	int err = part_open(log);

	if (err != -ENODATA && err != -EBADMSG) {
		note_error(log, err);
		return;
	}

	struct stream *stream = own_stream(log);

	log->cut = err == -ENODATA;
	if (stream && !log->cut)
		note_error(log, stream_inject_damage(stream, log->walk.file_size - stream->offset));
	log->walk.offset = log->walk.file_size;
}

static int fill_batch(void *context, struct event_batch *batch)
{
	struct log_file *log = context;

	while (!log->error) {
		if (log->merge && merge_next(log->merge, TIME_NEVER, batch)) {
			if (log->format)
				format_mend_stops(log->format, batch);
			return log->error ? log->error : 1;
		}

		struct cap_cursor *cursor;

		for (size_t at = 0; (cursor = map_next(&log->cursors, &at));)
			log->last_ns = max_u64(log->last_ns, cursor->stream->last_ns);
		if (log->cut)
			inject_cut(log);
		else if (log->restarts)
			inject_restart(log);
		else if (log->walk.offset < log->walk.file_size)
			part_next(log);
		else
			break;
	}
	return log->error;
}

int log_file_next(struct log_file *log, const struct event_batch **batch)
{
	*batch = &log->batch;
	return log->ahead ? read_ahead_next(log->ahead, batch) : fill_batch(log, &log->batch);
}

uint64_t log_file_progress(const struct log_file *log)
{
	return atomic_load_explicit(&log->bytes_read, memory_order_relaxed);
}

static int open_first_part(struct log_file *log, int fd)
{
	struct stat status;

	if (fstat(fd, &status))
		return -errno;
	log->walk.fd = fd;
	log->walk.file_size = status.st_size;

	int err = status.st_size ? part_open(log) : -EBADMSG;

	if (err != -ENODATA)
		return err;
	log->cut = true;
	log->walk.offset = log->walk.file_size;
	return 0;
}

/* On one CPU a second thread only pushes the batches out of the cache. */
static bool is_worth_a_thread(const struct log_file *log)
{
	cpu_set_t cpus;

	return log->walk.file_size >= READ_AHEAD_FROM && !log->opts.last_blocks_only &&
	       (sched_getaffinity(0, sizeof(cpus), &cpus) || CPU_COUNT(&cpus) > 1);
}

int log_file_create(int fd, const struct log_file_opts *opts, struct log_file **out)
{
	struct log_file *log = calloc(1, sizeof(*log));

	if (!log)
		return -ENOMEM;
	log->opts = *opts;

	int err = open_first_part(log, fd);

	if (!err && is_worth_a_thread(log))
		err = read_ahead_create(fill_batch, log, opts->with_offsets, &log->ahead);
	else if (!err)
		err = event_batch_init(&log->batch, opts->with_offsets);
	if (err) {
		log_file_destroy(log);
		return err;
	}
	*out = log;
	return 0;
}

void log_file_destroy(struct log_file *log)
{
	if (!log)
		return;
	read_ahead_destroy(log->ahead);
	part_close(log);
	event_batch_finish(&log->batch);

	free(log);
}
