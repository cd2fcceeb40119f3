#include "collector/rings/task_files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/proc.h"
#include "eventlog/schema.h"
#include "eventlog/system_calls.h"

#define STATUS_BYTES 8192      /* its masks grow with the number of CPUs */
#define AMPLE_DESCRIPTORS 1024 /* under a lower limit, snapshots and clients need them more */

static void close_task(struct open_task *task)
{
	for (size_t file = 0; file < TASK_FILES; file++) {
		if (task->is_open[file])
			close(task->fds[file]);
	}
	*task = (struct open_task){0};
}

void task_files_close_idle(struct task_files *files)
{
	for (size_t i = 0; i < ARRAY_SIZE(files->tasks); i++) {
		if (!files->tasks[i].is_busy)
			close_task(&files->tasks[i]);
		files->tasks[i].is_busy = false;
	}
}

void task_files_finish(struct task_files *files)
{
	for (size_t i = 0; i < ARRAY_SIZE(files->tasks); i++)
		close_task(&files->tasks[i]);
}

/* The thread's place, or a free one, or NULL. */
static struct open_task *find_task(struct task_files *files, uint32_t tid)
{
	struct open_task *found = NULL;

	for (struct open_task *task = files->tasks; task < files->tasks + ARRAY_SIZE(files->tasks);
	     task++) {
		if (task->tid == tid)
			return task;
		found = task->tid ? found : task;
	}
	return found && sysconf(_SC_OPEN_MAX) >= AMPLE_DESCRIPTORS ? found : NULL;
}

static size_t read_file(struct task_files *files, pid_t pid, uint32_t tid, enum task_file file,
			char *text, size_t size)
{
	static const char *const names[] = {"status", "schedstat", "syscall", "wchan"};
	struct open_task passing = {0}, *task = find_task(files, tid) ?: &passing;

	task->tid = tid;
	task->is_busy = true;
	if (!task->is_open[file]) {
		task->fds[file] = open(proc_path(pid, "task/%u/%s", tid, names[file]).text,
				       O_RDONLY | O_CLOEXEC);
		task->is_open[file] = task->fds[file] >= 0;
	}

	const ssize_t length = task->is_open[file] ? pread(task->fds[file], text, size - 1, 0) : -1;

	/* The thread may have ended, and another may get its id. */
	if (length < 0 || task == &passing)
		close_task(task);
	text[MAX(length, 0)] = '\0';
	return MAX(length, 0);
}

/* The kernel escapes a newline in the thread's name, so no name can pass for a key. */
static const char *after(const char *text, const char *key)
{
	const char *at = text ? strstr(text, key) : NULL;

	return at ? at + strlen(key) : NULL;
}

bool task_read_counts(struct task_files *files, pid_t pid, uint32_t tid, struct task_counts *out)
{
	char text[STATUS_BYTES], *at = text;

	read_file(files, pid, tid, TASK_STATUS, text, sizeof(text));

	const char *state = after(text, "\nState:\t");
	const char *blocks = after(state, "\nvoluntary_ctxt_switches:");
	const char *preemptions = after(blocks, "\nnonvoluntary_ctxt_switches:");

	if (!preemptions || *state == 'Z' || *state == 'X')
		return false;
	out->state = *state;
	out->blocks = strtoull(blocks, NULL, 10);
	out->preemptions = strtoull(preemptions, NULL, 10);
	read_file(files, pid, tid, TASK_SCHEDSTAT, text, sizeof(text));
	out->run_ns = strtoull(at, &at, 10);
	out->runnable_ns = strtoull(at, &at, 10);
	out->turns = strtoull(at, &at, 10);
	return out->turns;
}

bool task_may_read_calls(pid_t pid)
{
	char scope[8];

	if (pid == getpid())
		return true;
	proc_read("/proc/sys/kernel/yama/ptrace_scope", scope, sizeof(scope));
	return !*scope || *scope == '0' || (*scope < '3' && !geteuid());
}

/* By the kernel's function that the thread sleeps in. Their names vary between releases. */
static uint8_t read_kind_of_wait(struct task_files *files, pid_t pid, uint32_t tid)
{
	static const struct {
		char part[12];
		uint8_t status;
	} kinds[] = {
		{"nanosleep", STOP_DELAY},  {"poll", STOP_READ},        {"select", STOP_READ},
		{"pipe_", STOP_READ},       {"accept", STOP_READ},      {"sk_wait", STOP_READ},
		{"sk_stream", STOP_READ},   {"unix_stream", STOP_READ}, {"packets", STOP_READ},
		{"wait_woken", STOP_READ},  {"jbd2_", STOP_READ},       {"folio_wait", STOP_READ},
		{"on_page_bit", STOP_READ}, {"submit_bio", STOP_READ},  {"rq_qos", STOP_READ},
	};
	char function[128];

	read_file(files, pid, tid, TASK_WCHAN, function, sizeof(function));
	if (strstr(function, "futex"))
		return system_call_status(SYS_futex);
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		if (strstr(function, kinds[i].part))
			return kinds[i].status;
	}
	return 0;
}

uint8_t task_read_wait(struct task_files *files, pid_t pid, uint32_t tid, char state,
		       bool *may_read_calls)
{
	char text[16], *end; /* the number. The call's arguments follow it, and are not for us */

	if (state == 'T' || state == 't')
		return STOP_SUSPENDED;
	errno = 0;
	if (*may_read_calls && read_file(files, pid, tid, TASK_SYSCALL, text, sizeof(text))) {
		const long number = strtol(text, &end, 10);

		return end == text ? 0 : system_call_status(number); /* it may be running again */
	}
	*may_read_calls &= errno != EPERM && errno != EACCES;
	return read_kind_of_wait(files, pid, tid);
}
