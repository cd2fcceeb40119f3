/*
 * A helper does the work: a copy of the host that raises no SIGCHLD. So a seccomp filter or a limit
 * that punishes one of these calls hits the helper, and the collector is an orphan once it ends.
 * In a copy of a host with threads, only calls that are safe in a signal handler can be made.
 */
#include "preload/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <linux/capability.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/bell.h"
#include "base/clock.h"
#include "base/descriptors.h"
#include "preload/log.h"

#define HELPER_WAIT_NS (2 * NS_PER_S)
#define VARIABLES_MAX 16
#define DESCRIPTORS_MIN 16
#define STACK_BYTES (8 << 20)

/* In memory that the helper shares with the host. */
struct spawn_result {
	_Atomic uint32_t is_known; /* a futex */
	pid_t pid_or_err;
};

static const char *find_loader(void)
{
	for (const struct link_map *map = _r_debug.r_map; map; map = map->l_next)
		if (map->l_addr == _r_debug.r_ldbase && *map->l_name)
			return map->l_name;
	return "";
}

/* The rest of the host's environment may hold secrets, or preload something. */
static void choose_variables(char *chosen[VARIABLES_MAX])
{
	static const char wanted[][20] = {
		"LD_LIBRARY_PATH=", "TZ=",          "TMPDIR=", "ASAN_OPTIONS=",
		"UBSAN_OPTIONS=",   "TSAN_OPTIONS="};
	size_t count = 0;

	for (char **variable = environ; variable && *variable; variable++)
		for (size_t i = 0; i < ARRAY_SIZE(wanted) && count + 1 < VARIABLES_MAX; i++)
			if (!strncmp(*variable, wanted[i], strlen(wanted[i])))
				chosen[count++] = *variable;
	chosen[count] = NULL;
}

/* Returns the limit as it was. */
static struct rlimit64 raise_limit(int resource)
{
	struct rlimit64 limit = {0};

	prlimit64(0, resource, NULL, &limit);
	if (limit.rlim_cur != limit.rlim_max)
		prlimit64(0, resource, &(struct rlimit64){limit.rlim_max, limit.rlim_max}, NULL);
	return limit;
}

/* A real-time host gets no competitor at its priority, nor on its CPUs if there are others. */
static void become_ordinary(void)
{
	const int policy = sched_getscheduler(0);
	cpu_set_t cpus;

	if (getpriority(PRIO_PROCESS, 0) < 0)
		setpriority(PRIO_PROCESS, 0, 0);
	if (policy != SCHED_FIFO && policy != SCHED_RR)
		return;
	sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){0});
	if (sched_getaffinity(0, sizeof(cpus), &cpus))
		return;
	for (size_t i = 0; i < sizeof(cpus); i++)
		((unsigned char *)&cpus)[i] ^= UCHAR_MAX;
	sched_setaffinity(0, sizeof(cpus), &cpus);
}

/* Leaves the memory as FAMILY_MEMORY_FD. Before it come only stderr and harmless descriptors. */
static int make_memory(const struct family_header *header, uint32_t pool_chunks)
{
	const size_t size = family_memory_size(pool_chunks);
	int fd;

	close(STDIN_FILENO);
	close(STDOUT_FILENO);
	/* By now the host may have a file of its own there, or have set FD_CLOEXEC, as Node.js
	 * does. */
	if (!log_has_first_stderr() || fcntl(STDERR_FILENO, F_SETFD, 0))
		close(STDERR_FILENO);
	descriptors_close_from(FAMILY_MEMORY_FD);
	while ((fd = open("/", O_PATH)) >= 0 && fd < FAMILY_MEMORY_FD)
		continue;
	if (fd < 0 || close(fd))
		return -errno;

	const struct rlimit64 file_size = raise_limit(RLIMIT_FSIZE);

	/* If the host could shrink it, we would get SIGBUS. */
	if (memfd_create(FAMILY_MEMORY_NAME, MFD_ALLOW_SEALING) != fd ||
	    ftruncate(fd, (off_t)size) ||
	    fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL))
		return -errno;
	if (file_size.rlim_cur != file_size.rlim_max)
		prlimit64(0, RLIMIT_FSIZE, &file_size, NULL);

	struct family_header *shared = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (shared == MAP_FAILED)
		return -errno;
	memcpy(shared, header, sizeof(*header));
	ring_memory_init(family_rings(shared, size).memory);
	return munmap(shared, size) ? -errno : 0;
}

