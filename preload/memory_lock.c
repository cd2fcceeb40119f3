/*
 * mlockall() fails if the whole address space is over the limit on locked memory, which our
 * mappings alone can be. The host then gets what it asked for without them.
 */
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/pages.h"
#include "base/proc.h"
#include "preload/hook.h"
#include "runtime/rings.h"

typedef int mlockall_function(int flags);
HOOK(mlockall_function, mlockall);

/* Returns the size of the host's own mappings, and locks them if `lock`. */
static uint64_t visit_mappings(bool lock, int flags)
{
	const int fd = open("/proc/thread-self/maps", O_RDONLY | O_CLOEXEC);
	char text[2 * PATH_MAX];
	uint64_t bytes = 0;
	size_t size = 0;

	if (fd < 0)
		return UINT64_MAX;
	for (ssize_t got; (got = read(fd, text + size, sizeof(text) - 1 - size)) > 0;) {
		char *rest = text;

		text[size + got] = '\0';
		while (strchr(rest, '\n')) {
			const struct mapping mapping = proc_next_mapping(&rest);

			if (pages_are_ours(mapping.start))
				continue;
			bytes += mapping.end - mapping.start;
			if (lock) /* It fails for the kernel's own pages, which mlockall() skips. */
				mlock2((void *)mapping.start, mapping.end - mapping.start,
				       flags & MCL_ONFAULT ? MLOCK_ONFAULT : 0);
		}
		size = strlen(rest);
		memmove(text, rest, size);
	}
	close(fd);
	return bytes;
}

int hook_mlockall(int flags)
{
	const int saved = errno, result = NEXT(mlockall)(flags);
	struct rlimit64 limit;

	if (!result || errno != ENOMEM || !rings.memory)
		return result;
	if (prlimit64(0, RLIMIT_MEMLOCK, NULL, &limit) ||
	    visit_mappings(false, flags) > limit.rlim_cur) {
		errno = ENOMEM;
		return result;
	}
	visit_mappings(true, flags);
	errno = saved;
	return flags & MCL_FUTURE ? NEXT(mlockall)(flags & ~MCL_CURRENT) : 0;
}
