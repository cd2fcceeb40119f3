/* Preloaded after the library, it says when a request passes through it. */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <sys/types.h>

typedef ssize_t transfer_function(int fd, void *buffer, size_t size);

__attribute__((visibility("default"))) transfer_function own_read __asm__("read"), own_write
	__asm__("write");

static ssize_t pass_on(const char *name, int fd, void *buffer, size_t size)
{
	const ssize_t done = ((transfer_function *)dlsym(RTLD_NEXT, name))(fd, buffer, size);

	if (done > 4 && !memcmp(buffer, "GET ", 4))
		fprintf(stderr, "later %s\n", name);
	return done;
}

ssize_t own_read(int fd, void *buffer, size_t size)
{
	return pass_on("read", fd, buffer, size);
}

ssize_t own_write(int fd, void *buffer, size_t size)
{
	return pass_on("write", fd, buffer, size);
}
