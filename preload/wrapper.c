/*
 * The pid that a user or a service manager knows is often a wrapper's. The snapshot signal would
 * kill that and orphan the service, so a wrapper passes it on instead.
 */
#include "preload/wrapper.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/proc.h"
#include "base/syscalls.h"
#include "live/family/memory.h"
#include "preload/guest.h"

#define MAX_DEPTH 8

static const char *const wrappers[] = {
	"sh", "ash", "bash", "dash", "ksh", "zsh", "cabal", "stack", NULL,
};

static const char *const build_tools[] = {
	"cabal",          "stack",  "ghc",   "ghc-pkg", "ghc-iserv",    "ghc-iserv-dyn",
	"ghc-iserv-prof", "runghc", "hpc",   "hsc2hs",  "haddock",      "alex",
	"happy",          "c2hs",   "Setup", "setup",   "Cabal-simple", NULL,
};

/*
 * A version may follow the name, as in ghc-9.4.8 and haddock-ghc-9.6.6; or a hash, as in stack's
 * Cabal-simple_w2MF.
 */
static bool is_among(const char *const *names)
{
	const char *program = program_invocation_short_name;

	for (; *names; names++) {
		if (strncmp(program, *names, strlen(*names)) != 0)
			continue;

		const char *rest = program + strlen(*names);

		if (!strncmp(rest, "-ghc-", strlen("-ghc-")))
			rest += strlen("-ghc");
		if (!*rest || (*rest == '-' && isdigit((unsigned char)rest[1])) ||
		    (*rest == '_' && strchr(*names, '-')))
			return true;
	}
	return false;
}

bool wrapper_was_asked_for(void)
{
	const char *pid = getenv(RUN_PID_VARIABLE);

	return pid && strtol(pid, NULL, 10) == getpid() && !is_among(wrappers);
}

bool wrapper_is_build_tool(void)
{
	return is_among(build_tools);
}

/* From here to pass_on(), everything runs in a signal handler. */

struct process_walk {
	int proc, signal;
	bool passed;
};

typedef bool task_visitor(struct process_walk *walk, int task, int depth);

/* Whether the visitor says yes to any of the process's threads. */
static bool visit_tasks(struct process_walk *walk, int process, task_visitor *visit, int depth)
{
	int tasks = openat(process, "task", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct dirent64 entries[2];
	bool found = false;

	if (tasks < 0)
		return false;
	for (ssize_t size;
	     !found && (size = sys_getdents64(tasks, entries, sizeof(entries))) > 0;) {
		for (ssize_t at = 0; !found && at < size;) {
			const struct dirent64 *entry = (void *)((char *)entries + at);
			int task = *entry->d_name == '.'
					   ? -1
					   : openat(tasks, entry->d_name, O_PATH | O_CLOEXEC);

			at += entry->d_reclen;
			if (task < 0)
				continue;
			found = visit(walk, task, depth);
			close(task);
		}
	}
	close(tasks);
	return found;
}

static bool has_collector_thread(struct process_walk *walk UNUSED, int task, UNUSED int depth)
{
	char name[32];

	proc_read_at(task, "comm", name, sizeof(name));
	return !strcmp(name, "evtap-collect\n");
}

/* One that has another snapshot signal would die of this one. */
static bool takes_signal(struct process_walk *walk, int process)
{
	char text[4096];

	proc_read_at(process, "status", text, sizeof(text));

	const char *caught = strstr(text, "\nSigCgt:\t");

	return caught &&
	       strtoull(caught + strlen("\nSigCgt:\t"), NULL, 16) >> (walk->signal - 1) & 1 &&
	       (visit_tasks(walk, process, has_collector_thread, 0) ||
		proc_file_has(process, "maps", FAMILY_MEMORY_PATH));
}

static bool signal_children(struct process_walk *walk, int task, int depth)
{
	char text[1024];

	proc_read_at(task, "children", text, sizeof(text));
	for (char *name = text, *end; (end = strchr(name, ' ')); name = end + 1) {
		*end = '\0';

		int child = openat(walk->proc, name, O_PATH | O_CLOEXEC);

		if (child < 0)
			continue;
		if (takes_signal(walk, child))
			walk->passed |= !kill((pid_t)strtol(name, NULL, 10), walk->signal);
		else if (depth < MAX_DEPTH)
			visit_tasks(walk, child, signal_children, depth + 1);
		close(child);
	}
	return false;
}

/* With nothing traced under the wrapper, the signal does what it would without us. */
static void pass_on(int number)
{
	int saved = errno;
	struct process_walk walk = {open("/proc", O_PATH | O_CLOEXEC), number};
	int self = openat(walk.proc, "self", O_PATH | O_CLOEXEC);
	char pid[16] = "";

	/* The /proc of another pid namespace would name the wrong processes. */
	if (readlinkat(walk.proc, "self", pid, sizeof(pid) - 1) > 0 &&
	    strtol(pid, NULL, 10) == getpid())
		visit_tasks(&walk, self, signal_children, 1);
	if (self >= 0)
		close(self);
	if (walk.proc >= 0)
		close(walk.proc);
	if (!walk.passed) {
		signal(number, SIG_DFL);
		raise(number);
	}
	errno = saved;
}

__attribute__((constructor)) static void load(void)
{
	const struct sigaction wanted = {.sa_handler = pass_on, .sa_flags = SA_RESTART};
	struct sigaction present;
	int saved = errno;

	if (!is_among(wrappers))
		return;

	int number = guest_settings()->signal;

	if (number && !sigaction(number, NULL, &present) && present.sa_handler == SIG_DFL)
		sigaction(number, &wanted, NULL);
	errno = saved;
}
