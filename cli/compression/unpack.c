#include "cli/compression/unpack.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/file.h"
#include "base/scratch.h"
#include "cli/command.h"
#include "cli/compression/codec.h"
#include "cli/compression/gzip_sums.h"
#include "cli/compression/write_behind.h"
#include "cli/input/progress.h"
#include "cli/input/sniff.h"

/* No trace comes near this ratio, as each event has a time of its own. */
#define MOST_RATIO 1000
#define RATIO_FROM_BYTES (64 << 20)

struct plain_copy {
	struct decompression job;
	struct write_behind *writer;
	struct progress progress;
	uint64_t size, most_size, compressed_size;
};

static int add_to_copy(void *context, const void *bytes, size_t size)
{
	struct plain_copy *copy = context;

	copy->size += size;
	if (copy->size > RATIO_FROM_BYTES && copy->size / MOST_RATIO > copy->job.used_bytes)
		return -EOVERFLOW;
	if (copy->size > copy->most_size)
		return -E2BIG;
	progress_show(&copy->progress, copy->job.used_bytes, copy->compressed_size);
	return write_behind_add(copy->writer, bytes, size);
}

static int fill_copy(struct plain_copy *copy, int fd, struct error *error)
{
	struct statvfs space;

	if (fstatvfs(fd, &space) || lseek(copy->job.fd, 0, SEEK_SET))
		return -errno;
	/* Other programs need the disk too. Some file systems tell no size. */
	copy->most_size = space.f_blocks ? space.f_bavail / 2 * space.f_frsize : UINT64_MAX;

	int err = write_behind_create(fd, &copy->writer);

	if (err)
		return err;
	err = codec_decompress(&copy->job, error);
	progress_end(&copy->progress);
	return write_behind_end(copy->writer) ?: err;
}

static int explain(const char *name, int err, const struct error *error)
{
	switch (-err) {
	case ENODATA:
		return complain("%s: the compressed data is cut short", name);
	case EBADMSG:
		return complain("%s: the compressed data is damaged: %s", name, error->text);
	case EOVERFLOW:
		return complain("%s expands to more than %d times its size, which is too much for "
				"a trace; to read it anyway, decompress it first",
				name, MOST_RATIO);
	case E2BIG:
		return complain("%s would take more than half of the free space for temporary "
				"files; set TMPDIR to a folder with more room",
				name);
	case ELIBACC:
		return complain("%s is compressed: %s", name, error->text);
	default:
		return complain("cannot decompress %s to a temporary file: %s; set TMPDIR to "
				"another folder",
				name, strerror(-err));
	}
}

int unpack_file(const char *name, int *fd, struct unpack_fault *fault)
{
	const enum compression compression = compression_of_file(*fd);

	if (!compression)
		return STATUS_DONE;

	struct plain_copy copy = {
		.job = {*fd, .take = add_to_copy, .context = &copy},
		.progress = progress_begin(name),
		.compressed_size = lseek(*fd, 0, SEEK_END),
	};
	struct error error = {""};
	const int plain = scratch_open_large();
	int err = plain < 0 ? plain : fill_copy(&copy, plain, &error);

	if (!err && compression == COMPRESSION_GZIP && !gzip_sums_match(*fd, plain, copy.size))
		err = error_set(&error, -EBADMSG, "a checksum does not match");
	if (err)
		explain(name, err, &error);
	if (err && err != -ENODATA && err != -EBADMSG) {
		if (plain >= 0)
			close(plain);
		return STATUS_FAILED;
	}
	fault->is_cut |= err == -ENODATA;
	if (err == -EBADMSG)
		fault->damaged_bytes += max_u64(copy.compressed_size - copy.job.used_bytes, 1);
	close(*fd);
	*fd = plain;
	return STATUS_DONE;
}

/* Its thread frees it. Nobody waits for that thread, as the pipe's writer may stay silent. */
struct plain_stream {
	struct decompression job;
	const char *name;
	int out;
	char head[SNIFF_BYTES];
};

static int send_on(void *context, const void *bytes, size_t size)
{
	return file_write_all(((struct plain_stream *)context)->out, bytes, size);
}

static void *run_stream(void *context)
{
	struct plain_stream *stream = context;
	struct error error;
	sigset_t all;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, NULL);

	int err = codec_decompress(&stream->job, &error);

	if (err && err != -EPIPE && err != -ECONNRESET)
		complain("cannot decompress all of %s: %s", stream->name,
			 err == -ENODATA ? "it is cut short" : error.text);
	close(stream->out);
	close(stream->job.fd);
	free(stream);
	return NULL;
}

int unpack_stream(const char *name, int *fd, const void *head, size_t head_size)
{
	struct plain_stream *stream = malloc(sizeof(*stream));
	pthread_t thread;
	int ends[2];

	if (!stream || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends)) {
		free(stream);
		return complain("cannot decompress %s: %s", name, strerror(errno));
	}
	*stream = (struct plain_stream){
		{*fd, stream->head, head_size, send_on, stream}, name, ends[1]};
	memcpy(stream->head, head, head_size);

	int err = pthread_create(&thread, NULL, run_stream, stream);

	if (err) {
		close(ends[0]);
		close(ends[1]);
		free(stream);
		return complain("cannot decompress %s: %s", name, strerror(err));
	}
	pthread_detach(thread);
	*fd = ends[0];
	return STATUS_DONE;
}
