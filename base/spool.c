#include "base/spool.h"

#include <errno.h>
#include <unistd.h>

#include "base/file.h"
#include "base/scratch.h"

#define TAIL_BYTES (480 * 1024)

static NOINLINE void file_tail(struct spool *spool)
{
	if (!spool->error && !spool->filed_bytes) {
		spool->fd = scratch_open();
		spool->error = spool->fd < 0 ? spool->fd : 0;
	}
	if (!spool->error) {
		spool->error = file_write_all(spool->fd, spool->tail.bytes, spool->tail.size);
		spool->filed_bytes += spool->tail.size;
	}
	spool->tail.size = 0;
}

void spool_add(struct spool *spool, struct strview head, struct strview body)
{
	uint8_t *at = buffer_reserve(&spool->tail, VARINT_MAX + head.size + body.size);

	if (unlikely(!at)) {
		spool->error = -ENOMEM;
		return;
	}
	at = varint_put(at, head.size + body.size);
	if (head.size)
		at = mempcpy(at, head.bytes, head.size);
	spool->tail.size = (uint8_t *)mempcpy(at, body.bytes, body.size) - spool->tail.bytes;
	if (unlikely(spool->tail.size > TAIL_BYTES))
		file_tail(spool);
}

void spool_finish(struct spool *spool)
{
	if (spool->filed_bytes)
		close(spool->fd);
	buffer_finish(&spool->tail);
	*spool = (struct spool){0};
}

bool spool_reader_fill(struct spool_reader *reader, size_t size)
{
	struct spool *spool = reader->spool;

	size = min_u64(max_u64(size, reader->piece_bytes), reader->to - reader->from);
	if (!size || spool->error)
		return false;
	if (reader->at)
		buffer_drop_front(&reader->held, reader->at);
	reader->at = 0;

	uint8_t *room = buffer_reserve(&reader->held, size + STRVIEW_PADDING);
	size_t filed = min_u64(size, max_u64(spool->filed_bytes, reader->from) - reader->from);

	if (!room ||
	    (filed && pread(spool->fd, room, filed, (off_t)reader->from) != (ssize_t)filed)) {
		spool->error = room ? -EIO : -ENOMEM;
		return false;
	}
	if (filed < size)
		memcpy(room + filed,
		       spool->tail.bytes + (reader->from + filed - spool->filed_bytes),
		       size - filed);
	reader->held.size += size;
	reader->from += size;
	return true;
}
