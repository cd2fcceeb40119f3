/* A process that has the library in it, as a target. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "cli/command.h"
#include "cli/prefix_options.h"
#include "cli/processes.h"
#include "cli/target/local.h"
#include "cli/target/target.h"
#include "collector/attach/attach.h"
#include "live/family/memory.h"
#include "live/socket/client.h"

struct process_target {
	struct target target;

	uint64_t born_ns;
	char name[32];
};

static struct process_target *process_of(struct target *target)
{
	return container_of(target, struct process_target, target);
}

/* Returns -EAGAIN if it is stopped, as a request would only time out. */
static int check_state(const struct process_target *process)
{
	return process_state((struct process_id){process->target.pid, process->born_ns});
}

/* A process in a container reports its pid in its own namespace. Replace that with ours. */
static int use_our_pid(const struct target *target, int err, struct snapshot **out)
{
	if (!err)
		(*out)->pid = target->pid;
	return err;
}

/* A process may outlive its connection, by an exec or by closing every descriptor. */
static int process_snapshot(struct target *target, enum snapshot_scope scope, int timeout_ms,
			    struct snapshot **out)
{
	struct process_target *process = process_of(target);

	int err = check_state(process);
	if (err == -EAGAIN)
		return err;
	if (!process->target.client && (err || client_create(target->pid, &process->target.client)))
		return err ? err : -ENOTCONN;

	/* Even one that has exited may have left its last figures. */
	err = client_snapshot(process->target.client, scope, timeout_ms, out);
	if (err != -ESRCH)
		return use_our_pid(target, err, out);
	client_destroy(process->target.client);
	process->target.client = NULL;
	return check_state(process) == -ESRCH ? -ESRCH : -ENOTCONN;
}

static int process_period(struct target *target, uint64_t length_ns, struct snapshot **out)
{
	struct process_target *process = process_of(target);
	int err = check_state(process);

	if (err || !process->target.client)
		return err ? err : -ENOTCONN;
	return use_our_pid(target,
			   client_period(target->client, length_ns, target->samples_in_period, out),
			   out);
}

int target_explain_pid(pid_t pid, int err)
{
	struct process process;

	if (err == TARGET_COMPLAINED)
		return STATUS_FAILED;
	if (process_read(pid, &process))
		return complain("there is no process %d, or it has exited; 'evtap list' shows the "
				"traced processes",
				pid);
	switch (err) {
	case -ENOENT:
		if (proc_file_has(AT_FDCWD, proc_path(pid, "maps").text, FAMILY_MEMORY_PATH))
			return complain("process %d (%s) has lost its collector, or has only just "
					"started; try again, and restart it if that does not help",
					pid, process.name);
		if (proc_file_has(AT_FDCWD, proc_path(pid, "maps").text, "/libevtap.so"))
			return complain("process %d (%s) has libevtap.so, but has had nothing to "
					"trace yet. If it serves no requests and marks no spans, "
					"try 'evtap profile', or time its functions with --uprobe "
					"or --usdt: 'evtap list --probes %d' shows them",
					pid, process.name, pid);
		return complain("process %d (%s) is not traced; restart it with 'evtap run' or "
				"LD_PRELOAD=libevtap.so. Without a restart, 'evtap profile' as "
				"root can show which functions it runs",
				pid, process.name);
	case -EACCES:
		return complain("process %d (%s) belongs to %s; run evtap as that user, or as root",
				pid, process.name, process.user);
	case -EPERM:
		return complain("process %d (%s) is in a network namespace that only root may "
				"enter; run evtap as root, or in that namespace",
				pid, process.name);
	case -EBUSY:
		return complain("process %d (%s) has too many evtap commands connected; close one "
				"and try again",
				pid, process.name);
	case -EPROTO:
		return complain("process %d (%s) has another version of libevtap.so; use the evtap "
				"that came with it, or restart it",
				pid, process.name);
	case -ESRCH:
	case -ENOTCONN:
		return complain("process %d exited or called exec before it answered", pid);
	case -EAGAIN:
	case -ETIMEDOUT:
		if (process.stopped)
			return complain("process %d (%s) is stopped; resume it with 'kill -CONT "
					"%d', or from its debugger",
					pid, process.name, pid);
		return complain("process %d (%s) does not answer; it may be frozen or starved of "
				"CPU, so try again",
				pid, process.name);
	default:
		return complain("cannot talk to process %d (%s): %s", pid, process.name,
				strerror(-err));
	}
}

static int process_explain(const struct target *target, int err)
{
	return target_explain_pid(target->pid, err);
}

static void process_destroy(struct target *target)
{
	client_destroy(target->client);
	free(process_of(target));
}

static const struct target_kind process_kind = {
	.live = true,
	.snapshot = process_snapshot,
	.period = process_period,
	.explain = process_explain,
	.destroy = process_destroy,
};

int target_try_pid(pid_t pid, struct target **out)
{
	struct process state;

	if (process_read(pid, &state))
		return -ESRCH;

	struct process_target *process = calloc(1, sizeof(*process));
	if (!process)
		return -ENOMEM;

	int err = client_create(pid, &process->target.client);
	if (err) {
		free(process);
		return err;
	}
	prefix_options_warn_of_process(pid);
	process->born_ns = state.born_ns;
	snprintf(process->name, sizeof(process->name), "process %d", pid);
	process->target = (struct target){.kind = &process_kind,
					  .name = process->name,
					  .pid = pid,
					  .client = process->target.client};
	*out = &process->target;
	return 0;
}

/* The target's first snapshot waits until the log has been read from its start. */
int target_open_attached(pid_t pid, struct target **out)
{
	uint64_t now_ns = clock_now_ns();
	struct process process;

	if (process_read(pid, &process))
		return complain("there is no process %d", pid);

	struct tap_opts tap = {pid, attach_open_log(pid), now_ns - min_u64(now_ns, process.age_ns)};

	if (tap.log_fd < 0)
		return complain("cannot find an eventlog that process %d is writing", pid);
	return target_open_tap(tap, (struct session_opts){.program = process.name}, out);
}

int target_reach_pid(pid_t pid, struct target **out)
{
	int err = target_try_pid(pid, out);

	if (err != -ENOENT || !attach_is_possible(pid))
		return err;
	return target_open_attached(pid, out) ? TARGET_COMPLAINED : 0;
}
