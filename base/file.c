#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define READ_SIZE 16384

int file_read(const char *path, struct buffer *out)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC), err = fd < 0 ? -errno : 0;

	for (ssize_t size = 1; !err && size;) {
		uint8_t *room = buffer_reserve(out, READ_SIZE + 1);

		size = room ? TEMP_FAILURE_RETRY(read(fd, room, READ_SIZE)) : -1;
		if (size < 0) {
			err = room ? -errno : -ENOMEM;
		} else {
			room[size] = 0;
			out->size += size;
		}
	}
	if (fd >= 0)
		close(fd);
	return err;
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
