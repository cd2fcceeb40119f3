/* Reads how long a process has run on a CPU, and how long it has waited for one. */
#pragma once

#include <sys/types.h>

#include "eventlog/event.h"

/* Each thread costs a file to read, so a process with more has no figure for its waiting. */
#define CPU_TIME_THREADS 128

struct thread_wait {
	pid_t id;
	bool is_ours;
	uint64_t waited_ns;
};

/* Zeroed before the first reading. */
struct cpu_time_reader {
	bool has_reading, has_too_many;
	uint64_t read_ns, cpu_ns;
	struct thread_wait threads[CPU_TIME_THREADS];
	size_t thread_count;
};

/* What the process has used since the last reading. False if that is not known. */
bool cpu_time_read(struct cpu_time_reader *reader, pid_t pid, uint64_t now_ns,
		   struct cpu_time_fields *out);
