#include "base/proc.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"

/* The kernel's flags of a task. */
#define PF_EXITING 0x4
#define PF_FORKNOEXEC 0x40

static const char *_Atomic folder_path = "/proc";
static atomic_bool is_outer;

const char *proc_folder(void)
{
	return folder_path;
}

int proc_enter_folder(void)
{
	if (chdir(folder_path))
		return -errno;
	folder_path = ".";
	return 0;
}

bool proc_check_namespace(void)
{
	char self[16] = "";

	is_outer = readlink("/proc/self", self, sizeof(self) - 1) > 0 &&
		   strtol(self, NULL, 10) != getpid();
	return !is_outer;
}

/* What a pidfd says of its process is as this /proc sees it. */
static pid_t translate(pid_t pid)
{
	static const char key[] = "\nPid:";
	const int fd = (int)syscall(SYS_pidfd_open, pid, 0);
	char path[48], text[512];

	snprintf(path, sizeof(path), "%s/thread-self/fdinfo/%d", proc_folder(), fd);
	proc_read(path, text, sizeof(text));
	if (fd >= 0)
		close(fd);
	return strstr(text, key) ? (pid_t)strtol(strstr(text, key) + strlen(key), NULL, 10) : -1;
}

struct proc_path proc_path(pid_t pid, const char *format, ...)
{
	struct proc_path path;
	int folder = snprintf(path.text, sizeof(path.text), "%s/%d/", proc_folder(),
			      is_outer ? translate(pid) : pid);
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(path.text + folder, sizeof(path.text) - folder, format, arguments);
	va_end(arguments);
	return path;
}

size_t proc_read_at(int folder, const char *path, char *text, size_t size)
{
	int fd = openat(folder, path, O_RDONLY | O_CLOEXEC);
	ssize_t length = 0;

	if (fd >= 0) {
		length = read(fd, text, size - 1);
		close(fd);
	}
	if (length < 0)
		length = 0;
	text[length] = '\0';
	return length;
}

size_t proc_read(const char *path, char *text, size_t size)
{
	return proc_read_at(AT_FDCWD, path, text, size);
}

bool proc_file_has(int folder, const char *path, const char *text)
{
	const int fd = openat(folder, path, O_RDONLY | O_CLOEXEC);
	const size_t length = strlen(text);
	char bytes[4096] = "";
	bool found = false;

	/* Each read follows the end of the one before, in case the text lies across the two. */
	for (ssize_t size;
	     fd >= 0 && !found && (size = read(fd, bytes + length, sizeof(bytes) - length)) > 0;) {
		found = memmem(bytes, length + size, text, length);
		memmove(bytes, bytes + size, length);
	}
	if (fd >= 0)
		close(fd);
	return found;
}

struct mapping proc_next_mapping(char **rest)
{
	struct mapping mapping = {0};
	char *at = strsep(rest, "\n");

	if (!at || !*at)
		return mapping;
	mapping.start = strtoul(at, &at, 16);
	mapping.end = strtoul(at + !!*at, &at, 16);
	at += !!*at;
	memcpy(mapping.mode, at, strnlen(at, sizeof(mapping.mode) - 1));
	mapping.offset = strtoull(at + strlen(mapping.mode), &at, 16);
	at += strspn(at, " ");
	mapping.inode = strtoull(at + strcspn(at, " "), &at, 10);
	mapping.path = strchr(at, '/');
	mapping.is_vdso = !strcmp(at + strspn(at, " "), "[vdso]");
	mapping.is_deleted = mapping.path && !strcmp(strrchr(at, ' ') ?: at, " (deleted)");
	return mapping;
}

/* Fields of /proc/PID/stat, numbered as in proc(5). */
enum {
	STAT_STATE = 3,
	STAT_PARENT = 4,
	STAT_FLAGS = 9,
	STAT_THREADS = 20,
	STAT_START_TIME = 22,
	STAT_EXIT_STATUS = 52,
};

int process_read_stat(struct process *process)
{
	char text[1024];
	const char *fields[STAT_EXIT_STATUS + 1];

	proc_read(proc_path(process->pid, "stat").text, text, sizeof(text));
	char *comm = strchr(text, '(');
	char *rest = strrchr(text, ')');
	if (!comm || !rest)
		return -ESRCH;
	*rest++ = '\0';
	for (int i = STAT_STATE; i <= STAT_EXIT_STATUS; i++) {
		fields[i] = strtok_r(NULL, " ", &rest);
		if (!fields[i])
			return -ESRCH;
	}

	/* This is the main thread's state. Other threads may still run after it has ended. */
	char state = *fields[STAT_STATE];

	process->is_zombie = state == 'Z' && strtol(fields[STAT_THREADS], NULL, 10) <= 1;
	process->exit_status = (int)strtol(fields[STAT_EXIT_STATUS], NULL, 10);
	if (process->is_zombie || state == 'X')
		return -ESRCH;
	process->is_exiting = strtoul(fields[STAT_FLAGS], NULL, 10) & PF_EXITING;
	process->has_called_exec = !(strtoul(fields[STAT_FLAGS], NULL, 10) & PF_FORKNOEXEC);

	uint64_t tick_ns = NS_PER_S / sysconf(_SC_CLK_TCK);
	uint64_t now_ns = clock_read_ns(CLOCK_BOOTTIME);

	snprintf(process->comm, sizeof(process->comm), "%s", comm + 1);
	process->stopped = state == 'T' || state == 't';
	process->parent = (pid_t)strtol(fields[STAT_PARENT], NULL, 10);
	process->born_ns = strtoull(fields[STAT_START_TIME], NULL, 10) * tick_ns;
	process->age_ns = now_ns > process->born_ns ? now_ns - process->born_ns : 0;
	return 0;
}
