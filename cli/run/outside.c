#include "cli/run/outside.h"

#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/run/census.h"
#include "cli/run/child.h"
#include "cli/run/launch.h"
#include "cli/run/private_log.h"
#include "cli/target/local.h"
#include "collector/attach/attach.h"
#include "collector/log/file.h"

/* For this long we look for the log every millisecond. After that, less often. */
#define EAGER_NS (2 * NS_PER_S)
#define SELDOM_MS 100

struct outside {
	const char *name;
	struct settings settings;
	struct ghc_options options; /* the runtime options that the user gave */
	struct private_log log;     /* unused if those options turn the log on */
	struct census_setup census;
	struct run_child child;
	uint64_t born_ns;
};

static void note_given_options(struct ghc_options *options, char **argv)
{
	bool for_runtime = false;

	ghc_options_note_text(options, getenv("GHCRTS"));
	while (*++argv && ghc_options_note_argument(options, *argv, &for_runtime))
		continue;
}

static const char *find_obstacle(struct ghc_options *options, const char *path, char **argv,
				 struct inspection inspection)
{
	if (!inspection.is_haskell)
		return "evtap can trace a static program only if GHC built it; link it dynamically";

	bool takes_options = inspection.can_log && inspect_runtime(path, options);
	struct rlimit limit;

	note_given_options(options, argv);

	const char *reason = ghc_options_obstacle(options, inspection.can_log);

	if (reason || options->logs)
		return reason;
	if (!takes_options)
		return "it does not accept +RTS options; link it with -rtsopts=some, or turn on "
		       "its eventlog yourself and give evtap its pid";
	if (*options->path)
		return "it was given +RTS -ol without -l; add -l";
	if (!getrlimit(RLIMIT_FSIZE, &limit) && limit.rlim_cur != RLIM_INFINITY)
		return "its eventlog would reach the file size limit; remove the limit with "
		       "'ulimit -f unlimited'";
	return NULL;
}

/* Unlike GHCRTS, arguments are not inherited, and the runtime hides these from the program. */
static int exec_logging(const struct outside *run, const char *path, char **argv)
{
	char log[PATH_MAX + 3] = "";
	const char *front[] = {"+RTS",
			       run->options.logs ? "" : "-l",
			       log,
			       *run->census.link ? "-hT" : "",
			       run->census.interval,
			       "-RTS"};
	struct buffer all = {0};

	if (run->options.logs && !*run->census.link)
		return launch_become(path, argv);
	if (!run->options.logs)
		snprintf(log, sizeof(log), "-ol%s", run->log.path);
	buffer_append(&all, argv, sizeof(*argv));
	for (size_t i = 0; i < ARRAY_SIZE(front); i++) {
		if (*front[i])
			buffer_append(&all, &front[i], sizeof(*front));
	}
	do
		buffer_append(&all, ++argv, sizeof(*argv));
	while (*argv);
	return all.failed ? complain("out of memory")
			  : launch_become(path, BUFFER_ITEMS(&all, char *));
}

static int open_log(const struct outside *run)
{
	if (run->options.logs)
		return run->child.ended ? -1 : attach_open_log(run->child.pid);
	return log_file_header_size(run->log.fd) ? run->log.fd : -1;
}

/* Returns how many snapshots were asked for. */
static unsigned wait_for_signals(struct outside *run, int timeout_ms)
{
	poll(&(struct pollfd){run->child.signals, POLLIN}, 1, timeout_ms);
	return run_child_take_signals(&run->child, run->settings.signal);
}

static void follow(struct outside *run)
{
	struct tap_opts tap = {run->child.pid, .born_ns = run->born_ns, .marks = run->log.marks};
	struct session_opts opts = {&run->settings, run->name, .check_out = true,
				    .snapshot_at_end = true};
	struct target *target = NULL;
	struct lttng_module lttng;
	char folder[PATH_MAX], ending[64];
	unsigned asked = 0;

	if (run->settings.lttng && !launch_find_library(folder)) {
		lttng_module_init(&lttng, folder);
		opts.lttng = &lttng;
	}
	while ((tap.log_fd = open_log(run)) < 0 && !run->child.ended)
		asked += wait_for_signals(run,
					  clock_now_ns() - run->born_ns < EAGER_NS ? 1 : SELDOM_MS);
	if (tap.log_fd >= 0)
		target_open_tap(tap, opts, &target);
	else if (run->options.logs)
		complain("%s was not traced: evtap could not find the eventlog file that it writes",
			 run->name);
	for (;; asked = wait_for_signals(run, -1)) {
		for (; target && asked; asked--)
			session_ask_snapshot(target_local_session(target));
		if (run->child.ended)
			break;
	}
	if (target && WIFSIGNALED(run->child.wait_status) && !run->child.interrupted) {
		int number = WTERMSIG(run->child.wait_status);

		snprintf(ending, sizeof(ending), "was killed by signal %d (%s)", number,
			 strsignal(number));
		session_stop_crashed(target_local_session(target), ending);
	}
	target_destroy(target);
}

static int refuse(const struct outside *run, const char *reason)
{
	complain("%s is statically linked and runs untraced: %s", run->name, reason);
	return -1;
}

int outside_run(const char *path, char **argv, struct inspection inspection)
{
	struct outside run = {.name = basename(argv[0])};
	const char *reason = find_obstacle(&run.options, path, argv, inspection);
	bool spooled = !run.options.logs;
	char text[128];

	if (reason)
		return refuse(&run, reason);

	int err = spooled ? private_log_init(&run.log) : 0;

	if (err) {
		snprintf(text, sizeof(text),
			 "cannot create a temporary eventlog (%s); set TMPDIR to another folder",
			 strerror(-err));
		return refuse(&run, text);
	}
	settings_init(&run.settings, target_local_say);
	census_prepare(&run.census, path, run.name, &run.options, run.settings.heap_ns);
	run.born_ns = clock_now_ns();
	err = run_child_fork(&run.child, run.settings.signal);
	if (err) {
		census_tidy(&run.census, 0);
		private_log_remove(&run.log);
		return refuse(&run, strerror(-err));
	}
	if (!run.child.pid)
		_exit(exec_logging(&run, path, argv));
	if (spooled && (err = private_log_sweep_for(&run.log, run.child.pid)))
		complain("cannot keep %s small, so it will grow until the program exits: %s",
			 run.log.path, strerror(-err));
	census_tidy(&run.census, run.child.pid);

	/* Close our copies, so that a pipe's other end sees the program close its own. */
	int null = open("/dev/null", O_RDWR | O_CLOEXEC);

	dup2(null, STDIN_FILENO);
	dup2(null, STDOUT_FILENO);
	follow(&run);
	return run_child_mirror_exit(&run.child);
}
