#include "live/family/family.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/bitmap.h"
#include "base/clock.h"
#include "base/pages.h"
#include "base/proc.h"
#include "live/family/member.h"
#include "live/family/memory.h"
#include "live/family/privileges.h"
#include "live/family/process.h"

#define FIRST_MEMBER_WAIT_NS (3 * NS_PER_S)
#define LAST_FILES_WAIT_NS (30 * NS_PER_S) /* for a disk that may be stuck */
#define STDERR_LOOKS 2
#define SURROUNDINGS_NS (100 * NS_PER_MS)

/*
 * A host can't wake us, and waits for us as it exits. So after a member has come or gone we look
 * soon, and then at this share of the time that has passed.
 */
#define SOON_NS (NS_PER_MS / 2)
#define PATIENCE 8

/* Up to so many sessions each have a flight recorder of the full size. More share that memory. */
#define WHOLE_FLIGHTS 2

struct family_loop {
	struct family family;
	struct family_header *header;
	struct member_table *table;
	uint64_t known[MEMBERS_MAX / 64]; /* the slots that we have seen published */
	struct {
		struct member *member;
		uint64_t
			free_from_ns; /* once it has no member: when the rings are read past this */
	} slots[MEMBERS_MAX];
	sigset_t waiting_mask;
	struct buffer fds;  /* of struct pollfd */
	struct buffer pids; /* of the living members */
	uint64_t changed_ns, surroundings_due_ns, lock_due_ns;
	unsigned looks_without_stderr;
	bool said_privileges, said_full;
};

#define for_each_member(name, loop)                                                                \
	cds_list_for_each_entry (name, &(loop)->family.members, in_family)

/* Also between members: on a busy machine, a round with hundreds of them can take seconds. */
static void show_life(struct family_loop *loop)
{
	atomic_store_explicit(&loop->header->heartbeat_ns, clock_now_ns(), memory_order_relaxed);
}

static void leave_slot(struct family_loop *loop, uint32_t index)
{
	loop->slots[index].member = NULL;
	loop->slots[index].free_from_ns = clock_now_ns();
}

static void meet(struct family_loop *loop, uint32_t index)
{
	struct member *member = member_meet(&loop->family, index);

	loop->known[index / 64] |= bit_of(index);
	loop->changed_ns = clock_now_ns();
	/* A child that we can't name may use its slot for as long as it lives. */
	loop->slots[index].free_from_ns = TIME_NEVER;
	loop->slots[index].member = member;
}

static void free_slot(struct family_loop *loop, uint32_t index)
{
	struct member_slot *slot = &loop->table->slots[index];

	ring_hub_drop_member(loop->family.hub, index);
	memset(slot, 0, sizeof(*slot));
	loop->known[index / 64] &= ~bit_of(index);
	bitmap_give(loop->table->taken, index);
}

static void follow_slots(struct family_loop *loop)
{
	if (!loop->said_full && (loop->said_full = atomic_load(&loop->table->was_full)))
		loop->family.say("some processes are not traced: one collector can trace at most "
				 "%u at a time",
				 MEMBERS_MAX - 1);
	for (uint32_t word = 0; word < ARRAY_SIZE(loop->known); word++) {
		for (uint64_t bits = atomic_load(&loop->table->taken[word]) | loop->known[word];
		     bits; bits &= bits - 1) {
			const uint32_t index = word * 64 + __builtin_ctzll(bits);
			const struct member *member = loop->slots[index].member;

			if (!(loop->known[word] & bit_of(index))) {
				if (index && atomic_load(&loop->table->slots[index].origin))
					meet(loop, index);
			} else if (member && member->index != index) {
				leave_slot(loop, index);
			} else if (!member && loop->slots[index].free_from_ns <
						      loop->family.hub->reader.floor_ns) {
				free_slot(loop, index);
			}
		}
	}
}

static bool needs_stderr(struct member *member)
{
	if (!member->end_ns)
		return process_shares_stderr(member->pid);
	return !atomic_load(&member->closed) &&
	       clock_now_ns() < member->end_ns + FAMILY_EXIT_WAIT_NS;
}

