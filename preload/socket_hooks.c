/* Our stand-ins for the calls that make, copy and close sockets. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/descriptors.h"
#include "preload/hook.h"
#include "preload/requests.h"

#define SYSTEM_CALL_CLOSE_RANGE 436

typedef int socket_function(int domain, int type, int protocol);
HOOK(socket_function, socket);

int hook_socket(int domain, int type, int protocol)
{
	const int fd = NEXT(socket)(domain, type, protocol);
	const bool is_stream = (type & ~(SOCK_NONBLOCK | SOCK_CLOEXEC)) == SOCK_STREAM;

	if (fd >= 0 && is_stream)
		requests_start(START_IF_GHC);
	requests_set_descriptor(fd, is_stream ? DESCRIPTOR_UNSEEN : DESCRIPTOR_IGNORED);
	return fd;
}

typedef int listen_function(int fd, int backlog);
HOOK(listen_function, listen);

/* A daemon does this before it forks, drops root or closes itself in. */
int hook_listen(int fd, int backlog)
{
	const int result = NEXT(listen)(fd, backlog);

	if (!result && requests_start(START_TO_SERVE))
		traffic_emit((struct traffic_note){.type = TRAFFIC_LISTENING}, NULL, 0);
	return result;
}

static int accepted(int fd)
{
	if (fd >= 0 && requests_start(START_TO_SERVE))
		descriptor_follow(fd, ROLE_SERVES);
	return fd;
}

typedef int accept_function(int fd, struct sockaddr *address, socklen_t *size);
typedef int accept4_function(int fd, struct sockaddr *address, socklen_t *size, int flags);
HOOK(accept_function, accept);
HOOK(accept4_function, accept4);

int hook_accept(int fd, struct sockaddr *address, socklen_t *size)
{
	return accepted(NEXT(accept)(fd, address, size));
}

int hook_accept4(int fd, struct sockaddr *address, socklen_t *size, int flags)
{
	return accepted(NEXT(accept4)(fd, address, size, flags));
}

typedef int connect_function(int fd, const struct sockaddr *address, socklen_t size);
HOOK(connect_function, connect);

int hook_connect(int fd, const struct sockaddr *address, socklen_t size)
{
	const int result = NEXT(connect)(fd, address, size);

	if ((!result || errno == EINPROGRESS || errno == EINTR) &&
	    requests_descriptor_entry(fd) == DESCRIPTOR_UNSEEN)
		requests_set_descriptor(fd, DESCRIPTOR_FOLLOWED);
	return result;
}

typedef int shutdown_function(int fd, int how);
HOOK(shutdown_function, shutdown);

int hook_shutdown(int fd, int how)
{
	const int result = NEXT(shutdown)(fd, how);

	if (!result && how != SHUT_RD && descriptor_is_followed(fd) && is_hosts_own_call())
		descriptor_take(&(struct transfer){fd, .is_written = true});
	return result;
}

typedef int descriptor_function(int fd);
HOOK(descriptor_function, close);
HOOK(descriptor_function, dup);

/* We let go first, as another thread can get the same number as soon as the call is made. */
int hook_close(int fd)
{
	requests_close_descriptor(fd);
	return NEXT(close)(fd);
}

typedef int fclose_function(FILE *file);
HOOK(fclose_function, fclose);

int hook_fclose(FILE *file)
{
	const int saved = errno;

	requests_close_descriptor(fileno_unlocked(file));
	errno = saved;
	return NEXT(fclose)(file);
}

typedef int close_range_function(unsigned first, unsigned last, int flags);
HOOK(close_range_function, close_range);

int hook_close_range(unsigned first, unsigned last, int flags)
{
	if (!flags)
		requests_close_descriptors(first, last);
	/* A program can find this by its name where glibc is too old to have it. */
	return NEXT(close_range) ? NEXT(close_range)(first, last, flags)
				 : (int)syscall(SYSTEM_CALL_CLOSE_RANGE, first, last, flags);
}

typedef void closefrom_function(int first);
HOOK(closefrom_function, closefrom);

void hook_closefrom(int first)
{
	first = first < 0 ? 0 : first;
	requests_close_descriptors(first, ~0U);
	if (NEXT(closefrom))
		NEXT(closefrom)(first);
	else
		descriptors_close_from(first);
}

static int copied(int fd, int from)
{
	if (fd < 0 || !is_hosts_own_call())
		return fd;
	if (descriptors_have_started()) {
		descriptor_copy(fd, from);
	} else if (requests_descriptor_entry(from) == DESCRIPTOR_UNSEEN) {
		requests_set_descriptor(fd, DESCRIPTOR_UNSEEN);
	} else { /* Later we could not tell that the two are one connection. */
		requests_set_descriptor(fd, DESCRIPTOR_IGNORED);
		requests_set_descriptor(from, DESCRIPTOR_IGNORED);
	}
	return fd;
}

int hook_dup(int fd)
{
	return copied(NEXT(dup)(fd), fd);
}

typedef int dup2_function(int fd, int to);
typedef int dup3_function(int fd, int to, int flags);
HOOK(dup2_function, dup2);
HOOK(dup3_function, dup3);

int hook_dup2(int fd, int to)
{
	return copied(NEXT(dup2)(fd, to), fd);
}

int hook_dup3(int fd, int to, int flags)
{
	return copied(NEXT(dup3)(fd, to, flags), fd);
}

typedef int fcntl_function(int fd, int command, long argument);
HOOK(fcntl_function, fcntl);
HOOK(fcntl_function, fcntl64);

static ALWAYS_INLINE int control(fcntl_function *next, int fd, int command, long argument)
{
	if (command == F_DUPFD || command == F_DUPFD_CLOEXEC)
		return copied(next(fd, command, argument), fd);
	return next(fd, command, argument);
}

int hook_fcntl(int fd, int command, long argument)
{
	return control(NEXT(fcntl), fd, command, argument);
}

int hook_fcntl64(int fd, int command, long argument)
{
	return control(NEXT(fcntl64), fd, command, argument);
}

/* dlsym() is not safe in a signal handler or a forked child, where a first call might come. */
__attribute__((constructor)) static void find_functions(void)
{
	FIND_NEXT(socket, listen, accept, accept4, connect, shutdown);
	FIND_NEXT(close, dup, dup2, dup3, fcntl, fcntl64);
	(void)NEXT(fclose);
	if (__GLIBC_PREREQ(2, 34)) {
		(void)NEXT(close_range);
		(void)NEXT(closefrom);
	}
}
