/*
 * Our stand-ins for the libc functions that a GHC runtime calls as it starts, in this order:
 *   getenv("GHCRTS")      we add -l, and -hT if asked, to the answer, not to the environment
 *   fopen() of its log    we return a stream that writes to the collector and to the user's file
 *   fopen() of its .hp    if the heap profile is ours, we return a stream that goes nowhere
 *   getrlimit(RLIMIT_AS)  by now it is clear whether it logs; under ignoreAll, our first sign
 */
#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/error.h"
#include "preload/ghc_tap.h"
#include "preload/guest.h"
#include "preload/hook.h"
#include "preload/sampling.h"
#include "preload/sandbox.h"
#include "preload/wrapper.h"
#include "runtime/haskell_thread.h"

/* Other programs call fopen() and getrlimit() too: there we look once, and only this far. */
#define GLANCE_BYTES (256u << 10)

/*
 * Only the thread that starts the runtime, or that has just forked, writes these. Other threads
 * may call the hooks meanwhile: they look at `stage`, and at the rest only past STAGE_STARTING.
 */
static struct {
	struct ghc_runtime runtime;
	bool ours; /* we turned the log on, so nobody expects a file */
	bool census;
	char *path;
	pid_t pid; /* that opened the log last */
	bool write_failed;
} tap;

static _Atomic enum stage {
	STAGE_UNSEEN,
	STAGE_STARTING, /* the runtime is about to open its log */
	STAGE_LOGGING,
	STAGE_CLOSED, /* a forked child opens another */
	STAGE_UNTRACED,
} stage;

static __thread bool starts_runtime __attribute__((tls_model("initial-exec")));
static __thread bool opens_our_profile __attribute__((tls_model("initial-exec")));

static enum stage get_stage(void)
{
	return atomic_load_explicit(&stage, memory_order_acquire);
}

/* Pairs with the acquire in get_stage(): whoever sees the stage sees `tap` as it was then. */
static void set_stage(enum stage next)
{
	atomic_store_explicit(&stage, next, memory_order_release);
}

static char *look_up(const char *name)
{
	size_t length = strlen(name);

	for (char **entry = environ; length && entry && *entry; entry++) {
		if (**entry == *name && !strncmp(*entry, name, length) && (*entry)[length] == '=')
			return *entry + length + 1;
	}
	return NULL;
}

typedef char *getenv_function(const char *name);
HOOK(getenv_function, getenv);

/* An allocator may call getenv() as it starts, and before glibc 2.34 dlsym() calls the allocator.
 */
static char *ask_next_getenv(const char *name)
{
	if (!__GLIBC_PREREQ(2, 34) && !atomic_load_explicit(&next_getenv, memory_order_relaxed))
		return look_up(name);
	return NEXT(getenv)(name);
}

static const char *obstacle(const struct ghc_runtime *runtime)
{
	const char *reason = ghc_options_obstacle(&runtime->options, runtime->can_log);

	if (reason || runtime->options.logs)
		return reason;
	if (runtime->rtsopts == RTSOPTS_NONE)
		return "it was linked with -rtsopts=none; link it with -rtsopts=some or "
		       "-with-rtsopts=-l";
	if (runtime->rtsopts == RTSOPTS_IGNORE_ALL)
		return "it was linked with -rtsopts=ignoreAll; link it with -rtsopts=ignore or "
		       "-with-rtsopts=-l";
	if (getuid() != geteuid() || getgid() != getegid())
		return "it runs setuid or setgid; start it as a user who already has those "
		       "privileges";
	return NULL;
}

static void give_up(const struct ghc_runtime *runtime, const char *reason)
{
	guest_say("%s's Haskell code is not traced: %s", program_invocation_short_name, reason);
	set_stage(STAGE_UNTRACED);
	samples_on_runtime(runtime->bss_start, false);
}

/* Whether to add -hT. If it was asked for and cannot be had, says why. */
static bool takes_census(const struct ghc_runtime *runtime, const char *reason)
{
	if (!guest_settings()->heap_ns || runtime->options.profiles_heap)
		return false;
	if (!reason)
		reason = ghc_options_census_obstacle(&runtime->options,
						     runtime->rtsopts == RTSOPTS_ALL ||
							     runtime->rtsopts == RTSOPTS_IGNORE);
	if (reason)
		guest_say("%s's heap is not profiled: %s", program_invocation_short_name, reason);
	return !reason;
}

/* True if a runtime is starting and will log, if need be once it is told to. */
static bool meet_runtime(size_t reach)
{
	struct ghc_runtime runtime;
	bool has_socket;

	if (sandbox_is_known() || !ghc_runtime_find(reach, ask_next_getenv("GHCRTS"), &runtime))
		return false;
	if (wrapper_is_build_tool() && !wrapper_was_asked_for() &&
	    !(runtime.can_log && runtime.options.logs)) {
		set_stage(STAGE_UNTRACED);
		return false;
	}

	const char *reason = obstacle(&runtime);

	/* A runtime that cannot log is no cause to start a collector, unless it is for a socket. */
	if ((!reason || guest_settings()->eventlog.count) &&
	    !ghc_tap_prepare(&runtime, &has_socket)) {
		if (has_socket)
			takes_census(&runtime, "its log goes to a socket; start it with +RTS -hT");
		set_stage(STAGE_UNTRACED);
		return false;
	}
	if (reason) {
		give_up(&runtime, reason);
		return false;
	}
	tap.runtime = runtime;
	tap.census = takes_census(&runtime, NULL);
	starts_runtime = true;
	set_stage(STAGE_STARTING);
	return true;
}

