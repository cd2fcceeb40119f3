#include "live/record_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/bell.h"
#include "base/error.h"
#include "base/file.h"
#include "base/mailbox.h"
#include "base/thread.h"
#include "live/old_recordings.h"

struct record_portion {
	struct cds_lfs_node link;
	struct buffer bytes;
	bool last;
	int err; /* the file's first; nothing is written after it */
};

#define OPEN_WAIT_NS (250 * NS_PER_MS) /* a FIFO opens only once it has a reader */

struct record_file {
	struct bell opened;
	char path[PATH_MAX + 16];
	uint64_t start_unix_ns; /* by the clock that dates files */
	say_function *say;
	struct thread thread;
	struct record_portion portion; /* goes to the thread full, and comes back empty */
	MAILBOX(struct record_portion) full, empty;
};

/* Another user's FIFO must not get the events, or keep us waiting for a reader. */
static bool is_safe_target(const struct stat *status)
{
	return S_ISCHR(status->st_mode) ||
	       (S_ISFIFO(status->st_mode) && (status->st_uid == geteuid() || !status->st_uid));
}

int record_file_open(const char *path, say_function *say)
{
	struct stat status;
	bool special = file_is_special(path);
	int err = special ? 0 : old_recordings_move(path, say);

	if (err)
		return err;
	if (special && !stat(path, &status) && !is_safe_target(&status))
		return S_ISDIR(status.st_mode) ? -EISDIR : -EPERM;

	int fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY | (special ? 0 : O_CREAT | O_EXCL),
		      0600);

	if (fd < 0)
		return -errno;
	/* Something else may have been put in its place meanwhile. */
	if (special &&
	    (fstat(fd, &status) || !is_safe_target(&status) || file_is_planted_link(path))) {
		close(fd);
		return -EPERM;
	}
	return fd;
}

/* Returns `err`. */
static int say_if_failed(struct record_file *file, int err)
{
	if (err)
		file->say("cannot record to %s: %s; tracing continues", file->path,
			  errno_text(-err));
	return err;
}

static int write_bytes(int fd, const struct buffer *bytes)
{
	return bytes->failed ? -ENOMEM : file_write_all(fd, bytes->bytes, bytes->size);
}

static bool has_compressed_name(const char *path)
{
	const char *suffix = strrchr(path, '.');

	return suffix &&
	       (!strcmp(suffix, ".zst") || !strcmp(suffix, ".gz") || !strcmp(suffix, ".xz"));
}

static void write_recording(void *context)
{
	struct record_file *file = context;
	int fd = record_file_open(file->path, file->say);
	int err = say_if_failed(file, fd < 0 ? fd : 0);

	if (!err && has_compressed_name(file->path))
		file->say("%s will not be compressed, despite its name; only 'evtap record -o' "
			  "compresses",
			  file->path);
	bell_ring(&file->opened);
	if (!err)
		old_recordings_move_descendants(file->path, file->start_unix_ns, file->say);
	for (bool last = false; !last;) {
		struct record_portion *portion = mailbox_wait(&file->full);

		if (!err)
			err = say_if_failed(file, write_bytes(fd, &portion->bytes));
		portion->bytes.size = 0;
		portion->err = err;
		last = portion->last;
		mailbox_send(&file->empty, portion);
	}
	if (fd >= 0 && close(fd) && !err)
		say_if_failed(file, -errno);
}

int record_file_create(const char *path, say_function *say, struct record_file **out)
{
	struct record_file *file = calloc(1, sizeof(*file));

	if (!file)
		return -ENOMEM;
	snprintf(file->path, sizeof(file->path), "%s", path);
	file->start_unix_ns = clock_read_ns(CLOCK_REALTIME_COARSE);
	file->say = say;
	mailbox_send(&file->empty, &file->portion);

	int err = thread_start(&file->thread, "evtap-record", write_recording, file);

	if (err) {
		free(file);
		return err;
	}
	/* The collector may be about to follow its host into a jail, or to another user. */
	bell_wait(&file->opened, clock_now_ns() + OPEN_WAIT_NS);
	*out = file;
	return 0;
}

static void fill_and_send(struct record_file *file, struct record_portion *portion,
			  struct recorder *recorder, bool last)
{
	if (portion->err)
		recorder_finish(recorder);
	else
		recorder_take(recorder, last, &portion->bytes);
	portion->last = last;
	mailbox_send(portion->bytes.size || portion->bytes.failed || last ? &file->full
									  : &file->empty,
		     portion);
}

void record_file_offer(struct record_file *file, struct recorder *recorder)
{
	struct record_portion *portion = mailbox_take(&file->empty);

	if (portion)
		fill_and_send(file, portion, recorder, false);
}

void record_file_destroy(struct record_file *file, struct recorder *recorder)
{
	if (!file)
		return;
	fill_and_send(file, mailbox_wait(&file->empty), recorder, true);
	thread_join(&file->thread);
	buffer_finish(&file->portion.bytes);
	free(file);
}
