/*
 * Preloaded, it answers requests for a uprobe_multi link as an older kernel does. With
 * OLD_KERNEL=6.6 a negative pid is not yet invalid. With any other value there are no such links.
 */
#include <dlfcn.h>
#include <errno.h>
#include <linux/bpf.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define UPROBE_MULTI 48

/* Places in the request, in 32-bit words. */
#define ATTACH_TYPE_AT 2
#define PID_AT 14

/* Returns an errno, or 0 to let the real kernel answer. */
static int refusal(const int32_t *request)
{
	const char *release = getenv("OLD_KERNEL");

	if (!release || request[ATTACH_TYPE_AT] != UPROBE_MULTI)
		return 0;
	if (strcmp(release, "6.6") != 0)
		return EINVAL;
	return request[PID_AT] < 0 ? EBADF : 0;
}

__attribute__((visibility("default"))) long syscall(long number, ...)
{
	long (*real)(long, ...) = dlsym(RTLD_NEXT, "syscall");
	void *words[6];
	va_list arguments;

	va_start(arguments, number);
	for (int i = 0; i < 6; i++)
		words[i] = va_arg(arguments, void *);
	va_end(arguments);

	int err = number == SYS_bpf && (int)(intptr_t)words[0] == BPF_LINK_CREATE
			  ? refusal(words[1])
			  : 0;

	if (!err)
		return real(number, words[0], words[1], words[2], words[3], words[4], words[5]);
	errno = err;
	return -1;
}
