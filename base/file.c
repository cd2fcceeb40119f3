#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define READ_SIZE 16384

int file_read(const char *path, struct buffer *out)
{
	return file_read_at_most(path, SIZE_MAX, out);
}

int file_read_rest(int fd, size_t most, struct buffer *out)
{
	int err = 0;

	for (ssize_t size = 1; !err && size;) {
		uint8_t *room = buffer_reserve(out, READ_SIZE + 1);

		size = room ? TEMP_FAILURE_RETRY(read(fd, room, READ_SIZE)) : -1;
		if (size < 0) {
			err = room ? -errno : -ENOMEM;
		} else {
			room[size] = 0;
			out->size += size;
			err = out->size > most ? -EFBIG : 0;
		}
	}
	return err;
}

int file_read_at_most(const char *path, size_t most, struct buffer *out)
{
	const int fd = open(path, O_RDONLY | O_CLOEXEC);
	const int err = fd < 0 ? -errno : file_read_rest(fd, most, out);

	if (fd >= 0)
		close(fd);
	return err;
}

/* The rule of Linux's fs.protected_symlinks, which may be off. */
bool file_is_planted_link(const char *path)
{
	struct stat link, folder;
	char copy[PATH_MAX];
	size_t length = strlen(path);

	/* A last slash would make lstat() follow the link. */
	while (length > 1 && path[length - 1] == '/')
		length--;
	snprintf(copy, sizeof(copy), "%.*s", (int)length, path);
	if (lstat(copy, &link) || !S_ISLNK(link.st_mode) || !link.st_uid ||
	    link.st_uid == geteuid())
		return false;

	char *slash = strrchr(copy, '/');

	if (slash)
		slash[1] = '\0';
	return stat(slash ? copy : ".", &folder) ||
	       (folder.st_mode & S_IWOTH && folder.st_uid != link.st_uid);
}

bool file_is_special(const char *path)
{
	struct stat status;

	return !file_is_planted_link(path) && !stat(path, &status) && !S_ISREG(status.st_mode);
}

int file_write_all(int fd, const void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t written =
			TEMP_FAILURE_RETRY(write(fd, (const char *)bytes + done, size - done));

		if (written < 0)
			return -errno;
		done += written;
	}
	return 0;
}
