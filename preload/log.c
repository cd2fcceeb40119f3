#include "preload/log.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/mailbox.h"

#define PREFIX "evtap: "
#define LINE_BYTES 640 /* below PIPE_BUF, so a pipe with any room takes a line whole */

AT_LOAD static struct stat first_stderr;
AT_LOAD static bool has_stderr;

/* Not allocated: a line may be about a lack of memory, or come before malloc() works. */
static struct log_line {
	struct cds_lfs_node link;
	atomic_bool in_use;
	size_t size;
	char text[LINE_BYTES];
} lines[32];

static MAILBOX(struct log_line) waiting;

void log_init(void)
{
	has_stderr = !fstat(STDERR_FILENO, &first_stderr);
}

bool log_has_first_stderr(void)
{
	struct stat now;

	return has_stderr && !fstat(STDERR_FILENO, &now) && now.st_dev == first_stderr.st_dev &&
	       now.st_ino == first_stderr.st_ino;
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

	return has_stderr && poll(&room, 1, 0) == 1 && room.revents == POLLOUT &&
	       log_has_first_stderr();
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
	for (struct log_line *line = lines; line < lines + ARRAY_SIZE(lines); line++) {
		/* Pairs with the release in log_flush(): the line's old text has been written. */
		if (!atomic_exchange_explicit(&line->in_use, true, memory_order_acquire)) {
			line->size = format_line(line->text, format, arguments);
			mailbox_send(&waiting, line);
			return;
		}
	}
}

void log_flush(void)
{
	for (struct log_line *line; (line = mailbox_take(&waiting));) {
		write_quietly(line->text, line->size);
		atomic_store_explicit(&line->in_use, false, memory_order_release);
	}
}

void log_forget(void)
{
	waiting.box = (struct mailbox){0};
	for (struct log_line *line = lines; line < lines + ARRAY_SIZE(lines); line++)
		if (atomic_load_explicit(&line->in_use, memory_order_relaxed))
			atomic_store_explicit(&line->in_use, false, memory_order_relaxed);
}
