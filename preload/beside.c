#include "preload/beside.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/bell.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/pages.h"
#include "base/proc.h"
#include "preload/guest.h"
#include "preload/host.h"
#include "preload/log.h"
#include "preload/sandbox.h"
#include "preload/spawn.h"
#include "runtime/calls.h"

#define START_WAIT_NS (2 * NS_PER_S)
#define SILENCE_MAX_NS (2 * NS_PER_S)    /* after which the collector counts as stopped or dead */
#define LAST_CHANCE_NS (100 * NS_PER_MS) /* for one that was only frozen together with us */
#define RETRY_US 100

AT_LOAD static struct family_header *_Atomic family;

static struct {
	const char *program;
	uint32_t flags;
} for_children;

static uint64_t hash_variables(void)
{
	uint64_t sum = 0;

	for (char **variable = environ; variable && *variable; variable++) {
		uint64_t hash = 0;

		for (const char *at = *variable; !strncmp(*variable, "EVTAP_", 6) && *at; at++)
			hash = hash_mix(hash ^ (uint8_t)*at);
		sum += hash;
	}
	return sum;
}

static bool is_silent(const struct family_header *header, uint64_t now_ns)
{
	return now_ns >
	       atomic_load_explicit(&header->heartbeat_ns, memory_order_relaxed) + SILENCE_MAX_NS;
}

/* The lock is what keeps the collector there: see live/family/memory.h. */
static int open_memory(pid_t collector)
{
	static const char name[] = FAMILY_MEMORY_PATH;
	const struct proc_path path = proc_path(collector, "fd/%d", FAMILY_MEMORY_FD);
	char target[sizeof(name) - 1];
	struct stat status;

	/* The pid may have gone to another process, or to another user's collector. */
	if (readlink(path.text, target, sizeof(target)) < 0)
		return -errno;
	if (memcmp(target, name, sizeof(target)) != 0)
		return -ESRCH;

	const int fd = open(path.text, O_RDWR | O_CLOEXEC);

	if (fd < 0)
		return -errno;

	const uint64_t deadline_ns = clock_now_ns() + SILENCE_MAX_NS;
	bool is_locked;

	/*
	 * The collector takes the lock for a moment now and then. It keeps the lock if it ends, and
	 * then no longer has the descriptor.
	 */
	while (!(is_locked = !flock(fd, LOCK_SH | LOCK_NB)) && clock_now_ns() < deadline_ns &&
	       readlink(path.text, target, sizeof(target)) > 0)
		usleep(RETRY_US);
	if (is_locked && !fstat(fd, &status) && status.st_uid == geteuid() &&
	    family_memory_fits(status.st_size) && readlink(path.text, target, sizeof(target)) > 0)
		return fd;
	close(fd);
	return -ESRCH;
}

/* A relative OUT or RECORD means another place after a chdir(), but not for the first process. */
static bool can_join(int fd, const struct family_header *ours, bool first)
{
	static struct family_header theirs;

	return pread(fd, &theirs, sizeof(theirs), 0) == sizeof(theirs) &&
	       theirs.layout == ours->layout && theirs.variables_hash == ours->variables_hash &&
	       !is_silent(&theirs, clock_now_ns()) &&
	       /* NOLINTNEXTLINE(*-memory-comparison,cert-exp42-c,cert-flp37-c): padding is zero */
	       (first || !memcmp(&theirs.settings, &ours->settings, sizeof(ours->settings)));
}

static int find_collector(const struct family_header *header, bool first, pid_t *collector)
{
	int fd = *collector ? open_memory(*collector) : -1;

	if (fd >= 0 && can_join(fd, header, first))
		return fd;
	if (fd >= 0)
		close(fd);
	*collector = spawn_collector(header, guest_library_path());
	if (*collector < 0)
		return *collector;
	/* Its folder in /proc is closed to us until it is through its exec. */
	for (uint64_t deadline_ns = clock_now_ns() + LAST_CHANCE_NS;
	     (fd = open_memory(*collector)) == -EACCES && clock_now_ns() < deadline_ns;)
		usleep(RETRY_US);
	return fd;
}

static int map_memory(int fd)
{
	struct stat status;
	struct family_header *header = fstat(fd, &status) ? NULL : pages_share(fd, status.st_size);
	int err = header ? rings_use(family_rings(header, status.st_size)) : -errno;

	close(fd);
	if (!err)
		atomic_store(&family, header);
	return err;
}

