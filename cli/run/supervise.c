#include "cli/run/supervise.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/run/child.h"
#include "cli/run/launch.h"
#include "cli/run/relay.h"
#include "cli/target/merged.h"
#include "cli/top/watch.h"

#define SEARCH_NS (100 * NS_PER_MS)
#define WAIT_NS (2 * NS_PER_S)

struct child {
	struct background_work background;
	struct relay relay;
	const char *name;
	struct run_child process;
	char pid_text[16];
};

static int start_child(struct child *child, char **argv)
{
	int err = run_child_fork(&child->process, 0);

	if (err)
		return err;
	if (!child->process.pid) {
		relay_enter_child(&child->relay);
		_exit(launch_exec(argv));
	}
	close(child->relay.slave);
	return 0;
}

/* While the view is closed: waits a moment, and forwards signals, input and output. */
static void forward_once(struct child *child)
{
	struct pollfd fds[] = {
		{relay_input_fd(&child->relay), POLLIN},
		{child->relay.master, POLLIN},
		{child->process.signals, POLLIN},
	};

	poll(fds, ARRAY_SIZE(fds), SEARCH_NS / NS_PER_MS);
	if (fds[0].revents && relay_input_fd(&child->relay) >= 0)
		relay_pass_input(&child->relay);
	relay_pass_output(&child->relay);
	run_child_take_signals(&child->process, 0);
}

/*
 * Waits until the child is traced. If it is a script or a build tool, the target follows the oldest
 * traced process under it. NULL if the child ends or is interrupted first.
 */
static struct target *await_target(struct child *child, struct snapshot **first)
{
	const struct group_opts opts = {.children = true, .patient = true};
	uint64_t due_ns = 0, hint_ns = clock_now_ns() + WAIT_NS;
	struct target *target = NULL;

	snprintf(child->pid_text, sizeof(child->pid_text), "%d", child->process.pid);
	if (target_open_merged(&(char *){child->pid_text}, 1, &opts, &target))
		return NULL;
	for (; !child->process.ended && !child->process.interrupted; forward_once(child)) {
		uint64_t now_ns = clock_now_ns();

		if (now_ns < due_ns)
			continue;
		due_ns = now_ns + SEARCH_NS;
		if (!target->kind->snapshot(target, SCOPE_VIEW, WAIT_NS / NS_PER_MS, first))
			return target;
		if (now_ns >= hint_ns) {
			complain("the view will open once %s has something to trace", child->name);
			hint_ns = TIME_NEVER;
		}
	}
	if (child->process.ended && !child->process.interrupted)
		complain("%s has exited before there was anything to show in the live view",
			 child->name);
	target_destroy(target);
	return NULL;
}

static bool tend_child(struct background_work *background, struct screen *screen)
{
	struct child *child = container_of(background, struct child, background);
	bool can_hold = relay_pass_output(&child->relay);

	run_child_take_signals(&child->process, 0);
	background->fds[0] = child->process.signals;
	background->fds[1] = child->relay.master;
	if (child->relay.held_bytes)
		status_line_set(&screen->output, STYLE_FAINT,
				"Output (%s, shown when you quit): %s",
				units_bytes(child->relay.held_bytes).text, child->relay.last_line);
	if (child->process.ended && WIFSIGNALED(child->process.wait_status))
		status_line_set(&screen->trouble, STYLE_BAD, "%s was ended by signal %d (%s).",
				child->name, WTERMSIG(child->process.wait_status),
				strsignal(WTERMSIG(child->process.wait_status)));
	else if (child->process.ended)
		status_line_set(&screen->trouble, STYLE_WARNING, "%s has exited with status %d.",
				child->name, WEXITSTATUS(child->process.wait_status));
	return can_hold && !child->process.interrupted;
}

static void show_view(struct child *child)
{
	const struct watch_opts opts = {WATCH_INTERVAL_NS, getenv("EVTAP_OUT"), &child->background};
	struct snapshot *first;

	struct target *target = await_target(child, &first);
	if (!target)
		return;

	int err = relay_hold(&child->relay);
	if (err) {
		complain("cannot open the live view: cannot save the program's output in a "
			 "temporary file (%s); set TMPDIR to another folder",
			 strerror(-err));
		free(first);
	} else {
		watch(target, first, &opts);
		relay_release(&child->relay);
	}
	if (child->relay.unsent)
		complain("the view has closed, because TMPDIR has no room for more of the "
			 "program's output");
	if (!child->process.ended && !child->process.interrupted)
		complain("%s is still running: press Ctrl-C to interrupt it, or run 'evtap top %d' "
			 "to watch it again",
			 child->name, target->pid ? target->pid : child->process.pid);
	target_destroy(target);
}

int supervise(char **argv)
{
	struct child child = {.background.step = tend_child, .name = basename(argv[0])};

	int status = terminal_find();
	if (status)
		return status;

	int err = relay_init(&child.relay);
	if (!err)
		err = start_child(&child, argv);
	if (err)
		return complain("cannot start %s: %s", argv[0], strerror(-err));

	show_view(&child);
	while (!child.process.ended)
		forward_once(&child);
	relay_finish(&child.relay);
	return run_child_mirror_exit(&child.process);
}
