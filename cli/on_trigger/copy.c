#include "cli/on_trigger/copy.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/macros.h"

#define FILE_BYTES_MAX (1 << 30)

static int copy_bytes(int from, off_t size, int folder, const char *name)
{
	const int to = openat(folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	int err = 0;

	if (to < 0)
		return -errno;
	for (off_t at = 0; !err && at < size;) {
		const ssize_t sent = sendfile(to, from, &at, size - at);

		err = sent < 0 ? -errno : sent ? 0 : -EBADMSG;
	}
	close(to);
	return err;
}

/* What is checked is the open file, so it cannot be swapped afterwards. */
static int copy_file(const struct snapshot_series *series, const char *name, int folder)
{
	const int from = openat(series->folder, name,
				O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	struct stat status;

	if (from < 0)
		return errno == ELOOP ? -EBADMSG : -errno;

	const bool is_sound = !fstat(from, &status) && S_ISREG(status.st_mode) &&
			      status.st_uid == series->owner && status.st_nlink == 1;
	const int err = !is_sound ? -EBADMSG
			: status.st_size > FILE_BYTES_MAX
				? -EFBIG
				: copy_bytes(from, status.st_size, folder, name);

	close(from);
	return err;
}

static int copy_files(const struct snapshot_series *series, struct snapshot_id id, int folder)
{
	struct snapshot_series copied = *series;
	struct snapshot_status status;
	struct snapshot_files files;

	copied.folder = folder;
	copied.owner = geteuid();
	snapshot_name_files(&files, series->stem, id);

	int err = copy_file(series, files.svg, folder);

	if (err || !snapshot_series_examine(&copied, id, &status))
		return err ? err : -EBADMSG;
	err = copy_file(series, files.text, folder);
	/* These two may have been deleted to make room. */
	if (!err && status.has_events)
		err = copy_file(series, files.events, folder);
	if ((!err || err == -ENOENT) && status.has_page)
		err = copy_file(series, files.page, folder);
	return err == -ENOENT ? (faccessat(folder, files.text, F_OK, 0) ? err : 0) : err;
}

int snapshot_copy_make(struct snapshot_copy *copy, const struct snapshot_series *series,
		       struct snapshot_id id)
{
	const char *parent = getenv("TMPDIR");

	snprintf(copy->path, sizeof(copy->path), "%s/evtap.XXXXXX",
		 parent && *parent == '/' ? parent : "/tmp");
	if (!mkdtemp(copy->path)) {
		*copy->path = '\0';
		return -errno;
	}

	const int folder = open(copy->path, O_PATH | O_DIRECTORY | O_CLOEXEC);

	if (folder < 0)
		return -errno;

	const int err = copy_files(series, id, folder);

	close(folder);
	return err;
}

static int remove_entry(const char *path, UNUSED const struct stat *status, UNUSED int type,
			UNUSED struct FTW *place)
{
	return remove(path);
}

void snapshot_copy_remove(struct snapshot_copy *copy)
{
	if (*copy->path)
		nftw(copy->path, remove_entry, 8, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
	*copy->path = '\0';
}
