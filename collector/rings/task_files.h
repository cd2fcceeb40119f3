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

enum task_file {
	TASK_STATUS,
	TASK_SCHEDSTAT,
	TASK_SYSCALL,
	TASK_WCHAN,
	TASK_FILES,
};

/*
 * To open a file of /proc costs more than to read it, so those of a few busy threads stay open.
 * Zeroed means empty.
 */
struct task_files {
	struct open_task {
		uint32_t tid;
		bool is_busy; /* it was read since the last task_files_close_idle() */
		bool is_open[TASK_FILES];
		int fds[TASK_FILES];
	} tasks[8];
};

void task_files_close_idle(struct task_files *files);
void task_files_finish(struct task_files *files);

/* False if the thread has ended, or the kernel keeps no such counts. */
bool task_read_counts(struct task_files *files, pid_t pid, uint32_t tid, struct task_counts *out);

/* Whether to ask for the process's system calls. Yama would log each refusal as an attack. */
bool task_may_read_calls(pid_t pid);

/*
 * What a blocked thread waits in, as a stop status, or 0. The system call needs the right to attach
 * with ptrace: a refusal clears *may_read_calls. The kind of wait needs only the same user.
 */
uint8_t task_read_wait(struct task_files *files, pid_t pid, uint32_t tid, char state,
		       bool *may_read_calls);
