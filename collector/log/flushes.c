#include "collector/log/flushes.h"

#include <errno.h>
#include <sys/stat.h>

#include "collector/log/blocks.h"

#define FULL_BLOCK (2000 * 1024) /* GHC's buffers have 2 MiB */

/* A block is closed before it is written, and the capability's next one is opened after. */
static int walk_flushes(struct block_walk *walk, struct buffer *flushes)
{
	struct buffer closed = {0}; /* by capability: when its last block was, if that was full */
	struct extent block;

	while ((block = block_walk_next(walk)).kind < EXTENT_END) {
		uint64_t *closed_ns = buffer_extend_to(&closed, (block.cap + 1) * sizeof(uint64_t));

		if (!closed_ns)
			break;
		if (block.cap == CAP_NONE || block.gaps)
			continue;

		struct log_flush flush = {closed_ns[block.cap], block.opened_ns, block.cap};

		if (flush.from_ns && flush.from_ns < flush.to_ns)
			buffer_append(flushes, &flush, sizeof(flush));
		closed_ns[block.cap] = block.end - block.start >= FULL_BLOCK ? block.closed_ns : 0;
	}

	bool failed = closed.failed || flushes->failed;

	buffer_finish(&closed);
	return failed ? -ENOMEM : walk->error;
}

int log_flushes_read(int fd, struct buffer *flushes)
{
	struct format *format = NULL;
	struct stat status;

	if (fstat(fd, &status))
		return -errno;

	struct block_walk walk = {.fd = fd, .file_size = status.st_size};
	int err = block_walk_read_header(&walk, &format);

	if (!err && format_payload_size(format, EVENT_FORMAT_VERSION) == FORMAT_UNDECLARED)
		err = walk_flushes(&walk, flushes);
	format_destroy(format);
	return err;
}
