/* A process whose stacks are sampled from outside, as a target. */
#include "cli/command.h"
#include "cli/probes/probes.h"
#include "cli/processes.h"
#include "cli/target/local.h"
#include "collector/probes/stack_source.h"

int target_open_sampled(pid_t pid, bool reads_log, struct target **out)
{
	struct process process;
	struct source *source;
	struct error error;
	char name[32];

	if (process_read(pid, &process))
		return complain("there is no process %d", pid);
	if (stack_source_create(pid, reads_log, &source, &error))
		return complain("%s", error.text);
	if (!reads_log) {
		snprintf(name, sizeof(name), "process %d", pid);
		return target_open_local(name,
					 (struct session_opts){.program = process.name,
							       .pid = pid,
							       .origin_ns = clock_now_ns()},
					 source, out);
	}

	const int status = target_open_attached(pid, out);

	if (status)
		source->destroy(source);
	else
		collector_add_source(session_collector(target_local_session(*out)), source);
	return status;
}
