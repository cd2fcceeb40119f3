#include "collector/resident_source.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/proc.h"

/*
 * It asks for no polls of its own: they are at most a second apart anyway. It samples more often at
 * the start, and once more at the end, so that a short run has enough samples.
 */
#define INTERVAL_NS (950 * NS_PER_MS)
#define FIRST_INTERVAL_NS (20 * NS_PER_MS)

struct resident_source {
	struct source source;
	pid_t pid;
	struct stream *stream;
	uint64_t due_ns;
};

/* 0 if it cannot be read, or the process has ended. */
static uint64_t read_bytes(pid_t pid)
{
	char text[128];

	/* Not /proc/self: once the main thread has exited, that shows no memory. */
	proc_read(pid ? proc_path(pid, "statm").text : "/proc/thread-self/statm", text,
		  sizeof(text));

	const char *second = strchr(text, ' ');

	return second ? strtoull(second, NULL, 10) * getpagesize() : 0;
}

static int resident_poll(struct source *source, struct source_poll *poll)
{
	struct resident_source *resident = container_of(source, struct resident_source, source);

	if (resident->due_ns == TIME_NEVER || (poll->now_ns < resident->due_ns && !poll->last))
		return 0;

	uint64_t interval_ns = min_u64(FIRST_INTERVAL_NS + poll->now_ns / 8, INTERVAL_NS);

	resident->due_ns = poll->last ? TIME_NEVER : poll->now_ns + interval_ns;

	uint64_t bytes = read_bytes(resident->pid);

	if (!bytes)
		return 0;
	if (!resident->stream && merge_add_stream(poll->merge, NULL, CAP_NONE, &resident->stream))
		return -ENOMEM;
	return stream_add(resident->stream, poll->now_ns, PAYLOAD(resident, bytes));
}

static void resident_destroy(struct source *source)
{
	free(container_of(source, struct resident_source, source));
}

int resident_source_add(struct collector *collector, pid_t pid)
{
	struct resident_source *resident = calloc(1, sizeof(*resident));

	if (!resident)
		return -ENOMEM;
	resident->source = (struct source){resident_poll, resident_destroy};
	resident->pid = pid;
	collector_add_source(collector, &resident->source);
	return 0;
}
