#include "eventlog/system_calls.h"

#include <stddef.h>
#include <sys/syscall.h>

#include "base/macros.h"

#define NO_NUMBER (-1)

/* Newer architectures leave these calls out. */
#ifdef SYS_poll
#define LEGACY(name) SYS_##name
#else
#define LEGACY(name) NO_NUMBER
#endif

/*
 * By status, from STOP_OTHER_CALL on. Recordings store that, so add only at the end. Numbers above
 * 423 are the same on every architecture, and older headers lack them.
 */
static const struct {
	char name[16];
	short number;
	bool may_idle;
} calls[] = {
	{"system call", NO_NUMBER, false},
	{"page fault", NO_NUMBER, false},
	{"suspended", NO_NUMBER, false},
	{"nanosleep", SYS_nanosleep, true},
	{"clock_nanosleep", SYS_clock_nanosleep, true},
	{"epoll_wait", LEGACY(epoll_wait), true},
	{"epoll_pwait", SYS_epoll_pwait, true},
	{"epoll_pwait2", 441, true},
	{"poll", LEGACY(poll), true},
	{"ppoll", SYS_ppoll, true},
	{"select", LEGACY(select), true},
	{"pselect6", SYS_pselect6, true},
	{"accept", SYS_accept, true},
	{"accept4", SYS_accept4, true},
	{"read", SYS_read, true},
	{"readv", SYS_readv, true},
	{"recvfrom", SYS_recvfrom, true},
	{"recvmsg", SYS_recvmsg, true},
	{"recvmmsg", SYS_recvmmsg, true},
	{"pause", LEGACY(pause), true},
	{"rt_sigsuspend", SYS_rt_sigsuspend, true},
	{"rt_sigtimedwait", SYS_rt_sigtimedwait, true},
	{"io_uring_enter", 426, true},
	{"io_getevents", SYS_io_getevents, true},
	{"msgrcv", SYS_msgrcv, true},
	{"mq_timedreceive", SYS_mq_timedreceive, true},
	{"restart_syscall", SYS_restart_syscall, true},
	{"futex", SYS_futex, false},
	{"futex_waitv", 449, false},
	{"semop", SYS_semop, false},
	{"semtimedop", SYS_semtimedop, false},
	{"flock", SYS_flock, false},
	{"fcntl", SYS_fcntl, false},
	{"write", SYS_write, false},
	{"writev", SYS_writev, false},
	{"pread64", SYS_pread64, false},
	{"preadv", SYS_preadv, false},
	{"pwrite64", SYS_pwrite64, false},
	{"pwritev", SYS_pwritev, false},
	{"sendto", SYS_sendto, false},
	{"sendmsg", SYS_sendmsg, false},
	{"sendmmsg", SYS_sendmmsg, false},
	{"sendfile", SYS_sendfile, false},
	{"splice", SYS_splice, false},
	{"copy_file_range", SYS_copy_file_range, false},
	{"connect", SYS_connect, false},
	{"fsync", SYS_fsync, false},
	{"fdatasync", SYS_fdatasync, false},
	{"sync", SYS_sync, false},
	{"syncfs", SYS_syncfs, false},
	{"msync", SYS_msync, false},
	{"open", LEGACY(open), false},
	{"openat", SYS_openat, false},
	{"close", SYS_close, false},
	{"getdents64", SYS_getdents64, false},
	{"statx", SYS_statx, false},
	{"fallocate", SYS_fallocate, false},
	{"ftruncate", SYS_ftruncate, false},
	{"unlink", LEGACY(unlink), false},
	{"unlinkat", SYS_unlinkat, false},
	{"rename", LEGACY(rename), false},
	{"renameat2", SYS_renameat2, false},
	{"mkdir", LEGACY(mkdir), false},
	{"mkdirat", SYS_mkdirat, false},
	{"ioctl", SYS_ioctl, false},
	{"mmap", SYS_mmap, false},
	{"munmap", SYS_munmap, false},
	{"mprotect", SYS_mprotect, false},
	{"madvise", SYS_madvise, false},
	{"wait4", SYS_wait4, false},
	{"waitid", SYS_waitid, false},
	{"clone", SYS_clone, false},
	{"clone3", 435, false},
	{"vfork", LEGACY(vfork), false},
	{"execve", SYS_execve, false},
	{"msgsnd", SYS_msgsnd, false},
	{"mq_timedsend", SYS_mq_timedsend, false},
	{"io_submit", SYS_io_submit, false},
	{"getrandom", SYS_getrandom, false},
};

_Static_assert(STOP_OTHER_CALL + ARRAY_SIZE(calls) <= UINT8_MAX, "a status is one byte");

uint8_t system_call_status(long number)
{
	if (number < 0)
		return STOP_PAGE_FAULT;
	for (size_t i = 0; i < ARRAY_SIZE(calls); i++) {
		if (calls[i].number == number)
			return STOP_OTHER_CALL + i;
	}
	return STOP_OTHER_CALL;
}

const char *system_call_name(unsigned status)
{
	return status - STOP_OTHER_CALL < ARRAY_SIZE(calls) ? calls[status - STOP_OTHER_CALL].name
							    : NULL;
}

bool system_call_may_idle(unsigned status)
{
	return system_call_name(status) && calls[status - STOP_OTHER_CALL].may_idle;
}
