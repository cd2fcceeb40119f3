#include "preload/host.h"

#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <sched.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/descriptors.h"
#include "base/search.h"
#include "base/syscalls.h"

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

/*
 * The main() that GHC writes calls hs_main(). A static runtime brings that function's message only
 * then, and is linked last, so the text lies near the end of the program's constants.
 */
static int find_hs_main(struct dl_phdr_info *program, size_t size UNUSED, void *found)
{
	static const char message[] = "main thread exited (uncaught exception)",
			  symbol[] = "\0hs_main";

	for (size_t i = 0; i < program->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &program->dlpi_phdr[i];
		const size_t bytes = min_u64(segment->p_filesz, RUNTIME_REACH_BYTES);
		const char *start = (char *)(program->dlpi_addr + segment->p_vaddr);

		if (segment->p_type != PT_LOAD || (segment->p_flags & (PF_R | PF_W)) != PF_R)
			continue;
		*(bool *)found |=
			search_bytes(start + segment->p_filesz - bytes, bytes, message,
				     sizeof(message)) ||
			(!segment->p_offset && search_bytes(start, bytes, symbol, sizeof(symbol)));
	}
	return 1;
}

bool host_has_haskell_main(void)
{
	bool found = false;

	dl_iterate_phdr(find_hs_main, &found);
	return found;
}

static void make_ordinary(pid_t thread, bool is_real_time, bool is_favoured)
{
	if (is_real_time)
		sched_setscheduler(thread, SCHED_OTHER, &(struct sched_param){0});
	if (is_favoured)
		setpriority(PRIO_PROCESS, thread, 0);
}

bool host_leave_priority(void)
{
	const pid_t thread = sys_gettid();
	const int policy = sched_getscheduler(0);
	const bool is_real_time = policy == SCHED_FIFO || policy == SCHED_RR;
	const bool is_favoured = getpriority(PRIO_PROCESS, 0) < 0;

	if (!is_real_time && !is_favoured)
		return true;
	if (!prctl(PR_GET_SECCOMP, 0, 0, 0, 0)) {
		make_ordinary(thread, is_real_time, is_favoured);
	} else {
		/* The filter may kill for those calls, so a child makes them. */
		const long helper = syscall(SYS_clone, 0, 0, 0, 0, 0); /* with no SIGCHLD */

		if (!helper) {
			prctl(PR_SET_DUMPABLE, 0, 0, 0, 0);
			make_ordinary(thread, is_real_time, is_favoured);
			syscall(SYS_exit_group, 0);
		}
		if (helper > 0)
			syscall(SYS_wait4, helper, NULL, __WALL, NULL);
	}
	return (!is_real_time || sched_getscheduler(0) == SCHED_OTHER) &&
	       getpriority(PRIO_PROCESS, 0) >= 0;
}