/*
 * Whoever reads a pipe waits for every writer to close it, so we keep it only while a member does.
 * That takes two looks: a dying process closes its descriptors before its pidfd says that it ended.
 */
static void follow_stderr(struct family_loop *loop)
{
	struct member *member;

	for_each_member(member, loop)
	{
		if (needs_stderr(member)) {
			loop->looks_without_stderr = 0;
			return;
		}
	}
	if (++loop->looks_without_stderr == STDERR_LOOKS)
		dup2(STDIN_FILENO, STDERR_FILENO);
}

static void follow_privileges(struct family_loop *loop)
{
	struct member *member;

	loop->pids.size = 0;
	for_each_member(member, loop)
	{
		if (!member->gone_ns)
			buffer_append(&loop->pids, &member->pid, sizeof(member->pid));
	}

	int err = privileges_follow(BUFFER_ITEMS(&loop->pids, pid_t),
				    BUFFER_COUNT(&loop->pids, pid_t));

	if (err && !loop->said_privileges)
		loop->family.say("the collector could not drop the privileges that the program has "
				 "dropped: %s",
				 strerror(-err));
	loop->said_privileges |= err != 0;
}

/* Returns when the sessions next need a step. */
static uint64_t step_members(struct family_loop *loop)
{
	struct member *member, *next;
	uint64_t due_ns = TIME_NEVER;
	size_t sessions = 0, flight_divisor = 1;

	for_each_member(member, loop) sessions += member->session != NULL;
	while (flight_divisor * WHOLE_FLIGHTS < sessions)
		flight_divisor *= 2;
	cds_list_for_each_entry_safe (member, next, &loop->family.members, in_family) {
		member_watch_exit(member);
		if (member_is_ready_to_end(&loop->family, member)) {
			if (member->session)
				follow_privileges(loop); /* before its last files are written */
			member_end(&loop->family, member);
			show_life(loop);
			loop->changed_ns = clock_now_ns();
		} else if (member->session) {
			session_divide_flight(member->session, flight_divisor);
			due_ns = min_u64(due_ns, session_step(member->session));
		}
		if (member->end_ns && !member->closing && !atomic_load(&member->closed))
			due_ns = min_u64(due_ns, clock_now_ns() + SOON_NS);
		if (member_is_done(member)) {
			for (uint32_t index = 0; index < MEMBERS_MAX; index++)
				if (loop->slots[index].member == member)
					leave_slot(loop, index);
			member_destroy(member);
			loop->changed_ns = clock_now_ns();
		}
	}
	return due_ns;
}

/* Sleeps until a client or a member's death wakes us, or until then. */
static void wait_until(struct family_loop *loop, uint64_t due_ns)
{
	struct member *member;

	loop->fds.size = 0;
	for_each_member(member, loop)
	{
		buffer_append(&loop->fds, &(struct pollfd){member->pidfd, POLLIN},
			      sizeof(struct pollfd));
		if (member->session)
			session_list_fds(member->session, &loop->fds);
	}

	const uint64_t now_ns = clock_now_ns();
	const struct timespec timeout = clock_timespec(due_ns - min_u64(due_ns, now_ns));
	struct pollfd *fd = BUFFER_ITEMS(&loop->fds, struct pollfd);

	if (ppoll(fd, BUFFER_COUNT(&loop->fds, struct pollfd), &timeout, &loop->waiting_mask) <=
		    0 ||
	    loop->fds.failed)
		return;
	for_each_member(member, loop)
	{
		if (fd++->revents)
			member_note_death(member);
		if (member->session)
			fd += session_serve(member->session, fd);
	}
}

