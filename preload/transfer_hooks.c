/*
 * Our stand-ins for the calls that read and write. Each looks only at bytes that the kernel has
 * given or taken, after the call. On a descriptor that we do not follow, each is a test and a jump.
 */
#include <sys/socket.h>

#include "preload/hook.h"
#include "preload/requests.h"

/* With these, the call leaves the stream as it was. */
#define NO_TRANSFER (MSG_PEEK | MSG_OOB | MSG_ERRQUEUE)

/* Only a socket takes recv() and send(), so those may show us one that we have not seen made. */
static ALWAYS_INLINE bool may_be_followed(int fd)
{
	return descriptor_entry(fd) != DESCRIPTOR_IGNORED;
}

static void will_write(int fd)
{
	if (is_hosts_own_call())
		descriptor_will_write(fd, false);
}

/* An inherited connection is the only sign that such a program serves. */
static NOINLINE void meet_socket(const struct transfer *transfer)
{
	const struct iovec *first = transfer->parts;
	const bool serves =
		!transfer->is_written && !descriptors_have_started() && first->iov_base &&
		requests_descriptor_entry(transfer->fd) == DESCRIPTOR_UNSEEN &&
		traffic_is_request(
			(struct bytes){first->iov_base, min_u64(first->iov_len, transfer->size)});

	if (serves ? requests_start(START_TO_SERVE) : requests_are_followed())
		descriptor_follow(transfer->fd, ROLE_UNKNOWN);
}

static ssize_t moved(int fd, bool is_written, const struct iovec *parts, size_t count, ssize_t size)
{
	if (size < 0 || !is_hosts_own_call() ||
	    (!size && (is_written || !count || !parts->iov_len)))
		return size;

	const struct transfer transfer = {fd, is_written, false, parts, count, size};

	if (unlikely(descriptor_entry(fd) == DESCRIPTOR_UNSEEN) && size)
		meet_socket(&transfer);
	if (unlikely(descriptor_take(&transfer)))
		latest_tls_descriptor = fd;
	return size;
}

static ssize_t received(int fd, void *buffer, size_t room, int flags, ssize_t size)
{
	return flags & NO_TRANSFER
		       ? size
		       : moved(fd, false, &(struct iovec){flags & MSG_TRUNC ? NULL : buffer, room},
			       1, size);
}

static ssize_t sent(int fd, const void *buffer, int flags, ssize_t size)
{
	return flags & MSG_OOB ? size
			       : moved(fd, true, &(struct iovec){(void *)buffer, size}, 1, size);
}

/* Defines a hook whose usual way is a jump. `followed` is what it does otherwise, round `call`. */
#define TRANSFER_HOOK(name, is_wanted, parameters, arguments, followed)                            \
	typedef ssize_t name##_function parameters;                                                \
	HOOK(name##_function, name);                                                               \
	static NOINLINE ssize_t follow_##name parameters                                           \
	{                                                                                          \
		name##_function *const call = NEXT(name);                                          \
                                                                                                   \
		descriptor_prefetch(fd);                                                           \
		return (is_wanted) ? (followed) : call arguments;                                  \
	}                                                                                          \
	ssize_t hook_##name parameters                                                             \
	{                                                                                          \
		name##_function *const next = KNOWN_NEXT(name);                                    \
                                                                                                   \
		return (is_wanted) || unlikely(!next) ? follow_##name arguments : next arguments;  \
	}

/* clang-format off */
TRANSFER_HOOK(read, descriptor_is_followed(fd), (int fd, void *buffer, size_t size),
	      (fd, buffer, size), received(fd, buffer, size, 0, call(fd, buffer, size)))

TRANSFER_HOOK(__read_chk, descriptor_is_followed(fd),
	      (int fd, void *buffer, size_t size, size_t room), (fd, buffer, size, room),
	      received(fd, buffer, size, 0, call(fd, buffer, size, room)))

TRANSFER_HOOK(readv, descriptor_is_followed(fd), (int fd, const struct iovec *parts, int count),
	      (fd, parts, count), moved(fd, false, parts, count, call(fd, parts, count)))

TRANSFER_HOOK(recv, may_be_followed(fd), (int fd, void *buffer, size_t size, int flags),
	      (fd, buffer, size, flags),
	      received(fd, buffer, size, flags, call(fd, buffer, size, flags)))

TRANSFER_HOOK(__recv_chk, may_be_followed(fd),
	      (int fd, void *buffer, size_t size, size_t room, int flags),
	      (fd, buffer, size, room, flags),
	      received(fd, buffer, size, flags, call(fd, buffer, size, room, flags)))

TRANSFER_HOOK(recvfrom, may_be_followed(fd),
	      (int fd, void *buffer, size_t size, int flags, void *from, socklen_t *from_size),
	      (fd, buffer, size, flags, from, from_size),
	      received(fd, buffer, size, flags, call(fd, buffer, size, flags, from, from_size)))

TRANSFER_HOOK(__recvfrom_chk, may_be_followed(fd),
	      (int fd, void *buffer, size_t size, size_t room, int flags, void *from,
	       socklen_t *from_size),
	      (fd, buffer, size, room, flags, from, from_size),
	      received(fd, buffer, size, flags, call(fd, buffer, size, room, flags, from, from_size)))

TRANSFER_HOOK(write, descriptor_is_followed(fd), (int fd, const void *buffer, size_t size),
	      (fd, buffer, size), (will_write(fd), sent(fd, buffer, 0, call(fd, buffer, size))))

TRANSFER_HOOK(writev, descriptor_is_followed(fd), (int fd, const struct iovec *parts, int count),
	      (fd, parts, count),
	      (will_write(fd), moved(fd, true, parts, count, call(fd, parts, count))))

TRANSFER_HOOK(send, may_be_followed(fd), (int fd, const void *buffer, size_t size, int flags),
	      (fd, buffer, size, flags),
	      (will_write(fd), sent(fd, buffer, flags, call(fd, buffer, size, flags))))

TRANSFER_HOOK(sendto, may_be_followed(fd),
	      (int fd, const void *buffer, size_t size, int flags, const void *to, socklen_t to_size),
	      (fd, buffer, size, flags, to, to_size),
	      (will_write(fd), sent(fd, buffer, flags, call(fd, buffer, size, flags, to, to_size))))

TRANSFER_HOOK(sendfile, descriptor_is_followed(fd), (int fd, int from, void *offset, size_t size),
	      (fd, from, offset, size), sent(fd, NULL, 0, call(fd, from, offset, size)))

TRANSFER_HOOK(sendfile64, descriptor_is_followed(fd), (int fd, int from, void *offset, size_t size),
	      (fd, from, offset, size), sent(fd, NULL, 0, call(fd, from, offset, size)))
/* clang-format on */

/* A server's sockets have names, and so has a TCP client's. Those of a pair have none. */
static bool may_be_servers_socket(int fd)
{
	const int saved = errno;
	struct sockaddr address;
	int type = 0;
	socklen_t address_size = sizeof(address), type_size = sizeof(type);
	const bool is_named_stream = !getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &type_size) &&
				     type == SOCK_STREAM &&
				     !getsockname(fd, &address, &address_size) &&
				     address_size > sizeof(address.sa_family);

	errno = saved;
	return is_named_stream;
}

