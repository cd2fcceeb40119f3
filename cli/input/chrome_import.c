#include "cli/input/input.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/scratch.h"
#include "cli/command.h"
#include "cli/compression/formats.h"
#include "cli/input/progress.h"
#include "collector/chrome/reader.h"
#include "eventlog/writer.h"
#include "report/text/describe.h"

#define PIECE_BYTES (1 << 16)

struct import {
	struct chrome_reader *reader;
	struct log_writer writer;
	struct progress progress;
	int fd;
	uint64_t read_bytes, total_bytes, written_bytes;
	size_t traces;
	struct phrase first_fault; /* of a folder's traces that are left out */
};

static int write_out(struct import *import)
{
	struct buffer *out = &import->writer.out;
	int err = out->failed ? -ENOMEM : file_write_all(import->fd, out->bytes, out->size);

	import->written_bytes += out->size;
	out->size = 0;
	return err;
}

static int take_batch(void *context, const struct event_batch *batch)
{
	struct import *import = context;

	log_writer_add(&import->writer, batch, 0);
	return write_out(import);
}

static struct phrase describe_fault(const struct import *import, const char *path)
{
	return phrase("%s is not valid JSON, %s", path, chrome_reader_fault(import->reader));
}

static int refuse(struct import *import, const char *path, int err)
{
	progress_end(&import->progress);
	if (err == -EBADMSG)
		return complain("%s", describe_fault(import, path).text);
	if (err == -ENOSPC || err == -EDQUOT || err == -EFBIG || import->fd < 0)
		return complain(
			"cannot keep %s in a temporary file: %s; set TMPDIR to another folder",
			path, strerror(-err));
	return complain("cannot read %s: %s", path, strerror(-err));
}

static int read_file(struct import *import, int fd, const char *path, const char *member)
{
	char piece[PIECE_BYTES];
	int err = chrome_reader_begin(import->reader, member);

	for (ssize_t at = 0, size = 1; !err && size; at += size) {
		size = pread(fd, piece, sizeof(piece), at);
		err = size < 0 ? -errno
		      : size   ? chrome_reader_feed(import->reader, piece, size)
			       : chrome_reader_end(import->reader);
		progress_show(&import->progress, import->read_bytes += size, import->total_bytes);
	}
	import->traces += !err;
	if (err == -EBADMSG && member) {
		if (!*import->first_fault.text)
			import->first_fault = describe_fault(import, path);
		chrome_reader_leave_out(import->reader, lseek(fd, 0, SEEK_END));
		return STATUS_DONE;
	}
	return err && err != -ENOMSG ? refuse(import, path, err) : STATUS_DONE;
}

static int by_name(const FTSENT **a, const FTSENT **b)
{
	return strcmp((*a)->fts_name, (*b)->fts_name);
}

/* A compressed trace goes by its plain name, and is passed over if that file is there too. */
static bool may_be_trace(const FTSENT *entry, char plain[PATH_MAX])
{
	const size_t stem = compression_stem(entry->fts_path);

	snprintf(plain, PATH_MAX, "%.*s", (int)stem, entry->fts_path);

	const char *suffix = strrchr(plain, '.');

	return entry->fts_info == FTS_F && suffix &&
	       (!strcmp(suffix, ".json") || !strcmp(suffix, ".time-trace")) &&
	       (!entry->fts_path[stem] || access(plain, F_OK));
}

/* Links are not followed: a file that is reached twice would count twice. */
static int read_folder(struct import *import, struct input *input)
{
	const char *folder = input->name;
	FTS *walk = fts_open((char *[]){(char *)folder, NULL},
			     FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, by_name);
	int status = walk ? STATUS_DONE : refuse(import, folder, -errno);
	char plain[PATH_MAX];

	for (const FTSENT *entry; !status && (entry = fts_read(walk));) {
		if (entry->fts_errno && entry->fts_errno != ENOENT) {
			status = refuse(import, entry->fts_path, -entry->fts_errno);
		} else if (may_be_trace(entry, plain)) {
			const char *member = plain + strlen(folder);
			int fd = open(entry->fts_path, O_RDONLY | O_CLOEXEC);

			/* The folder is as private as its most private trace. */
			input->mode = input_mode_for_group(input, entry->fts_statp->st_gid) &
				      entry->fts_statp->st_mode;
			status = fd < 0 ? refuse(import, entry->fts_path, -errno)
					: unpack_file(entry->fts_path, &fd, &input->fault)
			?: read_file(import, fd, entry->fts_path, member + strspn(member, "/"));
			if (fd >= 0)
				close(fd);
		}
	}
	if (!status && errno) /* fts_read() clears it at the end */
		status = refuse(import, folder, -errno);
	if (walk)
		fts_close(walk);
	progress_end(&import->progress);
	if (!status && !import->traces && *import->first_fault.text)
		return complain("%s", import->first_fault.text);
	if (!status && !import->traces)
		return complain("%s is a folder with no Chrome trace in it; clang and ldc2 write "
				"them when you build with -ftime-trace",
				folder);
	return status;
}

int chrome_import(struct input *input)
{
	struct import import = {
		.progress = progress_begin(input->name),
		.fd = scratch_open_large(),
		.total_bytes = input->size,
	};
	char real[PATH_MAX];
	int err = import.fd < 0 ? import.fd
				: chrome_reader_create(take_batch, &import,
						       input_own_name(input, real), &import.reader);

	log_writer_init(&import.writer, 0);

	int status = err ? refuse(&import, input->name, err)
		     : input->kind == INPUT_FOLDER
			     ? read_folder(&import, input)
			     : read_file(&import, input->fd, input->name, NULL);

	progress_end(&import.progress);
	if (!status && import.traces)
		err = chrome_reader_conclude(import.reader);
	log_writer_end(&import.writer);
	if (!status && import.traces && (err || (err = write_out(&import))))
		status = refuse(&import, input->name, err);
	if (!status && import.traces) {
		close(input->fd);
		input->fd = import.fd;
		input->size = import.written_bytes;
		input->kind = INPUT_EVENTLOG;
	} else if (import.fd >= 0) {
		close(import.fd);
	}
	chrome_reader_destroy(import.reader);
	log_writer_finish(&import.writer);
	return status;
}
