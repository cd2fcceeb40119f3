#include "live/snapshot_files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyzer/report/report.h"
#include "base/clock.h"

#define SVG_SUFFIX ".timed.svg"
#define TEXT_SUFFIX ".totals.txt"
#define STEM_SIZE 160
#define NAMING_TRIES 1000

struct drawing {
	const char *suffix;
	char *bytes;
	size_t size;
};

int snapshot_folder_open(const char *path)
{
	int folder = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);

	if (folder < 0 && errno == ENOENT && (!mkdir(path, 0700) || errno == EEXIST))
		folder = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	return folder < 0 ? -errno : folder;
}

/* "PROG.PID.". A program names itself, so its name may try to be a path, an option or hidden. */
static void make_stem(char stem[STEM_SIZE], const struct snapshot *snapshot)
{
	const char *program = snapshot_text(snapshot, snapshot->program);

	program += strspn(program, ".-");
	snprintf(stem, STEM_SIZE, "%.128s.%u.", *program ? program : "trace", snapshot->pid);
	for (char *at = stem; *at; at++)
		if (*at == '/' || (unsigned char)*at < ' ' || *at == 0x7f)
			*at = '_';
}

static void name_files(struct snapshot_files *files, const char *stem, uint64_t number)
{
	files->number = number;
	snprintf(files->svg, sizeof(files->svg), "%s%" PRIu64 SVG_SUFFIX, stem, number);
	snprintf(files->text, sizeof(files->text), "%s%" PRIu64 TEXT_SUFFIX, stem, number);
}

/* A folder that we may write but not list yields `number`, and publish() steps past the rest. */
static uint64_t first_free_number(int folder, const char *stem, uint64_t number)
{
	struct dirent *entry;
	int fd = openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *listing = fd < 0 ? NULL : fdopendir(fd);
	size_t stem_length = strlen(stem);

	if (!listing) {
		if (fd >= 0)
			close(fd);
		return number;
	}
	while ((entry = readdir(listing))) {
		char *suffix;

		if (strncmp(entry->d_name, stem, stem_length) != 0)
			continue;

		uint64_t taken = strtoull(entry->d_name + stem_length, &suffix, 10);

		if (taken >= number && taken < INT64_MAX &&
		    (!strcmp(suffix, SVG_SUFFIX) || !strcmp(suffix, TEXT_SUFFIX)))
			number = taken + 1;
	}
	closedir(listing);
	return number;
}

/*
 * Reports are drawn in memory: a host's exit() or fflush(NULL) would flush a FILE of ours into
 * whatever the host has under the same descriptor number.
 */
static int draw(const struct snapshot *snapshot, int (*report)(FILE *, const struct snapshot *),
		struct drawing *out)
{
	FILE *memory = open_memstream(&out->bytes, &out->size);

	if (!memory)
		return -ENOMEM;

	int err = report(memory, snapshot);
	bool failed = ferror(memory);

	return fclose(memory) || failed ? -ENOMEM : err;
}

/* Writes a file under a new, hidden name. */
static int write_draft(int folder, const char *stem, struct drawing drawing,
		       char name[NAME_MAX + 1])
{
	struct rlimit limit;

	/* Passing the limit would raise SIGXFSZ. */
	if (!getrlimit(RLIMIT_FSIZE, &limit) && drawing.size > limit.rlim_cur)
		return -EFBIG;
	snprintf(name, NAME_MAX + 1, ".%s%d.%" PRIx64 "%s.tmp", stem, gettid(), clock_now_ns(),
		 drawing.suffix);

	int fd = openat(folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	int err = 0;

	if (fd < 0)
		return -errno;
	for (size_t done = 0; done < drawing.size && !err;) {
		ssize_t written = write(fd, drawing.bytes + done, drawing.size - done);

		if (written >= 0)
			done += written;
		else if (errno != EINTR)
			err = -errno;
	}
	if (close(fd) && !err)
		err = -errno;
	if (err)
		unlinkat(folder, name, 0);
	return err;
}

/* A rename that never replaces. On success `from` becomes the new name. */
static int move(int folder, char from[NAME_MAX + 1], const char *to)
{
	if (renameat2(folder, from, folder, to, RENAME_NOREPLACE)) {
		/* NFS has no such rename. */
		if (errno != EINVAL || linkat(folder, from, folder, to, 0))
			return -errno;
		unlinkat(folder, from, 0);
	}
	memcpy(from, to, strlen(to) + 1);
	return 0;
}

/* The picture comes last, so whoever sees it finds the totals too. */
static int publish(int folder, const char *stem, uint64_t number, struct snapshot_files *drafts,
		   struct snapshot_files *out)
{
	int err = -EEXIST;

	for (int i = 0; i < NAMING_TRIES && err == -EEXIST; i++) {
		name_files(out, stem, number + i);
		err = move(folder, drafts->text, out->text);
		if (!err)
			err = move(folder, drafts->svg, out->svg);
	}
	return err;
}

static int store(int folder, const char *stem, uint64_t number, struct drawing text,
		 struct drawing svg, struct snapshot_files *out)
{
	struct snapshot_files drafts;
	int err = write_draft(folder, stem, text, drafts.text);

	if (err)
		return err;
	err = write_draft(folder, stem, svg, drafts.svg);
	if (!err) {
		err = publish(folder, stem, number, &drafts, out);
		if (err)
			unlinkat(folder, drafts.svg, 0);
	}
	if (err)
		unlinkat(folder, drafts.text, 0);
	return err;
}

int snapshot_files_write(int folder, const struct snapshot *snapshot, uint64_t least_number,
			 struct snapshot_files *out)
{
	struct drawing text = {TEXT_SUFFIX}, svg = {SVG_SUFFIX};
	char stem[STEM_SIZE];
	int err = draw(snapshot, report_text, &text);

	make_stem(stem, snapshot);
	if (!err)
		err = draw(snapshot, report_svg, &svg);
	if (!err)
		err = store(folder, stem, first_free_number(folder, stem, least_number), text, svg,
			    out);
	free(text.bytes);
	free(svg.bytes);
	return err;
}

void snapshot_files_remove(int folder, const struct snapshot *snapshot, uint64_t number)
{
	struct snapshot_files files;
	char stem[STEM_SIZE];

	make_stem(stem, snapshot);
	name_files(&files, stem, number);
	unlinkat(folder, files.svg, 0);
	unlinkat(folder, files.text, 0);
}
