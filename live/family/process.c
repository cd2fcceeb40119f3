#include "live/family/process.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/proc.h"
#include "base/syscalls.h"
#include "live/family/memory.h"
#include "live/socket/identity.h"

#define FORK_DELAY_MAX_NS NS_PER_S /* from a child's start until it has taken its slot */

/* The first version of the kernel's struct pidfd_info. From Linux 6.15, it outlasts the reaping. */
struct pidfd_answer {
	uint64_t mask, cgroup;
	uint32_t ids[11];
	int32_t exit_status;
};
#define PIDFD_ASK _IOWR(0xff, 11, struct pidfd_answer)
#define PIDFD_HAS_EXIT (1u << 3)

static bool was_born_at(pid_t pid, uint64_t born_ns)
{
	struct process process = {pid};

	return !process_read_stat(&process) && pid != getpid() &&
	       process.age_ns < clock_now_ns() - born_ns + FORK_DELAY_MAX_NS;
}

pid_t process_find_child(pid_t own_pid, uint64_t born_ns, bool here, bool nested)
{
	struct identity identity;
	pid_t found = 0;

	if (here && was_born_at(own_pid, born_ns))
		return own_pid;

	DIR *proc = nested ? opendir(proc_folder()) : NULL;

	for (pid_t pid; proc && (pid = identity_next_pid(proc));) {
		if (was_born_at(pid, born_ns) && !identity_read(pid, &identity) && identity.depth &&
		    identity.pids[identity.depth] == own_pid)
			found = pid;
	}
	if (proc)
		closedir(proc);
	return found;
}

int process_open_pidfd(pid_t pid)
{
	return sys_pidfd_open(pid, 0);
}

int process_exit_status(pid_t pid, int pidfd)
{
	struct pidfd_answer answer = {PIDFD_HAS_EXIT};
	struct process process = {pid};

	/* A zombie's status reads as 0 for those who may not trace it. */
	if (process_read_stat(&process) && process.is_zombie &&
	    (process.exit_status || !access(proc_path(pid, "io").text, R_OK)))
		return process.exit_status;
	return !ioctl(pidfd, PIDFD_ASK, &answer) && answer.mask & PIDFD_HAS_EXIT
		       ? answer.exit_status
		       : -1;
}

/* The number that follows the key in a file of the process's; -1 if there is none. */
static long long read_number(pid_t pid, const char *file, const char *key)
{
	char text[8192];
	const char *at = proc_read(proc_path(pid, "%s", file).text, text, sizeof(text))
				 ? strstr(text, key)
				 : NULL;

	return at ? strtoll(at + strlen(key), NULL, 10) : -1;
}

bool process_is_sandboxed(pid_t pid)
{
	static const char filters[] = "\nSeccomp_filters:"; /* from Linux 5.9 */

	if (!read_number(pid, "status", "\nSeccomp:"))
		return false;

	const long long count = read_number(pid, "status", filters);

	return count <= 0 || count != read_number(getpid(), "status", filters);
}

bool process_has_other_collector(pid_t pid)
{
	const pid_t collector =
		family_mark_decode(read_number(pid, "limits", "Max file locks")).collector;

	return collector && collector != getpid();
}

bool process_shares_stderr(pid_t pid)
{
	struct stat ours, theirs;

	if (fstat(STDERR_FILENO, &ours))
		return false;
	if (stat(proc_path(pid, "fd/2").text, &theirs))
		return errno == EACCES && !S_ISFIFO(ours.st_mode);
	return ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino;
}
