#include "cli/compression/write_behind.h"

#include <errno.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/mailbox.h"
#include "base/thread.h"

#define PORTION_BYTES (1 << 20)

struct write_portion {
	struct cds_lfs_node link;
	struct buffer bytes;
	bool is_last;
	int err;
};

/* The caller fills one portion while the thread writes the other. */
struct write_behind {
	int fd;
	struct thread thread;
	struct write_portion portions[2], *filling;
	MAILBOX(struct write_portion) full, empty;
};

static void write_portions(void *context)
{
	struct write_behind *writer = context;
	int err = 0;

	for (bool is_last = false; !is_last;) {
		struct write_portion *portion = mailbox_wait(&writer->full);
		struct buffer *bytes = &portion->bytes;

		if (!err)
			err = bytes->failed ? -ENOMEM
					    : file_write_all(writer->fd, bytes->bytes, bytes->size);
		bytes->size = 0;
		portion->err = err;
		is_last = portion->is_last;
		mailbox_send(&writer->empty, portion);
	}
}

int write_behind_create(int fd, struct write_behind **out)
{
	struct write_behind *writer = calloc(1, sizeof(*writer));

	if (!writer)
		return -ENOMEM;
	writer->fd = fd;
	writer->filling = &writer->portions[0];
	mailbox_send(&writer->empty, &writer->portions[1]);

	int err = thread_start(&writer->thread, "evtap-write", write_portions, writer);

	if (err)
		free(writer);
	else
		*out = writer;
	return err;
}

static void hand_over(struct write_behind *writer)
{
	struct write_portion *next = mailbox_wait(&writer->empty);

	mailbox_send(&writer->full, writer->filling);
	writer->filling = next;
}

int write_behind_add(struct write_behind *writer, const void *bytes, size_t size)
{
	buffer_append(&writer->filling->bytes, bytes, size);
	if (writer->filling->bytes.size >= PORTION_BYTES)
		hand_over(writer);
	return writer->filling->err;
}

int write_behind_end(struct write_behind *writer)
{
	const struct write_portion *last = writer->filling;

	writer->filling->is_last = true;
	hand_over(writer);
	thread_join(&writer->thread);

	const int err = last->err;

	buffer_finish(&writer->portions[0].bytes);
	buffer_finish(&writer->portions[1].bytes);
	free(writer);
	return err;
}
