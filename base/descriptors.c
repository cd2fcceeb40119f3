#include "base/descriptors.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/close_range.h>
#include <sched.h>
#include <stdlib.h>

#include "base/syscalls.h"

/* Linux before 5.9 has no close_range(), and older seccomp profiles refuse it. */
static int close_listed(int first)
{
	const int folder = open("/proc/thread-self/fd", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct dirent64 entries[4];
	ssize_t size;

	if (folder < 0)
		return -errno;
	while ((size = sys_getdents64(folder, entries, sizeof(entries))) > 0) {
		for (ssize_t at = 0; at < size;) {
			const struct dirent64 *entry = (void *)((char *)entries + at);
			const int fd = (int)strtol(entry->d_name, NULL, 10);

			if (*entry->d_name != '.' && fd >= first && fd != folder)
				close(fd);
			at += entry->d_reclen;
		}
	}

	const int err = size < 0 ? -errno : 0;

	close(folder);
	return err;
}

int descriptors_close_from(int first)
{
	return sys_close_range(first, ~0U, 0) ? close_listed(first) : 0;
}

int descriptors_unshare(void)
{
	if (!sys_close_range(0, ~0U, CLOSE_RANGE_UNSHARE))
		return 0;
	return unshare(CLONE_FILES) ? -errno : close_listed(0);
}
