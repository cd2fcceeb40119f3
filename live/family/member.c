#include "live/family/member.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/bell.h"
#include "base/clock.h"
#include "base/proc.h"
#include "collector/resident_source.h"
#include "collector/wire/source.h"
#include "live/family/ghc_offer.h"
#include "live/family/memory.h"
#include "live/family/process.h"

/* Most forks exec or exit at once. One that has emitted nothing gets a session after so long. */
#define SETTLE_NS (20 * NS_PER_MS)
#define CHECK_NS NS_PER_S
#define CHECK_WITHOUT_PIDFD_NS (50 * NS_PER_MS)
#define SIGNALS_AT_ONCE 100000
#define FIRST_REUSED_PID 300 /* a lower one is from the early days of its namespace */

static struct member *find_living(struct family *family, pid_t pid, uint64_t at_ns)
{
	struct member *member;

	cds_list_for_each_entry (member, &family->members, in_family) {
		if (member->pid == pid && (!member->end_ns || member->end_ns > at_ns))
			return member;
	}
	return NULL;
}

/* The search is slow, and most children that we don't find have merely ended. */
static bool may_be_nested(struct family *family, pid_t own_pid)
{
	struct member *member;

	cds_list_for_each_entry (member, &family->members, in_family) {
		if (member->is_nested && !member->gone_ns)
			return true;
	}
	return own_pid < FIRST_REUSED_PID;
}

static void set_stage(struct member *member, enum member_stage stage)
{
	/* Pairs with the host's acquire: at MEMBER_ENDING it finds its flags up to date. */
	atomic_store_explicit(&member->slot->stage, stage, memory_order_release);
	futex_wake_shared(&member->slot->stage);
}

static void take_slot(struct family *family, struct member *member, uint32_t index)
{
	member->slot = &family->hub->reader.view.memory->members.slots[index];
	member->index = index;
	member->signals_seen = 0;
	member->has_answered = false;
	if (member->output)
		ring_output_take(member->output, index);
}

struct member *member_meet(struct family *family, uint32_t index)
{
	const struct member_slot *slot = &family->hub->reader.view.memory->members.slots[index];
	const enum member_origin origin = atomic_load(&slot->origin);
	const uint64_t now_ns = clock_now_ns(),
		       born_ns = min_u64(atomic_load(&slot->born_ns), now_ns);
	const pid_t own_pid = (pid_t)(atomic_load(&slot->tid) % TID_LIMIT);
	/* The parent of a raw clone may have ended since. */
	struct member *member =
		find_living(family, own_pid, origin == MEMBER_CLONED ? born_ns : TIME_NEVER);

	/* Any member can write a slot, and name any process there. */
	if (!family->starter)
		family->starter = own_pid;
	else if (origin == MEMBER_LOADED ? !proc_file_has(AT_FDCWD, proc_path(own_pid, "maps").text,
							  FAMILY_MEMORY_PATH)
					 : origin > MEMBER_CLONED || born_ns < family->since_ns)
		return NULL;
	if (member && origin == MEMBER_LOADED) {
		/* After an exec of the same program, its session goes on. */
		if (!strncmp(member->program, slot->program, sizeof(member->program))) {
			take_slot(family, member, index);
			member->origin = origin;
			if (member->has_had_session)
				set_stage(member, MEMBER_SERVED);
			return member;
		}
		member_note_gone(member);
		member = NULL;
	}
	/* A raw clone() leaves libc with the parent's id, and we can't tell who that child is. */
	if (member && origin == MEMBER_CLONED && member->output)
		ring_output_notice(member->output,
				   "a child that was made by clone() is not traced");
	if (!own_pid || (member && origin == MEMBER_CLONED))
		return NULL;

	const pid_t pid =
		origin == MEMBER_LOADED
			? own_pid
			: process_find_child(own_pid, born_ns, !member,
					     family->can_search &&
						     (member || may_be_nested(family, own_pid)));

