#include "base/proc.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"

struct proc_path proc_path(pid_t pid, const char *format, ...)
{
	struct proc_path path;
	int folder = snprintf(path.text, sizeof(path.text), "/proc/%d/", pid);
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
	mapping.path = strchr(at, '/');
	return mapping;
}

/* Fields of /proc/PID/stat, numbered as in proc(5). */
enum {
	STAT_STATE = 3,
	STAT_PARENT = 4,
	STAT_THREADS = 20,
	STAT_START_TIME = 22,
};

int process_read_stat(struct process *process)
{
	char text[1024];
	const char *fields[STAT_START_TIME + 1];

	proc_read(proc_path(process->pid, "stat").text, text, sizeof(text));
	char *comm = strchr(text, '(');
	char *rest = strrchr(text, ')');
	if (!comm || !rest)
		return -ESRCH;
	*rest++ = '\0';
	for (int i = STAT_STATE; i <= STAT_START_TIME; i++) {
		fields[i] = strtok_r(NULL, " ", &rest);
		if (!fields[i])
			return -ESRCH;
	}

	/* This is the main thread's state. Other threads may still run after it has ended. */
	char state = *fields[STAT_STATE];
	if (state == 'Z' && strtol(fields[STAT_THREADS], NULL, 10) <= 1)
		return -ESRCH;

	uint64_t tick_ns = NS_PER_S / sysconf(_SC_CLK_TCK);
	uint64_t now_ns = clock_read_ns(CLOCK_BOOTTIME);

	snprintf(process->comm, sizeof(process->comm), "%s", comm + 1);
	process->stopped = state == 'T' || state == 't';
	process->parent = (pid_t)strtol(fields[STAT_PARENT], NULL, 10);
	process->born_ns = strtoull(fields[STAT_START_TIME], NULL, 10) * tick_ns;
	process->age_ns = now_ns > process->born_ns ? now_ns - process->born_ns : 0;
	return 0;
}