static pid_t start(const struct family_header *header, const char *library_path)
{
	static const int raised[] = {RLIMIT_AS, RLIMIT_DATA, RLIMIT_CPU};
	static volatile int exec_err;
	char *arguments[] = {FAMILY_COLLECTOR_NAME, (char *)library_path, NULL},
	     *variables[VARIABLES_MAX];
	const uint32_t pool_chunks = ring_memory_plan_chunks();
	const char *loader = find_loader();

	prctl(PR_SET_DUMPABLE, 0); /* if a filter kills the helper, no core appears */
	for (size_t i = 0; i < ARRAY_SIZE(raised); i++)
		raise_limit(raised[i]);
	/* Without any limit, the kernel would lay out the collector's memory in its legacy way. */
	const rlim64_t most_stack = raise_limit(RLIMIT_STACK).rlim_max;

	prlimit64(0, RLIMIT_STACK, &(struct rlimit64){min_u64(STACK_BYTES, most_stack), most_stack},
		  NULL);
	/* With fewer, the loader might fail, and say so on the host's stderr. */
	if (raise_limit(RLIMIT_NOFILE).rlim_max < DESCRIPTORS_MIN)
		return -EMFILE;

	int err = make_memory(header, pool_chunks);

	if (err)
		return err;
	become_ordinary();
	choose_variables(variables);
	setsid();
	prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);

	const pid_t pid = vfork(); /* NOLINT(*vfork) */

	if (!pid) {
		execve(loader, arguments, variables);
		exec_err = -errno; /* NOLINT(*Vfork): this is how the helper learns of it */
		_exit(1);
	}
	return pid < 0 ? -errno : exec_err ? exec_err : pid;
}

/* An orphan would go to the host, whose wait() would see it. So the helper stays as its parent. */
static void stay_as_parent(void)
{
	struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3};

	prctl(PR_SET_NAME, "evtap-parent");
	descriptors_close_from(0);
	syscall(SYS_capset, &header, (struct __user_cap_data_struct[2]){0});
	if (!chdir("/"))
		syscall(SYS_wait4, -1, NULL, __WALL, NULL);
}

/* After unshare(CLONE_NEWPID) the helper would be the new namespace's init, and end it. */
static bool children_stay_in_namespace(void)
{
	struct stat own, children;

	return !stat("/proc/self/ns/pid", &own) &&
	       !stat("/proc/thread-self/ns/pid_for_children", &children) &&
	       own.st_ino == children.st_ino;
}

static pid_t clone_quietly(void)
{
	const long pid = syscall(SYS_clone, 0, 0, 0, 0, 0);

	/* qemu-user makes only children that raise SIGCHLD. */
	return (pid_t)(pid < 0 && errno == EINVAL ? syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) : pid);
}

pid_t spawn_collector(const struct family_header *header, const char *library_path)
{
	const uint64_t deadline_ns = clock_now_ns() + HELPER_WAIT_NS;
	int adopts_orphans = getpid() == 1;
	sigset_t all, before;

	if (!children_stay_in_namespace())
		return -ENOTSUP;
	if (!adopts_orphans)
		prctl(PR_GET_CHILD_SUBREAPER, &adopts_orphans);

	struct spawn_result *result = mmap(NULL, sizeof(*result), PROT_READ | PROT_WRITE,
					   MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (result == MAP_FAILED)
		return -errno;
	/* They stay blocked in the collector: it outlasts a SIGTERM to the whole of a service. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);

	pid_t helper = clone_quietly(), pid = helper < 0 ? -errno : -EPERM;

	if (!helper) {
		result->pid_or_err = start(header, library_path);
		atomic_store(&result->is_known, true);
		futex_wake_shared(&result->is_known);
		if (adopts_orphans && result->pid_or_err > 0)
			stay_as_parent();
		syscall(SYS_exit_group, 0);
	}
	if (helper > 0 && adopts_orphans)
		futex_wait_shared(&result->is_known, false, deadline_ns);
	if (helper > 0)
		syscall(SYS_wait4, helper, NULL, __WALL | (adopts_orphans ? WNOHANG : 0), NULL);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (atomic_load(&result->is_known))
		pid = result->pid_or_err;
	munmap(result, sizeof(*result));
	return pid;
}
