#include "base/process.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/proc.h"

/* Fields of /proc/PID/stat, numbered as in proc(5). */
enum {
	STAT_STATE = 3,
	STAT_PARENT = 4,
	STAT_THREADS = 20,
	STAT_START_TIME = 22,
};

int process_read_stat(struct process *process)
{
	char text[1024];
	const char *fields[STAT_START_TIME + 1];

	proc_read(proc_path(process->pid, "stat").text, text, sizeof(text));
	char *comm = strchr(text, '(');
	char *rest = strrchr(text, ')');
	if (!comm || !rest)
		return -ESRCH;
	*rest++ = '\0';
	for (int i = STAT_STATE; i <= STAT_START_TIME; i++) {
		fields[i] = strtok_r(NULL, " ", &rest);
		if (!fields[i])
			return -ESRCH;
	}

	/* This is the main thread's state. Other threads may still run after it has ended. */
	char state = *fields[STAT_STATE];
	if (state == 'Z' && strtol(fields[STAT_THREADS], NULL, 10) <= 1)
		return -ESRCH;

	uint64_t tick_ns = NS_PER_S / sysconf(_SC_CLK_TCK);
	uint64_t now_ns = clock_read_ns(CLOCK_BOOTTIME);

	snprintf(process->comm, sizeof(process->comm), "%s", comm + 1);
	process->stopped = state == 'T' || state == 't';
	process->parent = (pid_t)strtol(fields[STAT_PARENT], NULL, 10);
	process->born_ns = strtoull(fields[STAT_START_TIME], NULL, 10) * tick_ns;
	process->age_ns = now_ns > process->born_ns ? now_ns - process->born_ns : 0;
	return 0;
}
