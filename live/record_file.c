#include "live/record_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/bell.h"
#include "base/file.h"
#include "base/thread.h"

struct record_file {
	char path[PATH_MAX + 16];
	say_function *say;
	struct thread thread;
	struct bell wanted, done;

	/* Stored with release and loaded with acquire: while it is set, `bytes` are the thread's.
	 */
	atomic_bool busy;
	struct buffer bytes;
	bool last;
	atomic_bool failed;
};

/* Another user's FIFO must not get the events, nor keep us waiting for a reader. */
static bool is_fit(const struct stat *status)
{
	return S_ISCHR(status->st_mode) ||
	       (S_ISFIFO(status->st_mode) && (status->st_uid == geteuid() || !status->st_uid));
}

int record_file_open(const char *path)
{
	struct stat status;
	bool special = file_is_special(path);

	if (!special && unlink(path) && errno != ENOENT)
		return -errno;
	if (special && !stat(path, &status) && !is_fit(&status))
		return S_ISDIR(status.st_mode) ? -EISDIR : -EPERM;

	int fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY | (special ? 0 : O_CREAT | O_EXCL),
		      0600);

	if (fd < 0)
		return -errno;
	/* Something else may have been put in its place meanwhile. */
	if (special && (fstat(fd, &status) || !is_fit(&status) || file_is_planted_link(path))) {
		close(fd);
		return -EPERM;
	}
	return fd;
}

static void note_failure(struct record_file *file, int err)
{
	if (err && !atomic_exchange_explicit(&file->failed, true, memory_order_relaxed))
		file->say("cannot record to %s: %s; tracing goes on", file->path,
			  strerrordesc_np(-err));
}

/* It stays after a failure too, as the guest counts its threads. */
static void write_recording(void *context)
{
	struct record_file *file = context;
	int fd = record_file_open(file->path), err = fd < 0 ? fd : 0;

	for (bool last = false; !last;) {
		note_failure(file, err);
		while (!atomic_load_explicit(&file->busy, memory_order_acquire))
			bell_wait(&file->wanted, TIME_NEVER);
		if (!err)
			err = file->bytes.failed
				      ? -ENOMEM
				      : file_write_all(fd, file->bytes.bytes, file->bytes.size);
		file->bytes.size = 0;
		last = file->last;
		atomic_store_explicit(&file->busy, false, memory_order_release);
		bell_ring(&file->done);
	}
	note_failure(file, fd >= 0 && close(fd) && !err ? -errno : err);
}

int record_file_create(const char *path, say_function *say, struct record_file **out)
{
	struct record_file *file = calloc(1, sizeof(*file));

	if (!file)
		return -ENOMEM;
	snprintf(file->path, sizeof(file->path), "%s", path);
	file->say = say;

	int err = thread_start(&file->thread, "evtap-record", write_recording, file);

	if (err)
		free(file);
	else
		*out = file;
	return err;
}

/* Returns false if the thread is still busy. */
static bool hand_over(struct record_file *file, struct recorder *recorder, bool last)
{
	if (atomic_load_explicit(&file->busy, memory_order_acquire))
		return false;
	if (atomic_load_explicit(&file->failed, memory_order_relaxed))
		recorder_finish(recorder);
	else
		recorder_take(recorder, last, &file->bytes);
	file->last = last;
	if (file->bytes.size || file->bytes.failed || last) {
		atomic_store_explicit(&file->busy, true, memory_order_release);
		bell_ring(&file->wanted);
	}
	return true;
}

void record_file_offer(struct record_file *file, struct recorder *recorder)
{
	hand_over(file, recorder, false);
}

void record_file_destroy(struct record_file *file, struct recorder *recorder)
{
	if (!file)
		return;
	while (!hand_over(file, recorder, true))
		bell_wait(&file->done, TIME_NEVER);
	thread_join(&file->thread);
	buffer_finish(&file->bytes);
	free(file);
}
