/* Steps that limit which system calls the host may make. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdint.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "steps.h"

/* clang-format off */
#define BARE_CALLS SYS_read, SYS_write, SYS_exit, SYS_exit_group, SYS_clock_nanosleep

static const int bare[] = {BARE_CALLS, -1};
static const int forking[] = {
	BARE_CALLS, SYS_clone, SYS_wait4, SYS_set_robust_list, SYS_rt_sigprocmask, -1,
};
/* What exec and the dynamic loader need, and then what the manual lists for the library. */
static const int starting[] = {
	BARE_CALLS, SYS_execve, SYS_brk, SYS_mmap, SYS_munmap, SYS_mprotect, SYS_openat, SYS_close,
	SYS_pread64, SYS_fstat, SYS_newfstatat, SYS_faccessat, SYS_set_tid_address, SYS_rseq,
	SYS_set_robust_list, SYS_prlimit64, SYS_getrandom,
#ifdef __x86_64__
	SYS_access, SYS_arch_prctl, SYS_readlink,
#endif
	SYS_getpid, SYS_getcwd, SYS_futex, SYS_readlinkat, SYS_prctl, SYS_rt_sigprocmask, SYS_clone,
	SYS_wait4, SYS_rt_sigpending, SYS_ppoll, SYS_flock, SYS_geteuid, SYS_madvise,
	SYS_sched_getaffinity, SYS_rt_sigaction, SYS_kill,
#ifdef __x86_64__
	SYS_poll,
#endif
	-1,
};
/* Of systemd's groups @privileged, @resources, @debug and @mount. */
static const int privileged[] = {
	SYS_capset, SYS_chroot, SYS_setuid, SYS_setreuid, SYS_setresuid, SYS_setfsuid, SYS_setgroups,
	SYS_fchown, SYS_fchownat, SYS_bpf, SYS_setrlimit, SYS_setpriority, SYS_sched_setaffinity,
	SYS_sched_setattr, SYS_sched_setparam, SYS_sched_setscheduler, SYS_ioprio_set, SYS_mbind,
	SYS_set_mempolicy, SYS_ptrace, SYS_perf_event_open, SYS_pidfd_getfd, SYS_mount, SYS_umount2,
	-1,
};
/* Of systemd's group @ipc. */
static const int ipc[] = {
	SYS_memfd_create, SYS_pipe2, SYS_process_vm_readv, SYS_process_vm_writev, SYS_shmget,
	SYS_shmat, SYS_semget, SYS_msgget, SYS_mq_open, -1,
};
static const int network[] = {SYS_socket, SYS_socketpair, SYS_connect, SYS_bind, -1};
static const int cloning[] = {SYS_clone, SYS_clone3, -1};
/* clang-format on */

static const struct call_list {
	const char *name;
	const int *calls;
	bool allows; /* only these; else all but these */
} lists[] = {
	{"bare", bare, true},         {"forking", forking, true},
	{"starting", starting, true}, {"no-privileged", privileged, false},
	{"no-ipc", ipc, false},       {"no-network", network, false},
	{"no-clone", cloning, false},
};

static uint32_t punishment = SECCOMP_RET_KILL_PROCESS;

STEP(choose_punishment)
{
	static const struct named_value actions[] = {
		{"kill", SECCOMP_RET_KILL_PROCESS},
		{"kill-thread", SECCOMP_RET_KILL_THREAD},
		{"trap", SECCOMP_RET_TRAP},
		{"eperm", SECCOMP_RET_ERRNO | EPERM},
		{NULL},
	};

	punishment = look_up(actions, first);
	return 0;
}

/* `filter` is NULL for strict mode. */
static long install(const char *way, const struct sock_fprog *filter)
{
	const long operation = filter ? SECCOMP_SET_MODE_FILTER : SECCOMP_SET_MODE_STRICT;
	const long mode = filter ? SECCOMP_MODE_FILTER : SECCOMP_MODE_STRICT;

	if (is(way, "prctl"))
		return prctl(PR_SET_SECCOMP, mode, filter);
	if (is(way, "raw"))
		return raw_syscall(SYS_seccomp, operation, 0, (long)filter);
	return syscall(SYS_seccomp, operation, is(way, "tsync") ? SECCOMP_FILTER_FLAG_TSYNC : 0,
		       filter);
}

static struct sock_filter verdict(bool allowed)
{
	return (struct sock_filter)BPF_STMT(BPF_RET | BPF_K,
					    allowed ? SECCOMP_RET_ALLOW : punishment);
}

STEP(filter_calls)
{
	struct sock_filter rules[128] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
	};
	struct sock_fprog filter = {1, rules};

	for (const struct call_list *list = lists; list < lists + ARRAY_SIZE(lists); list++) {
		if (!is(list->name, first))
			continue;
		for (const int *call = list->calls; *call >= 0; call++) {
			rules[filter.len++] = (struct sock_filter)BPF_JUMP(
				BPF_JMP | BPF_JEQ | BPF_K, *call, 0, 1);
			rules[filter.len++] = verdict(list->allows);
		}
		rules[filter.len++] = verdict(!list->allows);
	}
	return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ? -1 : install(second, &filter);
}

/* This also forbids reading the TSC. */
STEP(enter_strict_mode)
{
	return install(first, NULL);
}

STEP(forbid_tsc)
{
	return prctl(PR_SET_TSC, PR_TSC_SIGSEGV);
}

const struct named_step seccomp_steps[] = {
	{"punish", choose_punishment},
	{"seccomp", filter_calls},
	{"strict", enter_strict_mode},
	{"forbid-tsc", forbid_tsc},
	{NULL},
};
