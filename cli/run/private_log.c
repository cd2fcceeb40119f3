#include "cli/run/private_log.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/descriptors.h"
#include "base/scratch.h"
#include "base/syscalls.h"
#include "collector/ghc/options.h"
#include "collector/log/file.h"

#define SWEEP_MS 50

/* The most unread bytes that are kept for a slow reader. Past this, the older half is dropped. */
#define BACKLOG_MAX (128u << 20)

/* It is ignored by default, so it does no harm if it comes before the sweeper has started. */
#define LEASE_SIGNAL SIGURG

#define PUNCH (FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE)

void private_log_remove(const struct private_log *log)
{
	unlink(log->path);
	rmdir(log->folder);
}

int private_log_init(struct private_log *log)
{
	char template[PATH_MAX], folder[PATH_MAX];

	scratch_template(template);
	if (!mkdtemp(template) || !realpath(template, folder))
		return -errno;
	snprintf(log->folder, sizeof(log->folder), "%.*s", (int)sizeof(log->folder) - 1, folder);
	snprintf(log->path, sizeof(log->path), "%s/log", log->folder);
	log->marks = mmap(NULL, sizeof(*log->marks), PROT_READ | PROT_WRITE,
			  MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	/* A program that has changed its user must still reach the link to /dev/null. */
	int fd = chmod(folder, 0711) ? -1 : creat(log->path, 0600);

	if (fd >= 0 && !fchmod(fd, 0600) && !fallocate(fd, PUNCH, 0, 1) && !close(fd) &&
	    log->marks != MAP_FAILED && (log->fd = open(log->path, O_RDONLY | O_CLOEXEC)) >= 0 &&
	    (log->lease = open(log->path, O_RDONLY | O_CLOEXEC)) >= 0 &&
	    !fcntl(log->lease, F_SETSIG, LEASE_SIGNAL) && !fcntl(log->lease, F_SETLEASE, F_RDLCK))
		return 0;

	int err = -errno;

	close(fd);
	private_log_remove(log);
	return err;
}

static bool has_ended(int pidfd, int timeout_ms)
{
	return pidfd < 0 || poll(&(struct pollfd){pidfd, POLLIN}, 1, timeout_ms) > 0;
}

/*
 * forkProcess opens the path again, and would truncate the file. So while the lease blocks the
 * program's first open(), the path is replaced by a link to /dev/null. Returns the file, open for
 * writing.
 */
static int hide_once_opened(const struct private_log *log, int program)
{
	char other[PATH_MAX];
	sigset_t mask;

	sigemptyset(&mask);
	sigaddset(&mask, LEASE_SIGNAL);

	struct pollfd fds[] = {{signalfd(-1, &mask, 0), POLLIN}, {program, POLLIN}};

	fcntl(log->lease, F_SETOWN, getpid());
	while (fcntl(log->lease, F_GETLEASE) == F_RDLCK && !has_ended(program, 0))
		poll(fds, ARRAY_SIZE(fds), SWEEP_MS);
	snprintf(other, sizeof(other), "%s/null", log->folder);
	if (!symlink("/dev/null", other))
		rename(other, log->path);
	fcntl(log->lease, F_SETLEASE, F_UNLCK);
	snprintf(other, sizeof(other), "/proc/self/fd/%d", log->lease);
	return open(other, O_RDWR);
}

/* Drops whole blocks from `from` on, until the backlog is small. Returns where they end. */
static uint64_t drop_backlog(int fd, struct ghc_file_marks *marks, uint64_t from, uint64_t size)
{
	struct ghc_file_block block;

	if (!from)
		from = log_file_header_size(fd);
	for (; from + BACKLOG_MAX / 2 < size; from = block.end) {
		if (ghc_file_read_block(fd, from, &block)) {
			from = size;
			break;
		}
		atomic_store(&marks->dropped_ns, block.closed_ns);
	}
	atomic_store(&marks->dropped_to, from);
	return from;
}

static void sweep(int fd, struct ghc_file_marks *marks, int program, int reader)
{
	uint64_t swept = 0;
	struct stat status;

	while (!has_ended(program, SWEEP_MS) && !fstat(fd, &status)) {
		uint64_t size = status.st_size, to = max_u64(swept, atomic_load(&marks->read_to));
		/* A reader that has yet to start needs the header. */
		uint64_t from = atomic_load(&marks->read_to) ? 0 : 1 << 20;

		if (has_ended(reader, 0)) {
			from = 0;
			to = size;
		} else if (to + BACKLOG_MAX < size) {
			to = drop_backlog(fd, marks, to, size);
		}
		if (to > max_u64(swept, from))
			fallocate(fd, PUNCH, (off_t)from, (off_t)(to - from));
		swept = to;
	}
}

/* A forked child needs the folder if it forks again. We find one by its arguments. */
static pid_t find_fork(const struct private_log *log)
{
	pid_t pid = 0;
	glob_t found;

	if (glob("/proc/[0-9]*/cmdline", GLOB_NOSORT, NULL, &found))
		return 0;
	for (size_t i = 0; !pid && i < found.gl_pathc; i++) {
		struct ghc_options options = {0};

		ghc_options_note_command_line(&options, found.gl_pathv[i]);
		if (!strcmp(options.path, log->path))
			pid = (pid_t)strtol(found.gl_pathv[i] + strlen("/proc/"), NULL, 10);
	}
	globfree(&found);
	return pid;
}

static void run_sweeper(struct private_log *log, pid_t program_pid, pid_t reader_pid)
{
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	setsid();
	prctl(PR_SET_NAME, "log-sweeper");
	log->lease = dup2(log->lease, 0);
	descriptors_close_from(1);
	/* The lock keeps systemd-tmpfiles away. */
	if (!chdir("/"))
		flock(open(log->folder, O_RDONLY), LOCK_SH);

	int program = sys_pidfd_open(program_pid, 0), fd = hide_once_opened(log, program);

	sweep(fd, log->marks, program, sys_pidfd_open(reader_pid, 0));
	close(fd);
	close(log->lease);
	for (pid_t pid; (pid = find_fork(log)); close(program)) {
		program = sys_pidfd_open(pid, 0);
		has_ended(program, -1);
	}
	private_log_remove(log);
	_exit(0);
}

int private_log_sweep_for(struct private_log *log, pid_t program)
{
	pid_t reader = getpid(), pid = fork();
	int err = pid < 0 ? -errno : 0;

	if (!pid)
		run_sweeper(log, program, reader);
	close(log->lease);
	return err;
}
