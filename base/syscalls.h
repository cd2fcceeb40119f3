/* System calls that glibc 2.28, the oldest that we build for, has no function for. */
#pragma once

#include <sys/syscall.h>
#include <sys/types.h>
#include <unistd.h>

static inline int sys_close_range(unsigned int first, unsigned int last, unsigned int flags)
{
	return (int)syscall(__NR_close_range, first, last, flags);
}

static inline ssize_t sys_getdents64(int folder, void *entries, size_t size)
{
	return syscall(__NR_getdents64, folder, entries, size);
}

static inline pid_t sys_gettid(void)
{
	return (pid_t)syscall(__NR_gettid);
}

static inline int sys_pidfd_open(pid_t pid, unsigned int flags)
{
	return (int)syscall(__NR_pidfd_open, pid, flags);
}

static inline int sys_tgkill(pid_t pid, pid_t tid, int signal)
{
	return (int)syscall(__NR_tgkill, pid, tid, signal);
}