static uint32_t inherited_flags(void)
{
	return for_children.flags | (sandbox_is_known() ? MEMBER_SANDBOXED : 0);
}

/* In a new child, each page of code or data that this touches costs a fault. */
static void on_fork(void)
{
	atomic_store(rings.identity, 0); /* It is 0 already, but a read first would fault twice. */
	if (sandbox_allows_clock())
		member_join(MEMBER_FORKED, clock_now_ns(), for_children.program, inherited_flags());
}

static void on_signal(int number UNUSED)
{
	struct member_slot *slot = rings_identity() ? rings_own_slot() : member_join_unannounced();

	if (slot)
		atomic_fetch_add(&slot->signals, 1);
}

static const char *explain(int err)
{
	return err == -ENOTSUP ? "it needs /proc, and must start before unshare(CLONE_NEWPID)"
	       : err == -EFBIG ? "the shared memory is larger than `ulimit -f` allows"
			       : errno_text(-err);
}

int beside_start(void)
{
	static struct family_header header;
	struct family_mark mark = host_read_mark();
	const bool first = !mark.first || mark.first == getpid();

	if (!guest_may_trace())
		return -EPERM;
	log_flush();
	proc_check_namespace();
	for_children.program = guest_program();
	for_children.flags = settings_write_files(guest_settings()) ? MEMBER_WRITES_FILES : 0;
	header.layout = FAMILY_LAYOUT;
	header.variables_hash = hash_variables();
	header.settings = *guest_settings();
	header.lttng = *guest_lttng_module();
	header.heartbeat_ns = clock_now_ns();

	const int fd = find_collector(&header, first, &mark.collector);
	const int err = fd < 0 ? fd : map_memory(fd);
	struct member_slot *slot =
		err ? NULL
		    : member_join(MEMBER_LOADED, guest_start_ns(), guest_program(),
				  inherited_flags() | (first ? MEMBER_FIRST : 0));

	if (!slot) {
		guest_say("%s is not traced, as its collector cannot start: %s", guest_program(),
			  explain(err ? err : -EUSERS));
		return err ? err : -EUSERS;
	}
	mark.first = first ? getpid() : mark.first;
	host_write_mark(mark);
	pthread_atfork(NULL, NULL, on_fork);
	guest_swap_handler(SIG_DFL, on_signal);
	/* So the socket is there when main() starts. */
	kill(mark.collector, FAMILY_WAKE_SIGNAL);
	futex_wait_shared(&slot->stage, MEMBER_UNSEEN, clock_now_ns() + START_WAIT_NS);
	return 0;
}

bool beside_has_started(void)
{
	return atomic_load(&family);
}

bool beside_is_silent(void)
{
	return is_silent(family, clock_now_ns());
}

static bool has_files_to_come(const struct member_slot *slot)
{
	return member_has(slot, MEMBER_FIRST) || atomic_load(&slot->signals) ||
	       (member_has(slot, MEMBER_WRITES_FILES) && member_has(slot, MEMBER_HAS_EMITTED));
}

/*
 * Runs after the host's atexit handlers, and returns once its files are complete. It spins until
 * the collector has looked for a seccomp filter, and sleeps only if there is none.
 */
__attribute__((destructor)) static void wait_for_files(void)
{
	if (!atomic_load(&family) || !rings_identity())
		return;
	calls_end_all();

	struct member_slot *slot = rings_own_slot();
	const uint64_t exit_ns = clock_now_ns();

	atomic_store(&slot->exit_ns, exit_ns);
	if (!has_files_to_come(slot))
		return;

	const int saved = errno;
	const char *trouble = NULL;

	for (uint32_t stage; !trouble && (stage = atomic_load(&slot->stage)) != MEMBER_ENDED;) {
		const uint64_t now_ns = clock_now_ns();

		if (now_ns > exit_ns + LAST_CHANCE_NS && is_silent(family, now_ns))
			trouble = "the collector has ended or is stopped, so the last snapshot is "
				  "missing";
		else if (now_ns > exit_ns + FAMILY_EXIT_WAIT_NS)
			trouble = "gave up waiting for the last snapshot to be written";
		else if (stage == MEMBER_ENDING && !member_has(slot, MEMBER_SANDBOXED))
			futex_wait_shared(&slot->stage, stage, now_ns + LAST_CHANCE_NS);
	}
	if (trouble && !member_has(slot, MEMBER_SANDBOXED))
		guest_say("%s", trouble);
	errno = saved;
}
