#include "base/proc.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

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