	if (!(member = calloc(1, sizeof(*member))))
		return NULL;
	*member = (struct member){
		.origin = origin,
		.first = origin == MEMBER_LOADED && own_pid == family->starter &&
			 member_has(slot, MEMBER_FIRST),
		.pid = pid ? pid : own_pid,
		.is_nested = pid && pid != own_pid,
		.pidfd = pid ? process_open_pidfd(pid) : -1,
		.born_ns = born_ns,
		.check_due_ns = now_ns,
	};
	memcpy(member->program, slot->program, sizeof(member->program) - 1);
	if (!*member->program && !cds_list_empty(&family->members))
		memcpy(member->program,
		       cds_list_first_entry(&family->members, struct member, in_family)->program,
		       sizeof(member->program));
	take_slot(family, member, index);
	cds_list_add_tail(&member->in_family, &family->members);
	if (!pid)
		member_note_death(member);
	return member;
}

static int add_sources(struct family *family, struct member *member)
{
	static const uint64_t *_Atomic no_clock;
	struct collector *collector = session_collector(member->session);
	const struct wire_source_opts eventlog = {
		.input = {.fd = -1, .endpoint = &family->settings.eventlog},
		.length_ns = TIME_NEVER,
		.clock_zero_ns = &no_clock,
		.say = family->say,
	};
	struct source *source;
	int err = ring_output_create(family->hub, member->is_nested ? 0 : member->pid,
				     member->program, &member->output);

	if (err)
		return err;
	ring_output_take(member->output, member->index);
	collector_add_source(collector, &member->output->source);
	if (!member->gone_ns)
		err = resident_source_add(collector, member->pid);
	/* Such a socket serves one client, so the processes that the first one starts leave it
	 * alone. */
	if (!err && member->first && family->settings.eventlog.count &&
	    !(err = wire_source_create(&eventlog, &source)))
		collector_add_source(collector, source);
	return err;
}

static void open_session(struct family *family, struct member *member)
{
	const struct session_opts opts = {
		.settings = &family->settings,
		.program = member->program,
		.pid = member->pid,
		.origin_ns = member->born_ns,
		.stepped = true,
		.check_out = member->first,
		.snapshot_at_end = member->first,
		.lttng = family->settings.lttng ? &family->lttng : NULL,
		.say = family->say,
	};
	int err = session_create(&opts, &member->session);

	member->has_had_session = true;
	err = err ? err : add_sources(family, member);
	err = err ? err : session_start(member->session);
	if (err) {
		family->say("cannot trace process %d: %s", member->pid, strerror(-err));
		session_destroy(member->session);
		member->session = NULL;
		member->output = NULL;
	} else {
		if (member->end_ns)
			collector_stop_clock(session_collector(member->session), member->end_ns);
		session_step(member->session); /* from its first poll on, it takes entries */
	}
	if (!member->end_ns)
		set_stage(member, err ? MEMBER_ENDED : MEMBER_SERVED);
}

static void note_end(struct member *member, uint64_t time_ns)
{
	if (member->end_ns)
		return;
	member->end_ns = max_u64(time_ns, member->born_ns + 1);
	if (member->session)
		collector_stop_clock(session_collector(member->session), member->end_ns);
}

static bool follow_exit(struct member *member)
{
	const uint64_t exit_ns = atomic_load(&member->slot->exit_ns);

	if (exit_ns)
		note_end(member, min_u64(exit_ns, clock_now_ns()));
	return exit_ns;
}

void member_note_gone(struct member *member)
{
	follow_exit(member);
	member->gone_ns = clock_now_ns();
	note_end(member, member->gone_ns);
	if (member->pidfd >= 0)
		close(member->pidfd);
	member->pidfd = -1;
}

/* A worker is stopped by other signals as a matter of course, and leaves no snapshot then. */
static bool is_fatal(int signal)
{
	return signal == SIGSEGV || signal == SIGBUS || signal == SIGABRT || signal == SIGILL ||
	       signal == SIGFPE || signal == SIGTRAP || signal == SIGSYS || signal == SIGKILL ||
	       signal == SIGXCPU || signal == SIGXFSZ;
}

void member_note_death(struct member *member)
{
	const int status = process_exit_status(member->pid, member->pidfd);

	if (!follow_exit(member) && !member->end_ns) {
		member->was_killed = status >= 0 && WIFSIGNALED(status);
		if (status < 0 && member->first)
			snprintf(member->crash, sizeof(member->crash),
				 "ended without calling exit(), for an unknown reason");
		else if (member->was_killed && (member->first || is_fatal(WTERMSIG(status))))
			snprintf(member->crash, sizeof(member->crash),
				 "was killed by signal %d (%s)", WTERMSIG(status),
				 strsignal(WTERMSIG(status)));
		if (member->output)
			member->output->has_died = true;
	}
	member_note_gone(member);
}

