#include "cli/on_trigger/parent.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/command.h"
#include "cli/on_trigger/watcher.h"
#include "cli/run/child.h"
#include "live/settings.h"

/* After a crash, the collector beside the program still has snapshots to write. */
#define CRASH_WAIT_MS 1500

/* The traced program reports a bad setting itself. */
static void say_nothing(UNUSED const char *format, ...)
{
}

int on_trigger_fork(const char *program)
{
	const uint64_t since_unix_ns = clock_read_ns(CLOCK_REALTIME);
	struct trigger_watcher *watcher = NULL;
	struct settings settings;
	struct run_child child;
	char pid[16];

	if (trigger_watcher_check_program(program))
		return STATUS_FAILED;

	const int err = run_child_fork(&child, 0);

	if (err)
		return complain("cannot fork: %s", strerror(-err));
	if (!child.pid)
		return -1;
	settings_init(&settings, say_nothing);
	snprintf(pid, sizeof(pid), "%d", getpid());
	/* If this fails, the traced program runs all the same. */
	trigger_watcher_create(&(struct trigger_watcher_opts){program, &(char *){pid}, 1, true,
							      settings.out, since_unix_ns},
			       &watcher);
	while (!child.ended) {
		poll(&(struct pollfd){child.signals, POLLIN}, 1, -1);
		run_child_take_signals(&child, 0);
	}
	if (WIFSIGNALED(child.wait_status))
		poll(NULL, 0, CRASH_WAIT_MS);
	trigger_watcher_destroy(watcher);
	return run_child_mirror_exit(&child);
}