/* If nobody has the memory, all but the first have left. That one may be back after its exec. */
static void drop_leavers(struct family_loop *loop)
{
	struct member *member;

	if (flock(FAMILY_MEMORY_FD, LOCK_EX | LOCK_NB))
		return;
	for_each_member(member, loop)
	{
		struct process process = {member->pid};

		/* One that is dying gets its due when its pidfd says so. */
		if (!member->first && !member->gone_ns && !process_read_stat(&process) &&
		    !process.is_exiting)
			member_note_gone(member);
	}
	flock(FAMILY_MEMORY_FD, LOCK_UN);
}

static bool is_over(struct family_loop *loop, uint64_t now_ns)
{
	const uint64_t quiet_ns = now_ns - min_u64(now_ns, loop->changed_ns);
	struct member *member;

	if (!loop->family.starter && quiet_ns < FIRST_MEMBER_WAIT_NS)
		return false;
	for_each_member(member, loop)
	{
		if (!member->gone_ns || quiet_ns < LAST_FILES_WAIT_NS)
			return false;
	}
	if (flock(FAMILY_MEMORY_FD, LOCK_EX | LOCK_NB))
		return false;
	/* A process may have come and gone since we last looked. */
	follow_slots(loop);
	if (loop->changed_ns >= now_ns)
		flock(FAMILY_MEMORY_FD, LOCK_UN);
	return loop->changed_ns < now_ns;
}

static void run(struct family_loop *loop)
{
	struct ring_hub *hub = loop->family.hub;
	struct member *member;

	for (uint64_t now_ns; !is_over(loop, now_ns = clock_now_ns());) {
		show_life(loop);
		ring_hub_survey(hub);
		follow_slots(loop);
		for_each_member(member, loop)
		{
			member_watch(&loop->family, member, now_ns);
			show_life(loop);
		}
		if (now_ns >= loop->surroundings_due_ns && loop->family.starter) {
			loop->surroundings_due_ns = now_ns + SURROUNDINGS_NS;
			follow_privileges(loop);
			if (loop->looks_without_stderr < STDERR_LOOKS)
				follow_stderr(loop);
		}

		if (now_ns >= loop->lock_due_ns) {
			if (loop->lock_due_ns)
				drop_leavers(loop);
			loop->lock_due_ns = now_ns + NS_PER_S;
		}

		const uint64_t read_due_ns = now_ns + ring_hub_read(hub, false);
		const uint64_t step_due_ns = step_members(loop);
		const uint64_t patience_ns =
			(now_ns - min_u64(now_ns, loop->changed_ns)) / PATIENCE;

		wait_until(loop, min_u64(min_u64(read_due_ns, step_due_ns),
					 now_ns + SOON_NS + patience_ns));
	}
}

static void wake(int signal UNUSED)
{
}

int family_run(say_function *say)
{
	static struct family_loop loop;
	struct stat status;

	if (fstat(FAMILY_MEMORY_FD, &status) ||
	    !(loop.header = pages_share(FAMILY_MEMORY_FD, status.st_size)))
		return -errno;
	if (!family_memory_fits(status.st_size) || loop.header->layout != FAMILY_LAYOUT)
		return -EPROTO;

	/* The host waits until we have these. They are never read again, as it could change them.
	 */
	loop.family = (struct family){NULL, loop.header->settings, loop.header->lttng, say};
	loop.family.can_search = proc_check_namespace();
	CDS_INIT_LIST_HEAD(&loop.family.members);

	const struct ring_view view = family_rings(loop.header, status.st_size);
	struct ring_hub *hub;
	int err = ring_hub_create(view, &loop.family.settings.functions, &hub);

	if (err)
		return err;
	loop.family.hub = hub;
	hub->reader.names.demangler.may_load_libraries = hub->code.may_load_libraries = true;
	loop.table = &view.memory->members;
	loop.family.since_ns = loop.changed_ns = clock_now_ns();
	privileges_init();
	signal(FAMILY_WAKE_SIGNAL, wake);
	pthread_sigmask(SIG_SETMASK, NULL, &loop.waiting_mask);
	sigdelset(&loop.waiting_mask, FAMILY_WAKE_SIGNAL);
	run(&loop);
	return 0;
}