/* For what no descriptor tells us. The first process stays ours across an exec, as it may return.
 */
static void check_process(struct member *member, uint64_t now_ns)
{
	struct process process = {member->pid};

	member->check_due_ns = now_ns + (member->pidfd < 0 ? CHECK_WITHOUT_PIDFD_NS : CHECK_NS);
	if (process_read_stat(&process))
		member_note_death(member);
	else if (member->origin == MEMBER_LOADED ? process_has_other_collector(member->pid)
						 : process.has_called_exec)
		member_note_gone(member);
	else if (process_is_sandboxed(member->pid))
		member_set(member->slot, MEMBER_SANDBOXED);
}

void member_watch_exit(struct member *member)
{
	if (member->end_ns || !follow_exit(member))
		return;
	if (process_is_sandboxed(member->pid))
		member_set(member->slot, MEMBER_SANDBOXED);
	set_stage(member, MEMBER_ENDING);
}

void member_watch(struct family *family, struct member *member, uint64_t now_ns)
{
	const bool has_settled = !member->has_had_session && now_ns > member->born_ns + SETTLE_NS;

	member_watch_exit(member);
	if (!member->gone_ns &&
	    (now_ns >= member->check_due_ns || (has_settled && !member->end_ns)))
		check_process(member, now_ns);

	const uint32_t signals = atomic_load(&member->slot->signals); /* all, if it has exited */

	if (!member->has_had_session &&
	    (member->origin == MEMBER_LOADED || member_has(member->slot, MEMBER_HAS_EMITTED) ||
	     signals || (has_settled && !member->end_ns)))
		open_session(family, member);
	if (!member->session)
		return;
	for (uint32_t i = min_u64(signals - member->signals_seen, SIGNALS_AT_ONCE); i; i--)
		session_ask_snapshot(member->session);
	member->signals_seen = signals;
	ghc_offer_answer(family, member);
	if (settings_write_files(session_settings(member->session)))
		member_set(member->slot, MEMBER_WRITES_FILES);
}

/* When pid 1 exits, the kernel kills us. So the files of those that ended before it come first. */
static bool must_end_later(const struct family *family, const struct member *member)
{
	const struct member *other;

	if (member->pid != 1)
		return false;
	cds_list_for_each_entry (other, &family->members, in_family) {
		if (other->end_ns && other->born_ns < member->end_ns && other->pid != 1 &&
		    !atomic_load(&other->closed))
			return true;
	}
	return false;
}

bool member_is_ready_to_end(const struct family *family, const struct member *member)
{
	return member->end_ns && family->hub->reader.floor_ns > member->end_ns &&
	       !member->closing && !atomic_load(&member->closed) && !must_end_later(family, member);
}

static void close_session(void *context)
{
	struct member *member = context;

	session_destroy(member->closing);
	set_stage(member, MEMBER_ENDED);
	atomic_store(&member->closed, true);
}

/* It has left by _exit(), and the service goes on in its child. */
static bool has_become_daemon(const struct member *member)
{
	if (!member->output->has_died || member->was_killed)
		return false;
	/* A child holds the lock from the fork on, before it has run and taken a slot. */
	if (flock(FAMILY_MEMORY_FD, LOCK_EX | LOCK_NB))
		return true;
	flock(FAMILY_MEMORY_FD, LOCK_UN);
	return false;
}

void member_end(struct family *family, struct member *member)
{
	member->closing = member->session;
	if (member->session) {
		if (has_become_daemon(member))
			session_skip_last_snapshot(member->session);
		else if (*member->crash)
			session_stop_crashed(member->session, member->crash);
		session_finish(member->session);
		ring_hub_drop_output(family->hub, member->output);
	}
	member->session = NULL;
	member->output = NULL;
	member->has_had_session = true;
	if (!member->closing || thread_start(&member->closer, "evtap-close", close_session, member))
		close_session(member);
}

bool member_is_done(const struct member *member)
{
	return member->gone_ns && atomic_load(&member->closed);
}

void member_destroy(struct member *member)
{
	thread_join(&member->closer);
	cds_list_del(&member->in_family);
	free(member);
}
