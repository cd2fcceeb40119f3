#include "cli/run/census.h"

#include <errno.h>
#include <glob.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/syscalls.h"
#include "cli/command.h"
#include "cli/run/inspect.h"

/* Like /dev/null it discards writes, but no program starts with it already open. */
#define SINK "/dev/zero"
#define PATIENCE_MS 5000

void census_prepare(struct census_setup *census, const char *path, const char *name,
		    const struct ghc_options *options, uint64_t interval_ns)
{
	if (!interval_ns || options->profiles_heap)
		return;

	const char *reason = ghc_options_census_obstacle(options, inspect_takes_all_options(path));

	if (!reason && options->names_profiles)
		reason = "with +RTS -po it would write a .hp file; leave that option out";
	if (reason) {
		complain("%s's heap is not profiled: %s", name, reason);
		return;
	}
	snprintf(census->link, sizeof(census->link), "%s.hp", name);
	if (symlink(SINK, census->link)) {
		complain("%s's heap is not profiled: a statically linked program needs to create "
			 "%s in the current folder (%s); start it in another folder",
			 name, census->link, strerror(errno));
		*census->link = '\0';
		return;
	}
	ghc_options_census_interval(options, interval_ns, census->interval);
}

static bool has_opened_sink(pid_t pid)
{
	char pattern[32];
	bool opened = false;
	glob_t found;

	snprintf(pattern, sizeof(pattern), "/proc/%d/fd/*", pid);
	if (glob(pattern, GLOB_NOSORT, NULL, &found))
		return false;
	for (size_t i = 0; i < found.gl_pathc && !opened; i++) {
		char target[sizeof(SINK) + 1] = "";

		opened = readlink(found.gl_pathv[i], target, sizeof(SINK)) > 0 &&
			 !strcmp(target, SINK) && strcmp(basename(found.gl_pathv[i]), "0") != 0;
	}
	globfree(&found);
	return opened;
}

void census_tidy(const struct census_setup *census, pid_t pid)
{
	if (!*census->link)
		return;

	struct pollfd end = {pid ? sys_pidfd_open(pid, 0) : -1, POLLIN};

	for (int i = 0; end.fd >= 0 && i < PATIENCE_MS && !has_opened_sink(pid); i++) {
		if (poll(&end, 1, 1) > 0)
			break;
	}
	close(end.fd);
	unlink(census->link);
}
