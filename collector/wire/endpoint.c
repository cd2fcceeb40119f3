#include "collector/wire/endpoint.h"

#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/error.h"
#include "base/parse.h"

#define UNIX_PREFIX "unix:"
#define TCP_PREFIX "tcp:"
#define KEEPALIVE_S 3

static const char *after(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) ? NULL : text + strlen(prefix);
}

bool endpoint_is_meant(const char *text)
{
	return after(text, UNIX_PREFIX) || after(text, TCP_PREFIX);
}

static const char *parse_unix(const char *path, struct endpoint *out)
{
	char folder[PATH_MAX] = "";

	if (!*path)
		return "expected unix:PATH";
	if (*path != '/' && !environment_get_folder(folder))
		return errno_text(errno);
	out->count = 1;
	return snprintf(out->name, sizeof(out->name), UNIX_PREFIX "%s%s%s", folder,
			*folder ? "/" : "", path) < (int)sizeof(out->name)
		       ? NULL
		       : "the path is too long";
}

static const char *parse_tcp(const char *text, bool may_wait, struct endpoint *out)
{
	const struct addrinfo hints = {.ai_flags = may_wait ? 0 : AI_NUMERICHOST,
				       .ai_socktype = SOCK_STREAM};
	const char *colon = strrchr(text, ':');
	struct addrinfo *found;
	char host[NI_MAXHOST];
	uint64_t port;

	if (!colon || colon == text || parse_count(colon + 1, &port) || !port || port > UINT16_MAX)
		return "expected tcp:HOST:PORT, with a port from 1 to 65535";

	int bracketed = *text == '[' && colon[-1] == ']';

	snprintf(host, sizeof(host), "%.*s", (int)(colon - text) - 2 * bracketed, text + bracketed);

	int err = getaddrinfo(strcmp(host, "localhost") ? host : NULL, colon + 1, &hints, &found);

	if (err)
		return gai_strerror(err);
	for (struct addrinfo *at = found; at && out->count < ENDPOINT_ADDRESSES; at = at->ai_next)
		memcpy(&out->addresses[out->count++], at->ai_addr, at->ai_addrlen);
	freeaddrinfo(found);
	snprintf(out->name, sizeof(out->name), TCP_PREFIX "%s", text);
	return NULL;
}

const char *endpoint_parse(const char *text, bool may_wait, struct endpoint *out)
{
	const char *path = after(text, UNIX_PREFIX), *place = after(text, TCP_PREFIX);

	*out = (struct endpoint){0};
	return path    ? parse_unix(path, out)
	       : place ? parse_tcp(place, may_wait, out)
		       : "expected unix:PATH or tcp:HOST:PORT";
}

static int connect_unix(int fd, const char *path)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	int handle = -1;

	if (strlen(path) < sizeof(address.sun_path))
		memcpy(address.sun_path, path, strlen(path));
	else if ((handle = open(path, O_PATH | O_CLOEXEC)) < 0)
		return -errno;
	else
		snprintf(address.sun_path, sizeof(address.sun_path), "/proc/thread-self/fd/%d",
			 handle);

	int err = connect(fd, (struct sockaddr *)&address, sizeof(address)) ? -errno : 0;

	if (handle >= 0)
		close(handle);
	return err;
}

/* We send nothing, so only probes can show that the other machine has gone. */
static int connect_tcp(int fd, const struct sockaddr_in6 *address)
{
	const int on = 1, seconds = KEEPALIVE_S;

	setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof(on));
	setsockopt(fd, IPPROTO_TCP, TCP_KEEPIDLE, &seconds, sizeof(seconds));
	setsockopt(fd, IPPROTO_TCP, TCP_KEEPINTVL, &seconds, sizeof(seconds));
	return connect(fd, (const struct sockaddr *)address, sizeof(*address)) ? -errno : 0;
}

int endpoint_dial(const struct endpoint *endpoint, size_t attempt)
{
	const struct sockaddr_in6 *address = &endpoint->addresses[attempt % endpoint->count];
	const char *path = after(endpoint->name, UNIX_PREFIX);
	int fd = socket(path ? AF_UNIX : address->sin6_family,
			SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (fd < 0)
		return -errno;

	int err = path ? connect_unix(fd, path) : connect_tcp(fd, address);

	if (!err || err == -EINPROGRESS)
		return fd;
	close(fd);
	return err;
}

int endpoint_await(int fd, int timeout_ms)
{
	int err = 0;

	if (poll(&(struct pollfd){fd, POLLOUT}, 1, timeout_ms) <= 0)
		return -EINPROGRESS;
	return getsockopt(fd, SOL_SOCKET, SO_ERROR, &err, &(socklen_t){sizeof(err)}) ? -errno
										     : -err;
}
