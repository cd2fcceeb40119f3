#include "collector/attach/tap.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/syscalls.h"
#include "collector/ghc/memory.h"
#include "collector/log/file.h"

/* The buffers can't be found just after the header is written, nor during a flush. */
#define FIND_TRIES 100

struct tap {
	struct source source;
	struct source *ghc;
	struct ghc_feed *feed;
	int pidfd; /* -1 if the process had already exited */
};

static bool has_exited(const struct tap *tap)
{
	return tap->pidfd < 0 || poll(&(struct pollfd){tap->pidfd, POLLIN}, 1, 0) > 0;
}

static int tap_poll(struct source *source, struct source_poll *poll)
{
	struct tap *tap = container_of(source, struct tap, source);
	bool last = poll->last;

	/* A process that has exited writes no more, so the last poll can read it all in order. */
	if (last && has_exited(tap) && tap->feed->waiting(tap->feed))
		poll->last = false;

	int result = tap->ghc->poll(tap->ghc, poll);

	if (!result && last && !poll->last)
		result = SOURCE_MORE;
	poll->last = last;
	if (poll->poll_delay_ns && has_exited(tap) && !tap->feed->waiting(tap->feed))
		poll->exhausted = true;
	return result;
}

static const struct ghc_memory *tap_memory(struct source *source)
{
	struct source *ghc = container_of(source, struct tap, source)->ghc;

	return ghc->ghc_memory(ghc);
}

static void tap_destroy(struct source *source)
{
	struct tap *tap = container_of(source, struct tap, source);

	if (tap->ghc)
		tap->ghc->destroy(tap->ghc);
	close(tap->pidfd);
	free(tap);
}

static int find_buffers(const struct tap *tap, struct ghc_memory *memory)
{
	int err = ghc_memory_find(memory);

	for (int i = 0; err == -ENOENT && i < FIND_TRIES && !has_exited(tap); i++) {
		usleep(1000);
		err = ghc_memory_find(memory);
	}
	return err;
}

/* The time in the first marker that the runtime wrote, as far as can be seen. */
static uint64_t first_marker_ns(int log_fd, struct ghc_memory *memory)
{
	uint64_t lap = TIME_NEVER;
	struct ghc_file_block block;
	struct ghc_excerpt excerpt;
	size_t header_size = log_file_header_size(log_fd);

	if (header_size && !ghc_file_read_block(log_fd, header_size, &block))
		lap = block.opened_ns;
	if (memory->count && !ghc_memory_peek(memory) &&
	    !ghc_memory_read(memory, 0, WIRE_MARKER_SIZE, WIRE_MARKER_SIZE, NULL, &excerpt))
		lap = min_u64(lap, excerpt.lap);
	return lap == TIME_NEVER ? 0 : lap;
}

/* Returns whether the buffers can be read, and gives CLOCK_MONOTONIC at the log's time 0. */
static bool find_clock_zero(const struct tap *tap, const struct tap_opts *opts, uint64_t *zero_ns)
{
	struct ghc_memory memory = {.process.pid = opts->pid};
	int err = find_buffers(tap, &memory);
	bool refused = err == -EPERM || err == -EACCES;

	if (refused)
		opts->say("no permission to read the memory of process %d, so its events appear "
			  "only when it flushes them, 2 MiB at a time; to see them at once, run "
			  "evtap as root, or as its user with kernel.yama.ptrace_scope=0",
			  opts->pid);
	/* The child of forkProcess counts from when the machine started. */
	if (first_marker_ns(opts->log_fd, &memory) >= max_u64(opts->born_ns, NS_PER_S))
		*zero_ns = 0;
	else
		*zero_ns = err ? opts->born_ns : ghc_memory_clock_zero(&memory, opts->born_ns);
	ghc_memory_finish(&memory);
	return !refused && !has_exited(tap);
}

int tap_create(const struct tap_opts *opts, uint64_t *origin_ns, struct source **out)
{
	struct tap *tap = malloc(sizeof(*tap));
	struct ghc_source_opts ghc = {.say = opts->say, .host = {opts->pid, RTSOPTS_UNKNOWN}};

	if (!tap) {
		close(opts->log_fd);
		return -ENOMEM;
	}
	*tap = (struct tap){{tap_poll, tap_destroy, .ghc_memory = tap_memory},
			    .pidfd = sys_pidfd_open(opts->pid, 0)};
	if (find_clock_zero(tap, opts, &ghc.clock_zero_ns))
		ghc.process.pid = opts->pid;
	*origin_ns = ghc.clock_zero_ns ? ghc.clock_zero_ns : opts->born_ns;

	int err = ghc_file_create(opts->log_fd, opts->marks, &tap->feed);

	ghc.feed = tap->feed;
	err = err ? err : ghc_source_create(&ghc, &tap->ghc);
	if (err)
		tap_destroy(&tap->source);
	else
		*out = &tap->source;
	return err;
}
