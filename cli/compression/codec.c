#include "cli/compression/codec.h"

#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "cli/compression/libarchive.h"

/* Where it lacks a format's code, libarchive offers to run a program, and warns of that. */
#define NO_SUPPORT "this system's libarchive was built without %s"

struct compressed_source {
	struct decompression *job;
	bool has_ended;
	int err;
	char piece[1 << 16];
};

static la_ssize_t read_piece(UNUSED struct archive *archive, void *context, const void **bytes)
{
	struct compressed_source *source = context;
	struct decompression *job = source->job;
	ssize_t size = (ssize_t)job->head_size;

	*bytes = size ? job->head : source->piece;
	job->head_size = 0;
	if (!size)
		size = TEMP_FAILURE_RETRY(read(job->fd, source->piece, sizeof(source->piece)));
	source->err = size < 0 ? -errno : 0;
	source->has_ended = !size;
	return size;
}

static int pass_on(struct archive *archive, struct compressed_source *source)
{
	struct decompression *job = source->job;
	struct archive_entry *entry;
	const void *bytes;
	la_int64_t offset;
	size_t size;
	int result = libarchive.archive_read_open(archive, source, NULL, read_piece, NULL)
			     ?: libarchive.archive_read_next_header(archive, &entry);

	while (!result &&
	       !(result = libarchive.archive_read_data_block(archive, &bytes, &size, &offset))) {
		job->used_bytes = libarchive.archive_filter_bytes(archive, -1);

		int err = job->take(job->context, bytes, size);

		if (err)
			return err;
	}
	return result == ARCHIVE_EOF ? 0 : source->err ?: source->has_ended ? -ENODATA : -EBADMSG;
}

int codec_decompress(struct decompression *job, struct error *error)
{
	if (libarchive_load(error))
		return -ELIBACC;

	struct compressed_source source = {job};
	struct archive *archive = libarchive.archive_read_new();
	int err;

	if (!archive)
		return error_set(error, -ENOMEM, "out of memory");
	libarchive.archive_read_support_format_raw(archive);
	libarchive.archive_read_support_format_empty(archive);
	if (libarchive.archive_read_support_filter_gzip(archive) ||
	    libarchive.archive_read_support_filter_zstd(archive) ||
	    libarchive.archive_read_support_filter_xz(archive))
		err = error_set(error, -ELIBACC, NO_SUPPORT, "one of gzip, zstd and xz");
	else if ((err = pass_on(archive, &source)))
		error_set(error, err, "%s",
			  err == -EBADMSG ? libarchive.archive_error_string(archive) ?: "bad data"
					  : strerror(-err));
	libarchive.archive_read_free(archive);
	return err;
}

int codec_check(enum compression compression, struct error *error)
{
	if (libarchive_load(error))
		return -ELIBACC;

	const char *name = compression_name(compression);
	struct archive *archive = libarchive.archive_write_new();
	bool lacks = archive && libarchive.archive_write_add_filter_by_name(archive, name);

	libarchive.archive_write_free(archive);
	return lacks ? error_set(error, -ELIBACC, NO_SUPPORT, name) : 0;
}

struct compressor {
	struct archive *archive;
	int fd;
	int err; /* of the first write that failed */
};

/* libarchive is told of no failure, as it then could not be closed in order. */
static la_ssize_t write_compressed(UNUSED struct archive *archive, void *context, const void *bytes,
				   size_t size)
{
	struct compressor *compressor = context;

	compressor->err = compressor->err ?: file_write_all(compressor->fd, bytes, size);
	return (la_ssize_t)size;
}

static ssize_t write_plain(void *context, const char *bytes, size_t size)
{
	struct compressor *compressor = context;

	if (libarchive.archive_write_data(compressor->archive, bytes, size) < 0)
		compressor->err = compressor->err ?: -ENOMEM;
	if (compressor->err)
		errno = -compressor->err;
	return compressor->err ? 0 : (ssize_t)size;
}

static int close_compressor(void *context)
{
	struct compressor *compressor = context;
	bool failed = libarchive.archive_write_close(compressor->archive);
	int err = compressor->err ?: failed ? -ENOMEM : 0;

	libarchive.archive_write_free(compressor->archive);
	free(compressor);
	if (err)
		errno = -err;
	return err ? EOF : 0;
}

static bool start(struct compressor *compressor, enum compression compression)
{
	struct archive *archive = compressor->archive = libarchive.archive_write_new();
	struct archive_entry *entry = libarchive.archive_entry_new();

	if (entry)
		libarchive.archive_entry_set_filetype(entry, AE_IFREG);

	/* With no blocks, nothing pads the end. */
	bool started =
		archive && entry &&
		!libarchive.archive_write_add_filter_by_name(archive,
							     compression_name(compression)) &&
		!libarchive.archive_write_set_format_raw(archive) &&
		!libarchive.archive_write_set_bytes_per_block(archive, 0) &&
		!libarchive.archive_write_open(archive, compressor, NULL, write_compressed, NULL) &&
		!libarchive.archive_write_header(archive, entry);

	libarchive.archive_entry_free(entry);
	return started;
}

FILE *codec_compress(int fd, enum compression compression)
{
	static const cookie_io_functions_t functions = {.write = write_plain,
							.close = close_compressor};
	struct error error;

	if (codec_check(compression, &error)) {
		errno = ELIBACC;
		return NULL;
	}

	struct compressor *compressor = calloc(1, sizeof(*compressor));

	if (!compressor)
		return NULL;
	compressor->fd = fd;

	FILE *out = start(compressor, compression) ? fopencookie(compressor, "w", functions) : NULL;

	if (!out) {
		libarchive.archive_write_free(compressor->archive);
		free(compressor);
		errno = ENOMEM;
	}
	return out;
}
