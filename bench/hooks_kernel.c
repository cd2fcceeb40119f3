#include "bench/hooks_kernel.h"

#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

const char *pretended_input;
size_t pretended_size;

__attribute__((visibility("default"))) ssize_t read(int fd, void *buffer, size_t size)
{
	if (!pretended_input)
		return syscall(SYS_read, fd, buffer, size);
	memcpy(buffer, pretended_input, pretended_size);
	return (ssize_t)pretended_size;
}

__attribute__((visibility("default"))) ssize_t write(int fd, const void *buffer, size_t size)
{
	return pretended_input ? (ssize_t)size : syscall(SYS_write, fd, buffer, size);
}
