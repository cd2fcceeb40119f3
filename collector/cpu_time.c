#include "collector/cpu_time.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "base/proc.h"

/* A process that is this much older than its trace has used time that is not the trace's. */
#define OLDER_NS (300 * NS_PER_MS)

static const char *read_task_file(int tasks, pid_t id, const char *name, char text[64])
{
	char path[32];

	snprintf(path, sizeof(path), "%d/%s", id, name);
	proc_read_at(tasks, path, text, 64);
	return text;
}

static struct thread_wait last_seen(const struct cpu_time_reader *reader, int tasks, pid_t id)
{
	char text[64];

	for (size_t i = 0; i < reader->thread_count; i++) {
		if (reader->threads[i].id == id)
			return reader->threads[i];
	}
	return (struct thread_wait){
		id, !strncmp(read_task_file(tasks, id, "comm", text), "evtap-", strlen("evtap-"))};
}

/* The kernel keeps this for each thread, as the second number of `schedstat`. */
static uint64_t read_waits(struct cpu_time_reader *reader, pid_t pid)
{
	DIR *tasks = reader->has_too_many ? NULL : opendir(proc_path(pid, "task").text);
	struct thread_wait threads[CPU_TIME_THREADS];
	uint64_t sum_ns = 0;
	size_t count = 0;

	if (!tasks)
		return 0;
	for (const struct dirent *entry; (entry = readdir(tasks));) {
		pid_t id = (pid_t)strtol(entry->d_name, NULL, 10);
		char text[64];

		if (!id)
			continue;
		if ((reader->has_too_many = count == CPU_TIME_THREADS))
			break;

		struct thread_wait thread = last_seen(reader, dirfd(tasks), id);
		const char *second =
			thread.is_ours
				? NULL
				: strchr(read_task_file(dirfd(tasks), id, "schedstat", text), ' ');
		uint64_t waited_ns = second ? strtoull(second, NULL, 10) : 0;

		sum_ns += waited_ns - min_u64(waited_ns, thread.waited_ns);
		thread.waited_ns = waited_ns;
		threads[count++] = thread;
	}
	closedir(tasks);
	memcpy(reader->threads, threads, count * sizeof(*threads));
	reader->thread_count = count;
	return sum_ns;
}

static bool starts_with_trace(pid_t pid, uint64_t now_ns)
{
	struct process process = {pid};

	return !process_read_stat(&process) && process.age_ns <= now_ns + OLDER_NS;
}

bool cpu_time_read(struct cpu_time_reader *reader, pid_t pid, uint64_t now_ns,
		   struct cpu_time_fields *out)
{
	struct timespec used;
	clockid_t clock;

	if (clock_getcpuclockid(pid, &clock) || clock_gettime(clock, &used))
		return false;

	uint64_t cpu_ns = used.tv_sec * NS_PER_S + used.tv_nsec;
	bool is_known =
		reader->has_reading ? cpu_ns >= reader->cpu_ns : starts_with_trace(pid, now_ns);

	*out = (struct cpu_time_fields){
		.length_ns = now_ns - reader->read_ns,
		.cpu_ns = cpu_ns - reader->cpu_ns,
		.waited_ns = read_waits(reader, pid),
	};
	out->has_waits = reader->thread_count && !reader->has_too_many;
	reader->has_reading = true;
	reader->read_ns = now_ns;
	reader->cpu_ns = cpu_ns;
	return is_known;
}