static void glance_once(atomic_flag *done)
{
	if (get_stage() == STAGE_UNSEEN && !atomic_flag_test_and_set(done))
		meet_runtime(GLANCE_BYTES);
}

static char *add_options(char *given)
{
	static char *options;
	char interval[GHC_INTERVAL_BYTES] = "";
	bool logs = tap.runtime.options.logs;

	if (tap.census)
		ghc_options_census_interval(&tap.runtime.options, guest_settings()->heap_ns,
					    interval);
	if ((logs && !tap.census) ||
	    asprintf(&options, "%s %s %s %s", logs ? "" : "-l", tap.census ? "-hT" : "", interval,
		     given ? given : "") < 0)
		return given;
	tap.ours = !logs;
	opens_our_profile = tap.census;
	return options;
}

char *hook_getenv(const char *name)
{
	char *value = ask_next_getenv(name);

	if (likely(strcmp(name, "GHCRTS") != 0) || get_stage() != STAGE_UNSEEN)
		return value;

	int saved = errno;
	char *options = meet_runtime(SIZE_MAX) ? add_options(value) : value;

	errno = saved;
	return options;
}

/* The runtime is told that all went well: after a failure it would stop marking its blocks. */
static ssize_t write_log(void *file, const char *bytes, size_t size)
{
	int saved = errno;

	ghc_tap_write(bytes, size);
	if (file && (fwrite(bytes, 1, size, file) < size || fflush(file)) && !tap.write_failed) {
		tap.write_failed = true;
		guest_say("cannot write the program's own eventlog: %s", errno_text(errno));
	}
	errno = saved;
	return (ssize_t)size;
}

static int close_log(void *file)
{
	set_stage(STAGE_CLOSED);
	haskell_thread_stop();
	return file ? fclose(file) : 0;
}

static bool is_log(const char *path, const char *mode)
{
	static atomic_flag glanced = ATOMIC_FLAG_INIT;

	/* Older runtimes leave out the plus. */
	if (!strcmp(mode, "wb+"))
		glance_once(&glanced);
	else if (strcmp(mode, "wb") != 0)
		return false;
	if (get_stage() != STAGE_CLOSED)
		return get_stage() == STAGE_STARTING && starts_runtime;

	const char *suffix = strrchr(path, '.');

	return (suffix && !strcmp(suffix, ".eventlog")) || (tap.path && !strcmp(path, tap.path));
}

static bool is_our_profile(const char *path)
{
	const char *suffix = opens_our_profile ? strrchr(path, '.') : NULL;

	if (!suffix || strcmp(suffix, ".hp") != 0)
		return false;
	opens_our_profile = false;
	return true;
}

static ssize_t write_nowhere(void *cookie UNUSED, const char *bytes UNUSED, size_t size)
{
	return (ssize_t)size;
}

typedef FILE *open_function(const char *path, const char *mode);

static FILE *open_file(open_function *next, const char *path, const char *mode)
{
	int saved = errno;
	bool logs = is_log(path, mode);

	errno = saved;
	if (unlikely(is_our_profile(path)))
		return fopencookie(NULL, "w", (cookie_io_functions_t){.write = write_nowhere});
	if (likely(!logs))
		return next(path, mode);

	/* A program that starts its log anew by itself does expect a file. */
	bool new_process = tap.pid != getpid(), wanted = !tap.ours || !new_process;
	FILE *file = wanted ? next(path, mode) : NULL;

	if (wanted && !file)
		return NULL;

	FILE *log = fopencookie(file, "w",
				(cookie_io_functions_t){.write = write_log, .close = close_log});

	if (!log)
		return file;
	/* So each write reaches us whole, and straight from the runtime's buffer. */
	setvbuf(log, NULL, _IONBF, 0);
	if (!tap.path)
		tap.path = strdup(path);
	tap.pid = getpid();
	if (new_process)
		ghc_tap_start(&tap.runtime);
	samples_on_runtime(tap.runtime.bss_start, true);
	set_stage(STAGE_LOGGING);
	errno = saved;
	return log;
}

HOOK(open_function, fopen);
HOOK(open_function, fopen64);

FILE *hook_fopen(const char *path, const char *mode)
{
	return open_file(NEXT(fopen), path, mode);
}

FILE *hook_fopen64(const char *path, const char *mode)
{
	return open_file(NEXT(fopen64), path, mode);
}

#ifndef THREAD_SANITIZER /* It calls getrlimit() before instrumented code can run. */
static void watch_limit(int resource)
{
	static atomic_flag glanced = ATOMIC_FLAG_INIT;
	int saved = errno;

	if (resource != RLIMIT_AS)
		return;
	glance_once(&glanced);
	if (get_stage() == STAGE_STARTING && starts_runtime)
		give_up(&tap.runtime, "its runtime opened no eventlog file; if the program "
				      "installs its own eventlog writer, remove that");
	errno = saved;
}

typedef int limit_function(int resource, void *limit);
HOOK(limit_function, getrlimit);
HOOK(limit_function, getrlimit64);

int hook_getrlimit(int resource, void *limit)
{
	watch_limit(resource);
	return NEXT(getrlimit)(resource, limit);
}

int hook_getrlimit64(int resource, void *limit)
{
	watch_limit(resource);
	return NEXT(getrlimit64)(resource, limit);
}
#endif

/* dlsym() is not safe in a signal handler or a forked child, where a first call might come. */
__attribute__((constructor)) static void find_functions(void)
{
	(void)NEXT(getenv);
#ifndef THREAD_SANITIZER
	(void)NEXT(getrlimit);
	(void)NEXT(getrlimit64);
#endif
}
