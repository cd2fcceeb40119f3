/* Records written once and read back in order: in memory while they are few, then on disk. */
#pragma once

#include "base/names.h"
#include "base/varint.h"

/* Zeroed means empty. */
struct spool {
	struct buffer tail; /* what is not in the file */
	uint64_t filed_bytes;
	int fd; /* once filed_bytes is above 0 */
	int error;
};

static inline uint64_t spool_size(const struct spool *spool)
{
	return spool->filed_bytes + spool->tail.size;
}

/* Adds one record, made of two parts. A failure is kept in `error`. */
void spool_add(struct spool *spool, struct strview head, struct strview body);
void spool_finish(struct spool *spool);

/* Set the first four. Both offsets are values that spool_size() has had. */
struct spool_reader {
	struct spool *spool;
	uint64_t from, to;
	size_t piece_bytes; /* how much to read at once */
	struct buffer held;
	size_t at; /* in `held` */
};

/* Reads at least `size` more bytes, or all that are left. False if it read none. */
bool spool_reader_fill(struct spool_reader *reader, size_t size);

/* The record lasts until the next call. False at the end, or with the spool's `error` set. */
static inline bool spool_read(struct spool_reader *reader, struct strview *record)
{
	if (unlikely(reader->held.size - reader->at < VARINT_MAX) &&
	    !spool_reader_fill(reader, VARINT_MAX) &&
	    (reader->at == reader->held.size || reader->spool->error))
		return false;

	const uint8_t *at = reader->held.bytes + reader->at;
	size_t size = varint_take(&at);

	reader->at = at - reader->held.bytes;
	if (unlikely(reader->held.size - reader->at < size) && !spool_reader_fill(reader, size))
		return false;
	*record = (struct strview){(const char *)reader->held.bytes + reader->at, size};
	reader->at += size;
	return true;
}

/* The offset of the next record. */
static inline uint64_t spool_reader_offset(const struct spool_reader *reader)
{
	return reader->from - (reader->held.size - reader->at);
}

static inline void spool_reader_finish(struct spool_reader *reader)
{
	buffer_finish(&reader->held);
}
