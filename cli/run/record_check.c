#include "cli/run/record_check.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/descriptors.h"
#include "base/syscalls.h"
#include "cli/command.h"

#define FIRST_DELAY_MS 10
#define LONGEST_DELAY_MS 1000

/* An earlier file is renamed, or deleted if it is empty. Its inode may then be used again. */
static bool is_new(const char *path, const struct stat *before)
{
	struct stat now;

	return !stat(path, &now) &&
	       (now.st_ino != before->st_ino || now.st_size != before->st_size);
}

static void explain(const char *program, const char *path)
{
	char folder[PATH_MAX];

	snprintf(folder, sizeof(folder), "%s", path);
	if (access(dirname(folder), W_OK))
		complain("%s has exited, and nothing was recorded to %s: %s", program, path,
			 strerror(errno));
	else
		complain("%s has exited with nothing to trace, so it did not write %s. Tracing "
			 "starts when a program serves requests, marks a span or runs GHC's "
			 "runtime; add --sample to trace any program from its start",
			 program, path);
}

static void watch(const char *program, int pidfd, const char *path, const struct stat *before)
{
	struct pollfd process = {dup2(pidfd, STDIN_FILENO), POLLIN};
	sigset_t all;
	int ended = 0;

	/* Ctrl-C is for the program. */
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	prctl(PR_SET_NAME, "evtap-check");
	close(STDOUT_FILENO);
	descriptors_close_from(STDERR_FILENO + 1);
	for (int delay_ms = FIRST_DELAY_MS; !is_new(path, before);
	     delay_ms = min_u64(2 * (uint64_t)delay_ms, LONGEST_DELAY_MS)) {
		if (ended) {
			explain(program, path);
			return;
		}
		ended = poll(&process, 1, delay_ms);
	}
}

/* Such a process adopts orphans, and the program must not get a child that it did not start. */
static bool is_reaper(void)
{
	int is_subreaper = 0;

	prctl(PR_GET_CHILD_SUBREAPER, &is_subreaper);
	return is_subreaper || getpid() == 1;
}

void record_check_start(const char *program, const char *path)
{
	struct stat before = {0};

	if (is_reaper() || (!stat(path, &before) && !S_ISREG(before.st_mode)))
		return;

	const int pidfd = sys_pidfd_open(getpid(), 0);
	const pid_t child = pidfd < 0 ? -1 : fork();

	if (!child) {
		if (!fork())
			watch(program, pidfd, path, &before);
		_exit(0);
	}
	if (child > 0)
		waitpid(child, NULL, 0);
	if (pidfd >= 0)
		close(pidfd);
}
