#include "live/old_recordings.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/parse.h"
#include "eventlog/format.h"
#include "report/text/describe.h"

#define NAME_SIZE (PATH_MAX + 32)
#define HEAD_BYTES 16384 /* holds a recording's header and its first events */

int old_recordings_move(const char *path, say_function *say)
{
	char old[NAME_SIZE];
	struct stat status;

	if (lstat(path, &status))
		return errno == ENOENT ? 0 : -errno;
	if (!S_ISREG(status.st_mode) || !status.st_size)
		return unlink(path) ? -errno : 0;
	snprintf(old, sizeof(old), "%s" RECORD_OLD_SUFFIX, path);

	bool had_old = !lstat(old, &status);

	if (rename(path, old))
		return -errno;
	say("%s already existed, and was renamed to %s%s", path, old,
	    had_old ? "; the earlier file of that name was deleted" : "");
	return 0;
}

/* The pid that a recording's first events name. 0 if these bytes do not start a recording. */
static uint32_t recorded_pid(const uint8_t *bytes, size_t size)
{
	struct format *format = NULL;
	ssize_t at = format_parse(bytes, size, &format);
	bool is_recording = false;
	struct frame frame;
	uint32_t pid = 0;

	while (at > 0 && !pid &&
	       format_frame(format, bytes + at, size - at, &frame) == FRAME_WHOLE) {
		is_recording |= frame.type == EVENT_FORMAT_VERSION;
		if (frame.type == EVENT_PROCESS_ID &&
		    frame.size >= sizeof(struct process_id_layout))
			pid = load_be32(bytes + at + frame.head +
					offsetof(struct process_id_layout, pid));
		at += (ssize_t)(frame.head + frame.size);
	}
	format_destroy(format);
	return is_recording ? pid : 0;
}

/* The PID of a name that is PREFIX.PID, if the file is a recording of that process. Else 0. */
static uint32_t descendant_of(int folder, const char *name, const char *prefix, uint64_t before_ns)
{
	size_t length = strlen(prefix);
	uint8_t head[HEAD_BYTES];
	struct stat status;
	uint64_t pid;

	/* FILE.1 may be logrotate's copy of FILE, in a container whose first process is pid 1. */
	if (strncmp(name, prefix, length) != 0 || name[length] != '.' ||
	    parse_count(name + length + 1, &pid) || pid <= 1 ||
	    fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) || !S_ISREG(status.st_mode) ||
	    file_changed_ns(&status) >= before_ns)
		return 0;

	int fd = openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);

	if (fd < 0)
		return 0;

	ssize_t size = read(fd, head, sizeof(head));

	close(fd);
	return size > 0 && recorded_pid(head, size) == pid ? pid : 0;
}

void old_recordings_move_descendants(const char *path, uint64_t run_unix_ns, say_function *say)
{
	const char *name = basename(path);
	char text[NAME_SIZE];
	uint64_t deleted = 0, moved = 0;

	snprintf(text, sizeof(text), "%.*s.", (int)(name - path), path);

	DIR *listing = opendir(text);

	if (!listing)
		return;

	int folder = dirfd(listing);

	snprintf(text, sizeof(text), "%s" RECORD_OLD_SUFFIX, name);
	for (const struct dirent *entry; (entry = readdir(listing));) {
		if (descendant_of(folder, entry->d_name, text, TIME_NEVER))
			deleted += !unlinkat(folder, entry->d_name, 0);
	}
	rewinddir(listing);
	for (const struct dirent *entry; (entry = readdir(listing));) {
		uint32_t pid = descendant_of(folder, entry->d_name, name, run_unix_ns);

		if (!pid)
			continue;
		snprintf(text, sizeof(text), "%s" RECORD_OLD_SUFFIX ".%u", name, pid);
		if (faccessat(folder, text, F_OK, 0))
			moved += !renameat(folder, entry->d_name, folder, text);
	}
	closedir(listing);
	if (moved || deleted)
		say("found %s.PID files from the last run: %s renamed to %s" RECORD_OLD_SUFFIX
		    ".PID, %s deleted",
		    path, describe_many(moved, "recording").text, name,
		    describe_many(deleted, "older one").text);
}
