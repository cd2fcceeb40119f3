/*
 * Four threads run while there is something to trace. The keeper alone shares the host's
 * descriptors: it speaks for the others, and ends the process if the host's threads have all gone.
 * It starts the collector, which takes a table of its own and starts the session's two.
 */
#include "preload/guest.h"

#include <errno.h>
#include <libgen.h>
#include <link.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/bell.h"
#include "base/clock.h"
#include "base/environment.h"
#include "base/error.h"
#include "base/thread.h"
#include "collector/resident_source.h"
#include "collector/wire/source.h"
#include "live/session.h"
#include "preload/host.h"
#include "preload/log.h"
#include "preload/sandbox.h"
#include "runtime/calls.h"

#define START_WAIT_NS NS_PER_S
#define EXIT_WAIT_NS (3 * NS_PER_S)
#define HOST_CHECK_NS (500 * NS_PER_MS)
#define EXEC_WAIT_NS (2 * NS_PER_MS)

/* Fixed when the library is loaded, and inherited by forked children. */
AT_LOAD static struct {
	char program[NAME_MAX + 1];
	const char *library;
	pid_t pid;
	uint64_t time_ns;
} arrival;

/* Worked out at first need, from how things were then. Most programs are never traced. */
static struct {
	struct settings settings;
	char library[PATH_MAX];
	struct lttng_module lttng;
} loaded;

/* One process's tracing. A forked child zeroes it. */
AT_LOAD static struct stay {
	pthread_mutex_t lock; /* among the host's threads that add a source */
	int err;              /* why there will be no session */
	bool forked, claimed, first;
	const uint64_t *_Atomic clock_zero_ns; /* of the host's runtime, once we have met one */
	pid_t pid;
	uint64_t origin_ns;
	sigset_t host_mask;
	struct thread keeper, collector;

	/* These three are stored with release and loaded with acquire: each publishes its setup. */
	struct session *_Atomic session;
	atomic_bool exiting, collector_done;

	struct bell keeper_bell, started, finished;
} stay = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* What pthread_atfork() takes for this library's name. The start files would define it. */
void *__dso_handle = &__dso_handle;

static void (*_Atomic restart_rings)(void);

static struct session *current_session(void)
{
	return atomic_load_explicit(&stay.session, memory_order_acquire);
}

static bool on_keeper_thread(void)
{
	return pthread_equal(pthread_self(), stay.keeper.id);
}

PRINTF_LIKE(1, 2) static void say_through_keeper(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	log_keep(format, arguments);
	va_end(arguments);
	bell_ring(&stay.keeper_bell);
}

/* As the loader was given it. */
static const char *find_library_name(void)
{
	for (const struct link_map *map = _r_debug.r_map; map; map = map->l_next)
		if (map->l_ld == _DYNAMIC)
			return map->l_name;
	return "";
}

static void note_library(void)
{
	char folder[PATH_MAX] = "";

	if (*arrival.library != '/')
		environment_get_folder(folder);
	if (snprintf(loaded.library, sizeof(loaded.library), "%s%s%s", folder, *folder ? "/" : "",
		     arrival.library) >= (int)sizeof(loaded.library))
		*loaded.library = '\0';
	if (loaded.settings.lttng)
		lttng_module_init(&loaded.lttng,
				  realpath(loaded.library, folder) ? dirname(folder) : "");
}

static void read_settings(void)
{
	settings_init(&loaded.settings, say_through_keeper);
	note_library();
}

static pthread_once_t settings_once = PTHREAD_ONCE_INIT;

/* The host may yet change its folder, environment, arguments or stderr. */
static void note_surroundings(void)
{
	const char *name = program_invocation_short_name;

	arrival.time_ns = clock_now_ns();
	arrival.pid = getpid();
	arrival.library = find_library_name();
	memcpy(arrival.program, name, strnlen(name, sizeof(arrival.program) - 1));
	log_init();
	if (!environment_copy())
		pthread_once(&settings_once, read_settings);
}

__attribute__((constructor)) static void arrive(void)
{
	AT_LOAD static pthread_once_t once = PTHREAD_ONCE_INIT;
	const int saved = errno;

	pthread_once(&once, note_surroundings);
	errno = saved;
}

static void load(void)
{
	const int saved = errno;

	arrive();
	pthread_once(&settings_once, read_settings);
	errno = saved;
}

void guest_say(const char *format, ...)
{
	int saved = errno;
	va_list arguments;

	load();
	va_start(arguments, format);
	if (thread_is_ours() && !on_keeper_thread()) {
		log_keep(format, arguments);
		bell_ring(&stay.keeper_bell);
	} else {
		log_say(format, arguments);
	}
	va_end(arguments);
	errno = saved;
}