/* A worker of Node.js never listens or accepts, so this is the only sign that it serves. */
static bool follows_passed(int fd)
{
	return requests_may_start() && may_be_servers_socket(fd) ? requests_start(START_TO_SERVE)
								 : requests_are_followed();
}

/* A descriptor that comes in a message is a new one, whatever had its number before. */
static void meet_passed(const struct msghdr *message)
{
	for (struct cmsghdr *header = CMSG_FIRSTHDR(message); header;
	     header = CMSG_NXTHDR((struct msghdr *)message, header)) {
		const int *fds = (const void *)CMSG_DATA(header);

		for (size_t i = 0;
		     header->cmsg_level == SOL_SOCKET && header->cmsg_type == SCM_RIGHTS &&
		     CMSG_LEN((i + 1) * sizeof(*fds)) <= header->cmsg_len;
		     i++) {
			if (follows_passed(fds[i]))
				descriptor_follow(fds[i], ROLE_UNKNOWN);
		}
	}
}

static ssize_t received_message(int fd, const struct msghdr *message, int flags, ssize_t size)
{
	if (size < 0 || flags & NO_TRANSFER)
		return size;
	if (message->msg_controllen)
		meet_passed(message);
	return flags & MSG_TRUNC ? received(fd, NULL, size, 0, size)
				 : moved(fd, false, message->msg_iov, message->msg_iovlen, size);
}

static ssize_t sent_message(int fd, const struct msghdr *message, int flags, ssize_t size)
{
	return size < 0 || flags & MSG_OOB
		       ? size
		       : moved(fd, true, message->msg_iov, message->msg_iovlen, size);
}

static ssize_t spliced(int from, int to, size_t room, ssize_t size)
{
	if (descriptor_is_followed(from))
		received(from, NULL, room, 0, size);
	return descriptor_is_followed(to) ? sent(to, NULL, 0, size) : size;
}

/* clang-format off */
TRANSFER_HOOK(recvmsg, true, (int fd, struct msghdr *message, int flags), (fd, message, flags),
	      received_message(fd, message, flags, call(fd, message, flags)))

TRANSFER_HOOK(sendmsg, may_be_followed(fd), (int fd, const struct msghdr *message, int flags),
	      (fd, message, flags),
	      (will_write(fd), sent_message(fd, message, flags, call(fd, message, flags))))

TRANSFER_HOOK(splice, descriptor_is_followed(fd) || descriptor_is_followed(to),
	      (int fd, void *from_at, int to, void *to_at, size_t size, unsigned flags),
	      (fd, from_at, to, to_at, size, flags),
	      spliced(fd, to, size, call(fd, from_at, to, to_at, size, flags)))
/* clang-format on */

/* dlsym() is not safe in a signal handler or a forked child, where a first call might come. */
__attribute__((constructor)) static void find_functions(void)
{
	FIND_NEXT(read, __read_chk, readv, recv, __recv_chk, recvfrom);
	FIND_NEXT(__recvfrom_chk, recvmsg, write, writev, send, sendto);
	(void)NEXT(sendmsg);
	(void)NEXT(sendfile);
	(void)NEXT(sendfile64);
	(void)NEXT(splice);
}
