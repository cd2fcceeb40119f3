#include "cli/run/relay.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pty.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/macros.h"
#include "base/scratch.h"

/* Far more than it takes to empty a pseudo-terminal. */
#define LAST_READS 256

int relay_init(struct relay *relay)
{
	int terminal = isatty(STDOUT_FILENO) ? STDOUT_FILENO : STDERR_FILENO;
	struct winsize size = {0};
	struct termios modes;

	*relay = (struct relay){.terminal = terminal, .spool = -1};
	ioctl(terminal, TIOCGWINSZ, &size);
	if (openpty(&relay->master, &relay->slave, NULL, NULL, &size) ||
	    tcgetattr(relay->slave, &modes))
		return -errno;

	/* The real terminal does this processing, so it must not be done twice. */
	modes.c_oflag &= ~OPOST;
	modes.c_lflag &= ~(ECHO | ISIG);
	if (tcsetattr(relay->slave, TCSANOW, &modes) || fcntl(relay->master, F_SETFL, O_NONBLOCK) ||
	    fcntl(relay->master, F_SETFD, FD_CLOEXEC) || fcntl(relay->slave, F_SETFD, FD_CLOEXEC))
		return -errno;
	return 0;
}

void relay_enter_child(const struct relay *relay)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (isatty(fd))
			dup2(relay->slave, fd);
}

/* Returns how much was written. */
static size_t write_all(int fd, const char *bytes, size_t size)
{
	size_t done = 0;

	while (done < size) {
		ssize_t written = write(fd, bytes + done, size - done);

		if (written >= 0)
			done += written;
		else if (errno == EAGAIN)
			poll(&(struct pollfd){fd, POLLOUT}, 1, -1);
		else if (errno != EINTR)
			break;
	}
	return done;
}

int relay_hold(struct relay *relay)
{
	int spool = scratch_open();

	if (spool < 0)
		return spool;
	relay->spool = spool;
	return 0;
}

void relay_release(struct relay *relay)
{
	char bytes[1 << 16];
	ssize_t size;

	for (off_t at = 0; (uint64_t)at < relay->held_bytes; at += size) {
		size = pread(relay->spool, bytes, sizeof(bytes), at);
		if (size <= 0)
			break;
		write_all(relay->terminal, bytes, size);
	}
	write_all(relay->terminal, relay->chunk, relay->unsent);
	close(relay->spool);
	relay->spool = -1;
}

static void note_byte(struct relay *relay, char byte)
{
	if (byte == '\n' || byte == '\r') {
		relay->line_length = 0;
		relay->line_state = IN_TEXT;
	} else if (byte == '\033') {
		relay->line_state = AFTER_ESCAPE;
	} else if (relay->line_state == AFTER_ESCAPE) {
		relay->line_state = byte == '[' ? IN_SEQUENCE : IN_TEXT;
	} else if (relay->line_state == IN_SEQUENCE) {
		relay->line_state = byte >= '@' ? IN_TEXT : IN_SEQUENCE;
	} else if (relay->line_length + 1 < sizeof(relay->last_line)) {
		relay->last_line[relay->line_length++] = byte == '\t' ? ' ' : byte;
		relay->last_line[relay->line_length] = '\0';
	}
}

bool relay_pass_output(struct relay *relay)
{
	ssize_t size = read(relay->master, relay->chunk, sizeof(relay->chunk));

	if (size <= 0) {
		if (relay->master >= 0 && (size == 0 || (errno != EAGAIN && errno != EINTR))) {
			close(relay->master);
			relay->master = -1;
		}
		return true;
	}
	if (relay->spool < 0) {
		write_all(relay->terminal, relay->chunk, size);
		return true;
	}
	if (write_all(relay->spool, relay->chunk, size) < (size_t)size) {
		UNUSED int failed = ftruncate(relay->spool, (off_t)relay->held_bytes);

		relay->unsent = size;
		return false;
	}
	relay->held_bytes += size;
	for (ssize_t i = 0; i < size; i++)
		note_byte(relay, relay->chunk[i]);
	return true;
}

int relay_input_fd(const struct relay *relay)
{
	/* A read from the background would stop the whole job, and the program with it. */
	return relay->master >= 0 && tcgetpgrp(STDIN_FILENO) == getpgrp() ? STDIN_FILENO : -1;
}

void relay_pass_input(struct relay *relay)
{
	char line[4096];
	ssize_t size = read(STDIN_FILENO, line, sizeof(line));

	if (size == 0)
		line[size++] = CEOF;
	if (size > 0) {
		/* Like a real terminal, it drops what is typed once the program's queue is full. */
		UNUSED ssize_t written = write(relay->master, line, size);
	}
}

void relay_finish(struct relay *relay)
{
	struct pollfd output = {relay->master, POLLIN};

	/*
	 * Print all of the program's output before the shell's prompt. The limit is for other
	 * processes that keep writing.
	 */
	for (int i = 0; i < LAST_READS && relay->master >= 0 && poll(&output, 1, 0) > 0; i++)
		relay_pass_output(relay);
	if (relay->master < 0)
		return;

	pid_t child = fork();
	if (child > 0)
		return;
	while (relay->master >= 0 && poll(&output, 1, -1))
		relay_pass_output(relay);
	if (child == 0)
		_exit(0);
}