void guest_wake(void)
{
	struct session *session = current_session();

	if (session)
		collector_wake(session_collector(session));
}

static void on_signal(int number UNUSED)
{
	struct session *session = current_session();

	if (session)
		session_ask_snapshot(session);
}

void guest_swap_handler(void (*expected)(int), void (*handler)(int))
{
	struct sigaction present,
		wanted = {.sa_handler = handler, .sa_flags = SA_RESTART | SA_ONSTACK};
	int number = loaded.settings.signal;

	if (number && !sigaction(number, NULL, &present) && present.sa_handler == expected)
		sigaction(number, &wanted, NULL);
}

static void say_cannot_start(int err)
{
	guest_say("cannot start tracing: %s", errno_text(-err));
}

static void collect(void *session)
{
	int err = host_leave_descriptors();

	err = err ? err : session_start(session);
	if (err) {
		say_cannot_start(err);
	} else {
		bell_ring(&stay.started);
		session_run(session);
	}
	atomic_store_explicit(&stay.collector_done, true, memory_order_release);
	bell_ring(&stay.keeper_bell);
}

/* libc ends the process when its last thread returns, but it counts ours too. */
static bool should_exit_for_host(void)
{
	unsigned ended = threads_ended();

	/* If one of ours ends meanwhile, a thread of the host may have been counted in its place.
	 */
	return host_has_ended((int)(threads_started() - ended)) && threads_ended() == ended &&
	       !atomic_load_explicit(&stay.exiting, memory_order_acquire);
}

static void keep(void *session)
{
	/* Most forked children exec at once, and need not pay for the rest. */
	if (stay.forked)
		bell_wait(&stay.keeper_bell, clock_now_ns() + EXEC_WAIT_NS);

	if (!host_leave_priority() && !stay.forked)
		guest_say("evtap's threads keep %s's raised priority, because a sandbox forbids "
			  "them to lower it; under systemd, set CPUSchedulingResetOnFork=yes",
			  arrival.program);

	int err = thread_start(&stay.collector, "evtap-collect", collect, session);

	if (err)
		say_cannot_start(err);
	while (!err && !atomic_load_explicit(&stay.collector_done, memory_order_acquire)) {
		log_flush();
		if (!bell_wait(&stay.keeper_bell, clock_now_ns() + HOST_CHECK_NS) &&
		    should_exit_for_host()) {
			pthread_sigmask(SIG_SETMASK, &stay.host_mask, NULL);
			exit(EXIT_SUCCESS);
		}
	}
	thread_join(&stay.collector);
	log_flush();
	bell_ring(&stay.started);
	bell_ring(&stay.finished);
}

/* Runs after the host's atexit handlers. It takes no lock: exit() may be in a signal handler. */
__attribute__((destructor)) static void unload(void)
{
	/* A child of vfork() or clone() has our memory, but none of our threads. */
	if (!current_session() || stay.pid != getpid())
		return;

	int saved = errno;
	uint64_t deadline_ns = clock_now_ns() + EXIT_WAIT_NS;
	bool finished;

	calls_end_all();
	atomic_store_explicit(&stay.exiting, true, memory_order_release);
	session_stop(current_session());
	bell_ring(&stay.keeper_bell);
	if (on_keeper_thread()) {
		while (!(finished = atomic_load_explicit(&stay.collector_done,
							 memory_order_acquire)) &&
		       bell_wait(&stay.keeper_bell, deadline_ns))
			continue;
		log_flush();
	} else {
		finished = bell_wait(&stay.finished, deadline_ns);
	}
	if (!finished)
		guest_say("gave up waiting for the last snapshot to be written");
	errno = saved;
}

static void restart_in_child(void)
{
	int saved = errno;

	if (current_session())
		log_forget();
	threads_forget();
	stay = (struct stay){
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.err = stay.err,
		.forked = current_session() || stay.forked,
		.origin_ns = clock_now_ns(),
	};

	void (*restart)(void) = atomic_load_explicit(&restart_rings, memory_order_acquire);

	if (restart)
		restart();
	if (!current_session())
		guest_swap_handler(on_signal, SIG_DFL);
	errno = saved;
}

static void register_fork_handler(void)
{
	/* An allocator registers its own on first use, and in the child it must run before ours. */
	void *volatile first_use = malloc(1);

	free(first_use);
	pthread_atfork(NULL, NULL, restart_in_child);
}

static void watch_forks(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, register_fork_handler);
}

