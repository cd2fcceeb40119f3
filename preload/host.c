#include "preload/host.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

/* For Linux before 5.9. */
static int unshare_and_close_all(void)
{
	DIR *listing = unshare(CLONE_FILES) ? NULL : opendir("/proc/thread-self/fd");
	struct dirent *entry;

	if (!listing)
		return -errno;
	while ((entry = readdir(listing))) {
		int fd = (int)strtol(entry->d_name, NULL, 10);

		if (*entry->d_name != '.' && fd != dirfd(listing))
			close(fd);
	}
	closedir(listing);
	return 0;
}

int host_leave_descriptors(void)
{
#ifdef THREAD_SANITIZER /* It takes one number in two tables for one descriptor, and reports races. */
	return 0;
#endif
	int err = close_range(0, ~0U, CLOSE_RANGE_UNSHARE) ? unshare_and_close_all() : 0;

	/* What an allocator prints on "stderr" from our threads must not reach a file of ours. */
	for (int fd = 0; !err && fd <= STDERR_FILENO; fd++)
		if (open("/", O_PATH | O_CLOEXEC) < 0)
			err = -errno;
	return err;
}

/*
 * A main thread that has called pthread_exit() stays listed, but has no executable. The folder of
 * tasks has two links, and one more for each. Neither question needs a descriptor.
 */
bool host_has_ended(int our_threads)
{
	struct stat tasks;
	char target;

	return readlink("/proc/self/exe", &target, 1) < 0 && errno == ENOENT &&
	       !stat("/proc/self/task", &tasks) && tasks.st_nlink == 2 + 1 + (nlink_t)our_threads;
}

/*
 * The mark is a vast soft limit on file locks, with the first process's pid in its low bits.
 * Linux has not enforced that limit since 2.4, and hands it down through fork and exec, even to
 * orphans and to children with a clean environment, which a variable would not reach.
 */
#define MARK (UINT64_C(0x65767470) << 32)

bool host_claim_first(void)
{
	uint64_t ours = MARK | (uint32_t)getpid();
	struct rlimit limit;

	if (getrlimit(RLIMIT_LOCKS, &limit))
		return true;
	if ((limit.rlim_cur & ~(uint64_t)UINT32_MAX) == MARK)
		return limit.rlim_cur == ours;
	limit.rlim_cur = ours;
	setrlimit(RLIMIT_LOCKS, &limit);
	return true;
}
