#include "preload/ghc_tap.h"

#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/bell.h"
#include "base/error.h"
#include "base/pages.h"
#include "collector/ghc/queue.h"
#include "preload/guest.h"

#define OPEN_WAIT_NS NS_PER_S

/* Set by the thread that starts the runtime, or that has just forked, before the runtime writes. */
static struct {
	struct ghc_queue_writer writer;
	bool is_read;   /* false in a forked child, which has only its parent's queue */
	bool is_forked; /* from a process that had started its runtime */
	struct bell opened;
} tap;

static void note_fork(void)
{
	tap.is_read = false;
	tap.is_forked = true;
}

/* On the collector's thread. */
static int open_memory(struct ghc_process *process)
{
	const int err = ghc_runtime_open_memory(process);

	bell_ring(&tap.opened);
	return err;
}

static void start_inside(const struct ghc_runtime *runtime, uint64_t clock_zero_ns)
{
	struct ghc_source_opts opts = {
		.process = {.bss_start = runtime->bss_start, .bss_end = runtime->bss_end},
		.clock_zero_ns = clock_zero_ns,
		.say = guest_say,
		.open = open_memory,
	};
	struct source *source;

	tap.writer.queue = pages_reserve(ghc_queue_size());

	int err = tap.writer.queue ? ghc_queue_read(tap.writer.queue, false, &opts.feed) : -errno;

	err = err ? err : ghc_source_create(&opts, &source);
	if (err) {
		guest_say("cannot start tracing: %s", errno_text(-err));
		return;
	}
	arena_offer();
	tap.opened = (struct bell){0};
	tap.is_read = !guest_add_source(source);
	/*
	 * A process that changes its user can no longer open its memory. A forked child, which may
	 * be about to exec, waits only if it could do that.
	 */
	if (tap.is_read && (!tap.is_forked || !geteuid()))
		bell_wait(&tap.opened, clock_now_ns() + OPEN_WAIT_NS);
}

void ghc_tap_start(const struct ghc_runtime *runtime)
{
	/* The child of forkProcess counts from when the machine started. */
	const uint64_t clock_zero_ns = runtime->clock_zero ? *runtime->clock_zero
				       : tap.is_forked     ? 0
							   : clock_now_ns();

	if (!tap.is_forked)
		pthread_atfork(NULL, NULL, note_fork);
	if (tap.writer.queue)
		munmap(tap.writer.queue, ghc_queue_size());
	format_destroy(tap.writer.format);
	tap.writer = (struct ghc_queue_writer){0};
	start_inside(runtime, clock_zero_ns);
}

void ghc_tap_write(const void *bytes, size_t size)
{
	if (!tap.is_read)
		return;
	ghc_queue_put(&tap.writer, bytes, size);
	guest_wake();
}