void guest_on_fork(void (*restart)(void))
{
	/* Pairs with the acquire in restart_in_child(): what `restart` needs is in place. */
	atomic_store_explicit(&restart_rings, restart, memory_order_release);
	watch_forks();
}

static bool is_first(void)
{
	if (!stay.claimed && !stay.forked) {
		struct family_mark mark = host_read_mark();

		stay.first = !mark.first || mark.first == getpid();
		if (!mark.first)
			host_write_mark((struct family_mark){getpid()});
	}
	stay.claimed = true;
	return stay.first;
}

/* Such a socket serves one client, so the processes that this one starts leave it alone. */
static bool follows_eventlog(void)
{
	return loaded.settings.eventlog.count && is_first();
}

static int add_eventlog(struct session *session)
{
	const struct wire_source_opts opts = {
		.input = {.fd = -1, .endpoint = &loaded.settings.eventlog},
		.length_ns = TIME_NEVER,
		.clock_zero_ns = &stay.clock_zero_ns,
		.say = say_through_keeper,
	};
	struct source *source;
	int err = wire_source_create(&opts, &source);

	if (!err)
		collector_add_source(session_collector(session), source);
	return err;
}

/* Its user would choose where a privileged process writes. */
bool guest_may_trace(void)
{
	if (getauxval(AT_SECURE))
		guest_say("%s is not traced, as it gains privileges (setuid, setgid or file "
			  "capabilities); start it as a user who has them already",
			  guest_program());
	return !getauxval(AT_SECURE);
}

uint64_t guest_start_ns(void)
{
	load();
	return getpid() == arrival.pid ? arrival.time_ns : clock_now_ns();
}

/* `source` may be NULL. */
static int start_session(struct source *source)
{
	struct session *session;

	/* The filter that its parent has installed may kill a child that starts threads. */
	if ((stay.forked && sandbox_is_known()) || !guest_may_trace())
		return -EPERM;
	arena_offer();
	stay.pid = getpid();
	if (!stay.origin_ns)
		stay.origin_ns = guest_start_ns();

	bool first = is_first();
	struct session_opts opts = {
		.settings = &loaded.settings,
		.program = arrival.program,
		.pid = stay.pid,
		.origin_ns = stay.origin_ns,
		.check_out = first,
		.snapshot_at_end = first,
		.lttng = loaded.settings.lttng ? &loaded.lttng : NULL,
		.say = say_through_keeper,
	};
	int err = session_create(&opts, &session);

	/* The first poll must find the source there, or it would pass its earliest events by. */
	if (!err && source)
		collector_add_source(session_collector(session), source);
	if (!err)
		err = resident_source_add(session_collector(session), 0);
	if (!err && follows_eventlog())
		err = add_eventlog(session);
	if (!err) {
		pthread_sigmask(SIG_SETMASK, NULL, &stay.host_mask);
		err = thread_start(&stay.keeper, "evtap-keep", keep, session);
	}
	if (err) {
		say_cannot_start(err);
		return err;
	}
	atomic_store_explicit(&stay.session, session, memory_order_release);
	guest_swap_handler(SIG_DFL, on_signal);
	/* The socket is there when main() starts. A forked child, which may exec, does not wait. */
	if (!stay.forked)
		bell_wait(&stay.started, clock_now_ns() + START_WAIT_NS);
	return 0;
}

int guest_add_source(struct source *source)
{
	int saved = errno, err = 0;

	load();
	watch_forks();
	pthread_mutex_lock(&stay.lock);
	if (current_session())
		collector_add_source(session_collector(current_session()), source);
	else
		err = stay.err = stay.err ? stay.err : start_session(source);
	pthread_mutex_unlock(&stay.lock);
	errno = saved;
	return err;
}

const struct settings *guest_settings(void)
{
	load();
	return &loaded.settings;
}

const char *guest_program(void)
{
	arrive();
	return arrival.program;
}

const char *guest_library_path(void)
{
	load();
	return loaded.library;
}

const struct lttng_module *guest_lttng_module(void)
{
	load();
	return &loaded.lttng;
}

bool guest_has_session(void)
{
	return current_session();
}

bool guest_follow_eventlog(const uint64_t *clock_zero_ns)
{
	load();
	pthread_mutex_lock(&stay.lock);

	bool follows = follows_eventlog();

	if (follows) {
		watch_forks();
		atomic_store_explicit(&stay.clock_zero_ns, clock_zero_ns, memory_order_relaxed);
		if (!current_session() && !stay.err)
			stay.err = start_session(NULL);
	}
	pthread_mutex_unlock(&stay.lock);
	return follows;
}
