#include "preload/host.h"

#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/descriptors.h"
#include "base/search.h"

#define RUNTIME_REACH_BYTES (1u << 20)

int host_leave_descriptors(void)
{
#ifdef THREAD_SANITIZER
	/* It takes one number in two tables for one descriptor, and reports races. */
	return 0;
#endif
	int err = descriptors_unshare();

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

struct family_mark host_read_mark(void)
{
	struct rlimit64 limit = {0};

	prlimit64(0, RLIMIT_LOCKS, NULL, &limit);
	return family_mark_decode(limit.rlim_cur);
}

void host_write_mark(struct family_mark mark)
{
	struct rlimit64 limit;

	if (prlimit64(0, RLIMIT_LOCKS, NULL, &limit))
		return;
	limit.rlim_cur = family_mark_encode(mark);
	prlimit64(0, RLIMIT_LOCKS, &limit, NULL);
}

/* The runtime is linked last, so its strings lie near the end of the program's constants. */
static int find_ghc_runtime(struct dl_phdr_info *object, size_t size UNUSED, void *context UNUSED)
{
	static const char sign[] = "GHCRTS";

	for (size_t i = 0; !*object->dlpi_name && i < object->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
		const size_t bytes = min_u64(segment->p_filesz, RUNTIME_REACH_BYTES);
		const char *end = (char *)object->dlpi_addr + segment->p_vaddr + segment->p_filesz;

		if (segment->p_type == PT_LOAD && (segment->p_flags & (PF_R | PF_W)) == PF_R &&
		    search_bytes(end - bytes, bytes, sign, sizeof(sign)))
			return true;
	}
	return strstr(object->dlpi_name, "libHSrts") != NULL;
}

bool host_has_ghc_runtime(void)
{
	return dl_iterate_phdr(find_ghc_runtime, NULL);
}
