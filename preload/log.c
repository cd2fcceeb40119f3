#include "preload/log.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define PREFIX "evtap: "
#define LINE_BYTES 640

static struct stat first_stderr;
static bool has_stderr;

/* At most PIPE_BUF, so that a pipe with any room takes it whole. */
struct log_lines {
	char text[4096];
	size_t size;
};

static pthread_mutex_t waiting_lock = PTHREAD_MUTEX_INITIALIZER;
static struct log_lines waiting;

void log_init(void)
{
	has_stderr = !fstat(STDERR_FILENO, &first_stderr);
}

static size_t format_line(char line[LINE_BYTES], const char *format, va_list arguments)
{
	char *text = stpcpy(line, PREFIX);

	vsnprintf(text, LINE_BYTES - strlen(PREFIX), format, arguments);
	for (; *text; text++)
		if ((unsigned char)*text < ' ' || *text == 0x7f)
			*text = '?';
	*text++ = '\n';
	return text - line;
}

static bool stderr_is_ready(void)
{
	struct pollfd room = {STDERR_FILENO, POLLOUT};
	struct stat now;

	return has_stderr && poll(&room, 1, 0) == 1 && room.revents == POLLOUT &&
	       !fstat(STDERR_FILENO, &now) && now.st_dev == first_stderr.st_dev &&
	       now.st_ino == first_stderr.st_ino;
}

/* A failed write can raise SIGPIPE or SIGXFSZ, and one from the background SIGTTOU. */
static void write_quietly(const char *text, size_t size)
{
	sigset_t all, before, pending, ours;
	int cancel_state;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	sigpending(&pending);
	if (stderr_is_ready() && write(STDERR_FILENO, text, size) < 0) {
		sigemptyset(&ours);
		if (errno == EPIPE && !sigismember(&pending, SIGPIPE))
			sigaddset(&ours, SIGPIPE);
		if (errno == EFBIG && !sigismember(&pending, SIGXFSZ))
			sigaddset(&ours, SIGXFSZ);
		sigtimedwait(&ours, NULL, &(struct timespec){0});
	}
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	pthread_setcancelstate(cancel_state, NULL);
}

void log_say(const char *format, va_list arguments)
{
	char line[LINE_BYTES];

	write_quietly(line, format_line(line, format, arguments));
}

void log_keep(const char *format, va_list arguments)
{
	pthread_mutex_lock(&waiting_lock);
	if (waiting.size + LINE_BYTES <= sizeof(waiting.text))
		waiting.size += format_line(waiting.text + waiting.size, format, arguments);
	pthread_mutex_unlock(&waiting_lock);
}

void log_flush(void)
{
	struct log_lines taken;

	pthread_mutex_lock(&waiting_lock);
	taken.size = waiting.size;
	memcpy(taken.text, waiting.text, waiting.size);
	waiting.size = 0;
	pthread_mutex_unlock(&waiting_lock);
	if (taken.size)
		write_quietly(taken.text, taken.size);
}

void log_forget(void)
{
	waiting_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	waiting.size = 0;
}
