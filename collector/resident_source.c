#include "collector/resident_source.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/proc.h"
#include "collector/cpu_time.h"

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
	uint64_t memory_due_ns, cpu_due_ns;
	struct cpu_time_reader cpu;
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

/* The time between two readings is a share of the time so far: one part in `parts`. */
static bool is_due(uint64_t *due_ns, const struct source_poll *poll, unsigned parts)
{
	if (*due_ns == TIME_NEVER || (poll->now_ns < *due_ns && !poll->last))
		return false;

	uint64_t interval_ns = min_u64(FIRST_INTERVAL_NS + poll->now_ns / parts, INTERVAL_NS);

	*due_ns = poll->last ? TIME_NEVER : poll->now_ns + interval_ns;
	return true;
}

static int add(struct resident_source *resident, struct source_poll *poll, struct payload payload)
{
	if (!resident->stream && merge_add_stream(poll->merge, NULL, CAP_NONE, &resident->stream))
		return -ENOMEM;
	return stream_add(resident->stream, poll->now_ns, payload);
}

static int resident_poll(struct source *source, struct source_poll *poll)
{
	struct resident_source *resident = container_of(source, struct resident_source, source);
	uint64_t bytes = is_due(&resident->memory_due_ns, poll, 8) ? read_bytes(resident->pid) : 0;
	int err = bytes ? add(resident, poll, PAYLOAD(resident, bytes)) : 0;
	struct cpu_time_fields used;

	if (!err && is_due(&resident->cpu_due_ns, poll, 32) &&
	    cpu_time_read(&resident->cpu, resident->pid ? resident->pid : getpid(), poll->now_ns,
			  &used))
		err = add(resident, poll, payload_of_cpu_time(used));
	return err;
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
