#include "cli/run/group_signal.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/descriptors.h"

#define NAME "signal-witness"
#define TIMEOUT_S 1

/* If it kept evtap's arguments, `pkill -f evtap` would look like a signal to the group. */
static void take_own_name(void)
{
	int fd = open("/proc/self/cmdline", O_RDONLY);
	size_t size = 0;
	char piece[4096];

	for (ssize_t got; (got = read(fd, piece, sizeof(piece))) > 0;)
		size += got;
	close(fd);
	if (size)
		strncpy(program_invocation_name, NAME, size - 1);
	prctl(PR_SET_NAME, NAME);
}

static void run_helper(int socket_fd)
{
	sigset_t asked;
	int number;

	dup2(socket_fd, 0);
	descriptors_close_from(1);
	take_own_name();
	while (read(0, &number, sizeof(number)) == sizeof(number)) {
		sigemptyset(&asked);
		sigaddset(&asked, number);

		bool seen = sigtimedwait(&asked, NULL, &(struct timespec){0}) == number;

		send(0, &seen, sizeof(seen), MSG_NOSIGNAL);
	}
	_exit(0);
}

int group_signal_start(void)
{
	const struct timeval timeout = {TIMEOUT_S};
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return -1;
	if (!fork())
		run_helper(ends[1]);
	close(ends[1]);
	setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout));
	return ends[0];
}

/* Linux signals a group's newest members first, so the helper gets a signal before we do. */
bool group_signal_came(int socket_fd, int number)
{
	bool seen = false;

	if (send(socket_fd, &number, sizeof(number), MSG_NOSIGNAL) > 0 &&
	    TEMP_FAILURE_RETRY(recv(socket_fd, &seen, sizeof(seen), 0)) < 0)
		shutdown(socket_fd, SHUT_RDWR); /* or a late answer would be taken for the next */
	return seen;
}
