#include "live/lttng_module.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/descriptors.h"
#include "base/macros.h"
#include "live/lttng_wire.h"

#define PIPE_BYTES (1 << 20)
#define STACK_BYTES (64 * 1024)
#define VARIABLES_MAX 64

struct launch {
	char path[PATH_MAX + 32];
	char *arguments[5], *variables[VARIABLES_MAX + 1];
	int input, err;
};

void lttng_module_init(struct lttng_module *module, const char *library_folder)
{
	static const char *const wanted[] = {"LTTNG_", "HOME=", "LD_LIBRARY_PATH="};
	char *at = module->environment, *last = at + sizeof(module->environment) - 1;

	*module = (struct lttng_module){0};
	snprintf(module->folder, sizeof(module->folder), "%s", library_folder);
	for (char **variable = environ; variable && *variable; variable++) {
		for (size_t i = 0; i < ARRAY_SIZE(wanted); i++) {
			if (!strncmp(*variable, wanted[i], strlen(wanted[i])) &&
			    strlen(*variable) < (size_t)(last - at))
				at = mempcpy(at, *variable, strlen(*variable) + 1);
		}
	}
}

static int find(const struct lttng_module *module, struct launch *launch)
{
	/* Once installed, and in the build tree. */
	static const char *const places[] = {"evtap", "../lttng"};

	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		snprintf(launch->path, sizeof(launch->path), "%s/%s/" LTTNG_MODULE_NAME,
			 module->folder, places[i]);
		if (!access(launch->path, F_OK))
			return 0;
	}
	return -ENOENT;
}

/*
 * The module keeps nothing of the host's: no descriptor, folder or terminal, and no blocked signal.
 * This runs in a child, whose descriptors and folder are its own.
 */
static int spawn(void *context)
{
	struct launch *launch = context;
	posix_spawnattr_t attributes;
	sigset_t none;

	if (dup2(launch->input, STDIN_FILENO) < 0 || fcntl(STDIN_FILENO, F_SETFD, 0) ||
	    descriptors_close_from(STDOUT_FILENO) || open("/dev/null", O_WRONLY) < 0 ||
	    dup(STDOUT_FILENO) < 0 || chdir("/")) {
		launch->err = -errno;
		return 0;
	}
	sigemptyset(&none);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
	launch->err = -posix_spawn(NULL, launch->path, NULL, &attributes, launch->arguments,
				   launch->variables);
	posix_spawnattr_destroy(&attributes);
	return 0;
}

/* Starts it through a child that raises no SIGCHLD, and that the host's wait() does not see. */
static int spawn_orphan(struct launch *launch)
{
	char *stack = malloc(STACK_BYTES);

	if (!stack)
		return -ENOMEM;

	pid_t child = clone(spawn, stack + STACK_BYTES, CLONE_VM | CLONE_VFORK, launch);
	int err = child < 0 ? -errno : launch->err;

	if (child > 0)
		waitpid(child, NULL, __WCLONE);
	free(stack);
	return err;
}

int lttng_module_start(const struct lttng_module *module, const char *program, uint32_t pid)
{
	char pid_text[16];
	struct launch launch = {
		.arguments = {LTTNG_MODULE_NAME, LTTNG_WIRE_VERSION, pid_text, (char *)program}};
	const char *variable = module->environment;
	int ends[2], err = find(module, &launch);

	if (err)
		return err;
	snprintf(pid_text, sizeof(pid_text), "%u", pid);
	for (size_t i = 0; i < VARIABLES_MAX && *variable; variable += strlen(variable) + 1)
		launch.variables[i++] = (char *)variable;
	if (pipe2(ends, O_CLOEXEC))
		return -errno;
	fcntl(ends[1], F_SETFL, O_NONBLOCK);
	fcntl(ends[1], F_SETPIPE_SZ, PIPE_BYTES);
	launch.input = ends[0];
	err = spawn_orphan(&launch);
	close(ends[0]);
	if (err)
		close(ends[1]);
	return err ? err : ends[1];
}
