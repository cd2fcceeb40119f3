#include "cli/run/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/run/outside.h"
#include "cli/run/record_check.h"
#include "live/settings.h"

#define LIBRARY "libevtap.so"
#define PRELOAD_SEPARATORS ": "

enum {
	STATUS_CANNOT_RUN = 126,
	STATUS_NOT_FOUND = 127,
};

int launch_find_library(char *folder)
{
	/* Relative to the command's folder: in the build tree, and once installed. */
	static const char *const places[] = {"../preload", LIBDIR_FROM_BINDIR};
	char self[PATH_MAX], path[2 * PATH_MAX];

	if (!realpath("/proc/self/exe", self))
		return complain("cannot find the path of evtap itself: /proc/self/exe: %s",
				strerror(errno));
	*strrchr(self, '/') = '\0';
	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		snprintf(path, sizeof(path), "%s/%s/" LIBRARY, self, places[i]);
		if (access(path, R_OK))
			continue;
		*strrchr(path, '/') = '\0';
		if (realpath(path, folder))
			return STATUS_DONE;
	}
	return complain("cannot find %s; install the library along with the command", path);
}

/* The existing entries stay first, as sanitizers and allocators need. */
static int append_to_list(const char *variable, const char *item)
{
	const char *old = getenv(variable);
	char *list;

	if (asprintf(&list, "%s%s%s", old ? old : "", old && *old ? ":" : "", item) < 0)
		return complain("out of memory");

	int failed = setenv(variable, list, 1);
	free(list);
	return failed ? complain("out of memory") : STATUS_DONE;
}

static bool is_preloaded(void)
{
	const char *list = getenv("LD_PRELOAD");

	for (const char *at = list; at && (at = strstr(at, LIBRARY)); at++)
		if ((at == list || strchr(PRELOAD_SEPARATORS "/", at[-1])) &&
		    strchr(PRELOAD_SEPARATORS, at[strlen(LIBRARY)]))
			return true;
	return false;
}

static int add_preload(void)
{
	char folder[PATH_MAX], path[PATH_MAX + sizeof(LIBRARY)];

	int status = launch_find_library(folder);
	if (status)
		return status;
	if (!strpbrk(folder, PRELOAD_SEPARATORS)) {
		snprintf(path, sizeof(path), "%s/" LIBRARY, folder);
		return append_to_list("LD_PRELOAD", path);
	}
	if (strpbrk(folder, ":;"))
		return complain("the loader cannot preload from %s, as it splits paths at ':' and "
				"';'; install evtap elsewhere",
				folder);

	/* LD_PRELOAD has no way to quote a space. */
	status = append_to_list("LD_LIBRARY_PATH", folder);
	return status ? status : append_to_list("LD_PRELOAD", LIBRARY);
}

/* A script may change its working folder before it starts the traced program. */
static void make_out_absolute(void)
{
	const char *out = getenv("EVTAP_OUT");
	char here[PATH_MAX], path[2 * PATH_MAX];

	if (out && *out && *out != '/' && getcwd(here, sizeof(here))) {
		snprintf(path, sizeof(path), "%s/%s", here, out);
		setenv("EVTAP_OUT", path, 1);
	}
}

bool launch_find_program(const char *program, char *path)
{
	struct stat status;
	const char *folders = strchr(program, '/') ? "" : getenv("PATH");

	for (const char *at = folders ? folders : "/bin:/usr/bin";; at++) {
		int length = (int)strcspn(at, ":");

		snprintf(path, PATH_MAX, "%.*s%s%s", length, at, length ? "/" : "", program);
		if (!stat(path, &status) && S_ISREG(status.st_mode) && !access(path, X_OK))
			return true;
		at += length;
		if (!*at)
			return false;
	}
}

int launch_prepare(void)
{
	make_out_absolute();
	return is_preloaded() ? STATUS_DONE : add_preload();
}

/* The library leaves build tools alone, but not the one that evtap was asked to run. */
static void name_own_process(void)
{
	char pid[16];

	snprintf(pid, sizeof(pid), "%d", getpid());
	setenv(RUN_PID_VARIABLE, pid, 1);
}

/* The library reports a bad setting. */
static void say_nothing(const char *format UNUSED, ...)
{
}

static void prepare_recording(const char *program)
{
	struct settings settings;

	settings_init(&settings, say_nothing);
	if (!*settings.record)
		return;
	/* This path is absolute, so it holds after a script has changed its working folder. */
	setenv("EVTAP_RECORD", settings.record, 1);
	record_check_start(program, settings.record);
}

int launch_exec(char **argv)
{
	char path[PATH_MAX];
	struct stat file;
	const bool is_found = launch_find_program(argv[0], path) && !stat(path, &file);
	int status = -1, fd = is_found ? open(path, O_RDONLY | O_CLOEXEC) : -1;

	name_own_process();
	if (fd < 0)
		return launch_become(argv[0], argv);

	struct inspection inspection = inspect_file(fd);

	close(fd);
	if ((file.st_mode & S_ISUID && file.st_uid != getuid()) ||
	    (file.st_mode & S_ISGID && file.st_gid != getgid()))
		complain("%s is setuid or setgid and cannot be preloaded, so it runs untraced; run "
			 "evtap as its owner",
			 argv[0]);
	else if (inspection.is_static)
		status = outside_run(path, argv, inspection);
	else
		prepare_recording(basename(argv[0]));
	return status < 0 ? launch_become(argv[0], argv) : status;
}

int launch_become(const char *program, char **argv)
{
	execvp(program, argv);

	const int cause = errno;
	const bool is_not_in_path = cause == ENOENT && !strchr(argv[0], '/');

	if (is_not_in_path && !access(argv[0], X_OK))
		complain("cannot run %s: command not found; for the one in this folder, write ./%s",
			 argv[0], argv[0]);
	else
		complain("cannot run %s: %s", argv[0],
			 is_not_in_path ? "command not found" : strerror(cause));
	return cause == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
}
