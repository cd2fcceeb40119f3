/* What /proc/PID/task/TID says of a thread's scheduling. Reading it does not stop the thread. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* The counts run from the thread's start. Anyone may read them. */
struct task_counts {
	char state;           /* as ps shows it: 'R' is running or runnable */
	uint64_t blocks;      /* times that it left a CPU to wait for something */
	uint64_t preemptions; /* times that it had to leave one */
	uint64_t turns;       /* times that it got one. The kernel misses a few */
	uint64_t run_ns;      /* up to a scheduler tick behind, while it is on a CPU */
	uint64_t runnable_ns; /* of the waits for a CPU that have ended */
};

/* False if the thread has ended, or the kernel keeps no such counts. */
bool task_read_counts(pid_t pid, uint32_t tid, struct task_counts *out);

/* Whether to ask for the process's system calls. Yama would log each refusal as an attack. */
bool task_may_read_calls(pid_t pid);

/*
 * What a blocked thread waits in, as a stop status, or 0. The system call needs the right to attach
 * with ptrace: a refusal clears *may_read_calls. The kind of wait needs only the same user.
 */
uint8_t task_read_wait(pid_t pid, uint32_t tid, char state, bool *may_read_calls);
