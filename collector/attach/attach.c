#include "collector/attach/attach.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/proc.h"
#include "collector/ghc/memory.h"
#include "collector/ghc/options.h"
#include "collector/log/file.h"

/* The runtime opens its log before the program runs, so only inherited descriptors come first. */
#define DESCRIPTORS_MAX 64
#define FIND_TRIES 3

/* How far a file's times lag behind the clock, on the coarsest file system. */
#define FILE_TIME_SLACK_S 2

static int open_if_log(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

	if (fd >= 0 && !log_file_header_size(fd)) {
		close(fd);
		return -1;
	}
	return fd;
}

/* A descriptor's link has the permissions that the file was opened with. */
static bool writes_file(const char *link, struct stat *status)
{
	return !lstat(link, status) && status->st_mode & S_IWUSR && !stat(link, status) &&
	       S_ISREG(status->st_mode) && status->st_size;
}

/* The runtime leaves its log open across exec, so whatever the program starts has it too. */
static bool is_inherited(pid_t pid, int number, const struct stat *file)
{
	struct process process = {.pid = pid};
	struct stat status;

	if (process_read_stat(&process))
		return true;
	return writes_file(proc_path(process.parent, "fd/%d", number).text, &status) &&
	       status.st_dev == file->st_dev && status.st_ino == file->st_ino;
}

static int open_by_descriptor(pid_t pid)
{
	struct stat status;
	int fd = -1;

	for (int number = 0; fd < 0 && number < DESCRIPTORS_MAX; number++) {
		const struct proc_path link = proc_path(pid, "fd/%d", number);

		if (writes_file(link.text, &status) && !is_inherited(pid, number, &status))
			fd = open_if_log(link.text);
	}
	return fd;
}

/* We can read the arguments of another user's process, but not its open files. */
static int open_by_argument(pid_t pid)
{
	struct ghc_options options = {0};
	struct process process = {.pid = pid};
	struct stat status;

	ghc_options_note_command_line(&options, proc_path(pid, "cmdline").text);
	if (*options.path != '/' || stat(options.path, &status) || !S_ISREG(status.st_mode) ||
	    process_read_stat(&process) ||
	    status.st_mtime < time(NULL) - (time_t)(process.age_ns / NS_PER_S) - FILE_TIME_SLACK_S)
		return -1;
	return open_if_log(options.path);
}

int attach_open_log(pid_t pid)
{
	char link[1];

	if (readlink(proc_path(pid, "exe").text, link, sizeof(link)) >= 0)
		return open_by_descriptor(pid);
	return errno == EACCES ? open_by_argument(pid) : -1;
}

/* A program that only copies a log has no runtime buffers. False if we may not look. */
static bool lacks_buffers(pid_t pid)
{
	struct ghc_memory memory = {.process.pid = pid};
	int tries = 0;

	while (ghc_memory_find(&memory) == -ENOENT && ++tries < FIND_TRIES)
		usleep(1000);
	ghc_memory_finish(&memory);
	return tries == FIND_TRIES;
}

bool attach_is_possible(pid_t pid)
{
	int fd = attach_open_log(pid);

	if (fd < 0)
		return false;
	close(fd);
	return !lacks_buffers(pid);
}
