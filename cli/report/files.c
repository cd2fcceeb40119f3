#include "cli/report/files.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/compression/codec.h"

static char temporary_name[PATH_MAX];

static void remove_and_die(int number)
{
	unlink(temporary_name);
	signal(number, SIG_DFL);
	raise(number);
}

/* If this fails, as on a file system without permissions, the file stays its owner's alone. */
static void share_as_input(int fd, const struct input *input)
{
	mode_t mask = umask(0777);
	struct stat status;

	umask(mask);
	if (!fstat(fd, &status))
		fchmod(fd, (0600 | input_mode_for_group(input, status.st_gid)) & ~mask);
}

FILE *temporary_open(const char *path, const struct input *input)
{
	static const int fatal[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXFSZ};
	static char held[256 * 1024];
	const char *slash = strrchr(path, '/');
	unsigned long long unique;

	if (getrandom(&unique, sizeof(unique), 0) < 0)
		return NULL;
	snprintf(temporary_name, sizeof(temporary_name), "%.*s.evtap.%llx",
		 slash ? (int)(slash + 1 - path) : 0, path, unique);
	for (size_t i = 0; i < ARRAY_SIZE(fatal); i++) {
		if (signal(fatal[i], remove_and_die) == SIG_IGN)
			signal(fatal[i], SIG_IGN);
	}

	int fd = open(temporary_name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (fd < 0)
		return NULL;
	share_as_input(fd, input);

	FILE *file = fdopen(fd, "w");

	if (file) {
		setvbuf(file, held, _IOFBF, sizeof(held));
	} else {
		close(fd);
		unlink(temporary_name);
	}
	return file;
}

int temporary_close(FILE *file, const char *name)
{
	/* If only an earlier write failed, errno has its cause. */
	int err = fflush(file) || ferror(file) ? -errno : 0;

	if (fclose(file) && !err)
		err = -errno;
	if (!err && name && rename(temporary_name, name))
		err = -errno;
	if (err || !name)
		unlink(temporary_name);
	return err;
}

static int fill_compressed(FILE *file, enum compression compression,
			   int (*fill)(FILE *out, void *context), void *context)
{
	FILE *out = codec_compress(fileno(file), compression);

	if (!out)
		return -errno;

	int err = fill(out, context);
	int close_err = ferror(out) | fclose(out) ? -errno : 0;

	return err ? err : close_err;
}

int output_check_name(const char *path)
{
	const enum compression compression = compression_of_path(path);
	struct error error;

	return compression && codec_check(compression, &error)
		       ? complain("cannot compress %s: %s", path, error.text)
		       : STATUS_DONE;
}

/* A device or a FIFO that the user has named is written as it is. */
static int write_to(const char *path, bool special, const struct input *input,
		    int (*fill)(FILE *out, void *context), void *context)
{
	FILE *out = special ? fopen(path, "we") : temporary_open(path, input);

	if (!out)
		return -errno;

	const enum compression compression = compression_of_path(path);
	int err =
		compression ? fill_compressed(out, compression, fill, context) : fill(out, context);
	int close_err = !special                    ? temporary_close(out, err ? NULL : path)
			: ferror(out) | fclose(out) ? -errno
						    : 0;

	return err ? err : close_err;
}

int output_write(const char *path, const struct input *input, const char *suffix,
		 int (*fill)(FILE *out, void *context), void *context)
{
	char named[PATH_MAX + 16], real[PATH_MAX];

	if (path && !strcmp(path, "-")) {
		int err = fill(stdout, context);

		return err == -ECANCELED ? STATUS_FAILED : finish_output(err);
	}
	if (!path) {
		/* A pipe's or a process's result goes into the current folder. */
		const char *name = input_own_name(input, real);
		bool beside =
			input_is_at(input, input->name) && strncmp(input->name, "/dev/", 5) != 0;

		snprintf(named, sizeof(named), "%s%s", beside ? name : basename(name), suffix);
		path = named;
	}
	if (input_is_at(input, path))
		return complain("%s is the log that is being read: write to another file", path);
	if (output_check_name(path))
		return STATUS_FAILED;

	int err = write_to(path, path != named && file_is_special(path), input, fill, context);

	if (err == -ECANCELED)
		return STATUS_FAILED;
	if (err)
		return complain("cannot write %s: %s", path, strerror(-err));
	text_write(stdout, path, TEXT_TERMINAL);
	putchar('\n');
	return finish_output(0);
}
