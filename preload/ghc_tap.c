#include "preload/ghc_tap.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/bell.h"
#include "base/error.h"
#include "base/pages.h"
#include "collector/ghc/queue.h"
#include "preload/api.h"
#include "preload/beside.h"
#include "preload/guest.h"
#include "preload/host.h"
#include "preload/sandbox.h"

#define COLLECTOR_WAIT_NS (2 * NS_PER_S)

/* Set by the thread that starts the runtime, or that has just forked, before the runtime writes. */
static struct {
	struct ghc_queue_writer writer;
	bool is_read;   /* false in a forked child, which has only its parent's queue */
	bool is_forked; /* from a process that had started its runtime */
	struct bell opened;
} tap;

bool ghc_tap_prepare(const struct ghc_runtime *runtime, bool *has_socket)
{
	*has_socket = false;
	/* A program that is written in C has had no threads for us so far, and gets none now. */
	if ((guest_settings()->beside || !runtime->has_haskell_main) && api_start())
		return false;
	*has_socket = beside_has_started() ? guest_settings()->eventlog.count &&
						     member_has(rings_own_slot(), MEMBER_FIRST)
					   : guest_follow_eventlog(runtime->clock_zero);
	return !*has_socket;
}

/* On the collector's thread. */
static int open_memory(struct ghc_process *process)
{
	const int err = ghc_runtime_open_memory(process);

	bell_ring(&tap.opened);
	return err;
}

static int start_inside(const struct ghc_runtime_facts *facts)
{
	struct ghc_source_opts opts = {
		.process = {.bss_start = facts->bss_start, .bss_end = facts->bss_end},
		.clock_zero_ns = facts->clock_zero_ns,
		.say = guest_say,
		.open = open_memory,
		.host = {getpid(), facts->rtsopts, facts->gc_choices},
	};
	struct source *source;

	if (tap.is_forked && madvise(tap.writer.queue, ghc_queue_size(), MADV_DONTNEED))
		return -errno;

	int err = ghc_queue_read(tap.writer.queue, false, &opts.feed);

	if (err || (err = ghc_source_create(&opts, &source)))
		return err;
	tap.opened = (struct bell){0};
	tap.is_read = !guest_add_source(source);
	/*
	 * A process that changes its user can no longer open its memory. A forked child, which may
	 * be about to exec, waits only if it could do that.
	 */
	if (tap.is_read && (!tap.is_forked || !geteuid()))
		bell_wait(&tap.opened, clock_now_ns() + COLLECTOR_WAIT_NS);
	return 0;
}

/* Puts shared memory in the queue's place, and returns its descriptor or a negative errno. */
static int share_queue(void)
{
	struct rlimit64 file_size;

	/* Past that limit, ftruncate() would raise SIGXFSZ. */
	if (!prlimit64(0, RLIMIT_FSIZE, NULL, &file_size) && file_size.rlim_cur < ghc_queue_size())
		return -EFBIG;

	const int fd = memfd_create(GHC_QUEUE_NAME, MFD_CLOEXEC | MFD_ALLOW_SEALING);

	if (fd < 0)
		return -errno;
	if (!ftruncate(fd, (off_t)ghc_queue_size()) &&
	    !fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) &&
	    mmap(tap.writer.queue, ghc_queue_size(), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
		 fd, 0) != MAP_FAILED)
		return fd;

	const int err = -errno;

	close(fd);
	return err;
}

/* Returns the collector's answer. Yama lets it open our memory only while we allow that. */
static int offer_queue(struct member_slot *slot, int fd)
{
	uint32_t offer = MEMBER_GHC_OFFERED | fd;

	prctl(PR_SET_PTRACER, (unsigned long)host_read_mark().collector, 0, 0, 0);
	atomic_store(&slot->ghc_offer, offer);
	member_set(slot, MEMBER_HAS_EMITTED);
	futex_wait_shared(&slot->ghc_offer, offer, clock_now_ns() + COLLECTOR_WAIT_NS);

	const bool taken_back = atomic_compare_exchange_strong(&slot->ghc_offer, &offer, 0);

	prctl(PR_SET_PTRACER, 0, 0, 0, 0);
	return taken_back ? -ETIMEDOUT : -(int)offer;
}

static int start_beside(const struct ghc_runtime_facts *facts)
{
	if (!rings_identity())
		return -EUSERS;
	if (beside_is_silent())
		return -ETIMEDOUT;

	const int fd = share_queue();

	if (fd < 0)
		return fd;
	*ghc_queue_facts(tap.writer.queue) = *facts;

	const int err = offer_queue(rings_own_slot(), fd);

	close(fd);
	tap.is_read = !err;
	return err;
}

static void note_fork(void)
{
	tap.is_read = false;
	tap.is_forked = true;
}

void ghc_tap_start(const struct ghc_runtime *runtime)
{
	const struct ghc_runtime_facts facts = {
		/* The child of forkProcess counts from when the machine started. */
		runtime->clock_zero ? *runtime->clock_zero
		: tap.is_forked     ? 0
				    : clock_now_ns(),
		runtime->bss_start,
		runtime->bss_end,
		/* Under -rtsopts=some, a setuid program refuses every flag. */
		runtime->rtsopts == RTSOPTS_SOME && getauxval(AT_SECURE) ? RTSOPTS_NONE
									 : runtime->rtsopts,
		runtime->options.gc_choices,
	};

	if (!tap.is_forked)
		pthread_atfork(NULL, NULL, note_fork);
	if (sandbox_is_known())
		return;
	format_destroy(tap.writer.format);
	tap.writer.format = NULL;
	if (!tap.writer.queue)
		tap.writer.queue = pages_reserve(ghc_queue_size());

	const int err = !tap.writer.queue      ? -ENOMEM
			: beside_has_started() ? start_beside(&facts)
					       : start_inside(&facts);

	if (err)
		guest_say("%s's Haskell code is not traced, as the collector cannot reach it: %s",
			  guest_program(), errno_text(-err));
}

void ghc_tap_write(const void *bytes, size_t size)
{
	if (!tap.is_read)
		return;
	ghc_queue_put(&tap.writer, bytes, size);
	guest_wake();
}
