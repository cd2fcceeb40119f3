/* Preloaded into a server that has no spans. It adds them to accept() and read(). */
#include <dlfcn.h>
#include <sys/socket.h>
#include <unistd.h>

#include <evtap.h>

#define EXPORTED __attribute__((visibility("default")))

static __typeof__(accept4) *next_accept4;
static __typeof__(read) *next_read;

/* Another library's constructor may call us before ours has run. */
__attribute__((constructor)) static void find_next(void)
{
	if (!next_read) {
		next_accept4 = dlsym(RTLD_NEXT, "accept4");
		next_read = dlsym(RTLD_NEXT, "read");
	}
}

EXPORTED int accept4(int fd, __SOCKADDR_ARG address, socklen_t *size, int flags)
{
	find_next();

	int client = next_accept4(fd, address, size, flags);

	if (client >= 0) {
		EVTAP_SCOPE("accepted");
	}
	return client;
}

EXPORTED int accept(int fd, __SOCKADDR_ARG address, socklen_t *size)
{
	return accept4(fd, address, size, 0);
}

EXPORTED ssize_t read(int fd, void *bytes, size_t size)
{
	EVTAP_SCOPE("read");

	find_next();
	return next_read(fd, bytes, size);
}
