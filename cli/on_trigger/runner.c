#include "cli/on_trigger/runner.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/command.h"
#include "cli/on_trigger/copy.h"

#define TIME_LIMIT_SECONDS 60

struct program_run {
	struct found_snapshot snapshot; /* it owns the folder's descriptor */
	struct snapshot_files files;
	struct snapshot_copy copy;
	pid_t pid; /* 0 while it waits */
	uint64_t deadline_ns;
};

struct runner {
	const char *program;
	struct program_run *runs[RUNNER_AT_ONCE + RUNNER_WAITING]; /* the oldest first */
	size_t count;
};

struct runner *runner_create(const char *program)
{
	struct runner *runner = calloc(1, sizeof(*runner));

	if (runner)
		runner->program = program;
	return runner;
}

static void say_skipped(const struct runner *runner, const struct found_snapshot *snapshot,
			const char *cause)
{
	struct snapshot_files files;

	snapshot_name_files(&files, snapshot->series.stem, snapshot->id);
	complain("%s was not run for %s/%s: %s", runner->program, snapshot->path, files.svg, cause);
}

void runner_add(struct runner *runner, const struct found_snapshot *snapshot)
{
	if (runner->count == ARRAY_SIZE(runner->runs)) {
		say_skipped(runner, snapshot, "too many snapshots are waiting for it");
		return;
	}

	struct program_run *run = calloc(1, sizeof(*run));
	const int folder = run ? fcntl(snapshot->series.folder, F_DUPFD_CLOEXEC, 0) : -1;

	if (folder < 0) {
		say_skipped(runner, snapshot, strerror(errno));
		free(run);
		return;
	}
	run->snapshot = *snapshot;
	run->snapshot.series.folder = folder;
	snapshot_name_files(&run->files, snapshot->series.stem, snapshot->id);
	runner->runs[runner->count++] = run;
}

static void destroy_run(struct program_run *run)
{
	snapshot_copy_remove(&run->copy);
	close(run->snapshot.series.folder);
	free(run);
}

/* Our stdin and stdout may be the traced program's. In a group of its own, Ctrl-C spares it. */
static int spawn(const char *program, char *path, pid_t *pid)
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t none;

	sigemptyset(&none);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);
	posix_spawn_file_actions_init(&actions);

	int err =
		posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);

	err = err ? err : posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
	err = err ? err
		  : posix_spawnp(pid, program, &actions, &attributes,
				 (char *[]){(char *)program, path, NULL}, environ);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	return -err;
}

static bool start_run(const struct runner *runner, struct program_run *run)
{
	const struct found_snapshot *snapshot = &run->snapshot;
	char path[PATH_MAX + NAME_MAX + 2];
	int err = 0;

	if (!snapshot_series_examine(&snapshot->series, snapshot->id,
				     &(struct snapshot_status){0})) {
		say_skipped(runner, snapshot,
			    "the snapshot has already been deleted; raise EVTAP_KEEP");
		return false;
	}
	if (!snapshot->in_place)
		err = snapshot_copy_make(&run->copy, &snapshot->series, snapshot->id);
	if (err) {
		char cause[128];

		snprintf(cause, sizeof(cause), "cannot copy it to TMPDIR: %s", strerror(-err));
		say_skipped(runner, snapshot,
			    err == -EBADMSG ? "some of its files were not written by evtap"
					    : cause);
		return false;
	}
	snprintf(path, sizeof(path), "%s/%s", snapshot->in_place ? snapshot->path : run->copy.path,
		 run->files.svg);
	err = spawn(runner->program, path, &run->pid);
	if (err)
		say_skipped(runner, snapshot, strerror(-err));
	run->deadline_ns = clock_now_ns() + TIME_LIMIT_SECONDS * NS_PER_S;
	return !err;
}

static bool is_running(const struct runner *runner, struct program_run *run)
{
	int status = 0;

	if (!waitpid(run->pid, &status, WNOHANG)) {
		if (clock_now_ns() > run->deadline_ns) {
			complain("%s has run for %d s on %s, so evtap is killing it",
				 runner->program, TIME_LIMIT_SECONDS, run->files.svg);
			kill(-run->pid, SIGKILL);
			run->deadline_ns = TIME_NEVER;
		}
		return true;
	}
	if (WIFEXITED(status) && WEXITSTATUS(status))
		complain("%s failed with status %d for %s/%s", runner->program, WEXITSTATUS(status),
			 run->snapshot.path, run->files.svg);
	else if (WIFSIGNALED(status) && run->deadline_ns != TIME_NEVER)
		complain("%s was ended by signal %d for %s/%s", runner->program, WTERMSIG(status),
			 run->snapshot.path, run->files.svg);
	return false;
}

bool runner_step(struct runner *runner)
{
	size_t kept = 0;

	for (size_t i = 0; i < runner->count; i++) {
		struct program_run *run = runner->runs[i];

		if (run->pid ? is_running(runner, run)
			     : kept >= RUNNER_AT_ONCE || start_run(runner, run))
			runner->runs[kept++] = run;
		else
			destroy_run(run);
	}
	runner->count = kept;
	return kept;
}

void runner_destroy(struct runner *runner)
{
	for (size_t i = 0; runner && i < runner->count; i++) {
		struct program_run *run = runner->runs[i];

		if (!run->pid) {
			say_skipped(runner, &run->snapshot, "evtap is exiting");
		} else if (is_running(runner, run)) {
			complain("%s has not finished with %s, and is killed because evtap is "
				 "exiting",
				 runner->program, run->files.svg);
			kill(-run->pid, SIGKILL);
		}
		destroy_run(run);
	}
	free(runner);
}
