#include "cli/processes.h"

#include <errno.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/proc.h"
#include "cli/command.h"
#include "collector/attach/attach.h"
#include "live/socket/client.h"
#include "live/socket/identity.h"

static int read_user(struct process *process)
{
	struct identity identity;

	if (identity_read(process->pid, &identity))
		return -ESRCH;

	uid_t uid = identity.uids[1]; /* the effective one */
	struct passwd entry, *user = NULL;
	char strings[16384];

	getpwuid_r(uid, &entry, strings, sizeof(strings), &user);
	if (user)
		snprintf(process->user, sizeof(process->user), "%s", user->pw_name);
	else
		snprintf(process->user, sizeof(process->user), "%u", uid);
	return 0;
}

/* A server may write its state over its arguments, as in "nginx: master process /sbin/nginx". */
static const char *program_name(const struct process *process)
{
	const char *file = basename(process->command);
	const bool is_title = strchr(process->command, ' ') &&
			      strncmp(file, process->comm, sizeof(process->comm) - 1) != 0;

	return is_title ? process->comm : file;
}

static void read_command(struct process *process)
{
	char *command = process->command;
	size_t length = proc_read(proc_path(process->pid, "cmdline").text, command,
				  sizeof(process->command));

	if (!*command)
		length = snprintf(command, sizeof(process->command), "%s", process->comm);
	snprintf(process->name, sizeof(process->name), "%.255s", program_name(process));
	while (length && !command[length - 1])
		length--;
	for (size_t i = 0; i < length; i++)
		if (!command[i])
			command[i] = ' ';
}

int process_read(pid_t pid, struct process *out)
{
	*out = (struct process){.pid = pid};
	if (process_read_stat(out) || read_user(out))
		return -ESRCH;
	read_command(out);
	return 0;
}

int process_state(struct process_id id)
{
	struct process now = {.pid = id.pid};

	if (process_read_stat(&now) || !process_is(&now, id))
		return -ESRCH;
	return now.stopped ? -EAGAIN : 0;
}

bool process_is_named(struct process *process, const char *name)
{
	if (!*process->command)
		read_command(process);
	return !strcmp(process->name, name) || !strcmp(process->comm, name);
}

const char *process_state_name(const struct process *process)
{
	return process->stopped ? "stopped" : "running";
}

int process_list_all(struct process_list *out)
{
	struct buffer all = {0};
	DIR *proc = opendir("/proc"); /* which lists by rising pid */

	*out = (struct process_list){0};
	if (!proc)
		return -errno;
	for (struct process process = {0}; (process.pid = identity_next_pid(proc));)
		if (!process_read_stat(&process))
			buffer_append(&all, &process, sizeof(process));
	closedir(proc);
	if (all.failed) {
		buffer_finish(&all);
		return -ENOMEM;
	}
	*out = (struct process_list){BUFFER_ITEMS(&all, struct process),
				     BUFFER_COUNT(&all, struct process)};
	return 0;
}

static int compare_pid(const void *pid, const void *process)
{
	return *(const pid_t *)pid - ((const struct process *)process)->pid;
}

const struct process *process_list_find(const struct process_list *list, pid_t pid)
{
	return list->count
		       ? bsearch(&pid, list->items, list->count, sizeof(*list->items), compare_pid)
		       : NULL;
}

int process_list_traced(struct process_list *out)
{
	pid_t *pids = NULL;
	size_t count = 0, next = 0, kept = 0;

	*out = (struct process_list){0};
	int err = client_list(&pids, &count);
	if (!err)
		err = process_list_all(out);
	for (size_t i = 0; i < out->count; i++) {
		pid_t pid = out->items[i].pid;

		while (next < count && pids[next] < pid)
			next++;
		if ((next < count && pids[next] == pid) || attach_is_possible(pid))
			kept += !process_read(pid, &out->items[kept]);
	}
	out->count = kept;
	free(pids);
	return err;
}

int complain_of_listing(int err)
{
	if (err)
		return complain("cannot list the traced processes: %s", strerror(-err));
	return complain("no process%s is being traced; start one with 'evtap run -- CMD'",
			geteuid() ? " of yours" : "");
}
