#include "live/finder.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "live/protocol.h"

/* A listening socket that claims to be ours. */
struct candidate {
	long version, inner_pid;
	struct sockaddr_un address;
	socklen_t address_size;
};

struct process {
	uid_t uids[3];  /* real, effective and saved */
	long inner_pid; /* in its own pid namespace */
};

static int read_process(pid_t pid, struct process *process)
{
	char path[32], *line = NULL;
	size_t size = 0;

	snprintf(path, sizeof(path), "/proc/%d/status", pid);

	FILE *status = fopen(path, "re");

	if (!status)
		return errno == ENOENT ? -ESRCH : -errno;
	*process = (struct process){.inner_pid = pid};

	bool zombie = false, alone = false;

	while (getline(&line, &size, status) > 0) {
		char *at = strchr(line, '\t');

		if (!strncmp(line, "Uid:\t", 5))
			for (size_t i = 0; i < ARRAY_SIZE(process->uids); i++)
				process->uids[i] = strtoul(at, &at, 10);
		else if (!strncmp(line, "NStgid:\t", 8))
			process->inner_pid = strtol(strrchr(line, '\t'), NULL, 10);
		zombie |= !strncmp(line, "State:\tZ", 8);
		alone |= !strcmp(line, "Threads:\t1\n");
	}
	free(line);
	fclose(status);
	return zombie && alone ? -ESRCH : 0;
}

/* The server decides; this spares asking one that is stopped. */
static bool may_watch(const struct process *process)
{
	uid_t us = geteuid();

	return !us || (us == process->uids[0] && us == process->uids[1] && us == process->uids[2]);
}

/* A line of /proc/net/unix: slot, references, protocol, flags, type, state, inode, name. */
static bool parse_candidate(const char *line, struct candidate *candidate)
{
	char flags[9], *name = candidate->address.sun_path + 1, *at;

	*candidate = (struct candidate){.address.sun_family = AF_UNIX};
	if (sscanf(line, "%*s %*s %*s %8s %*s %*s %*s @%100s", flags, name) != 2 ||
	    strcmp(flags, "00010000") != 0 || /* listening */
	    strncmp(name, PROTOCOL_NAME_PREFIX, strlen(PROTOCOL_NAME_PREFIX)) != 0)
		return false;
	candidate->address_size = offsetof(struct sockaddr_un, sun_path) + 1 + strlen(name);
	candidate->version = strtol(name + strlen(PROTOCOL_NAME_PREFIX), &at, 10);
	if (*at != '.')
		return false;
	candidate->inner_pid = strtol(at + 1, NULL, 10);
	return true;
}

static int read_candidates(struct buffer *candidates)
{
	FILE *table = fopen("/proc/thread-self/net/unix", "re");
	struct candidate candidate;
	char line[512];

	if (!table)
		return -errno;
	while (fgets(line, sizeof(line), table))
		if (parse_candidate(line, &candidate))
			buffer_append(candidates, &candidate, sizeof(candidate));
	fclose(table);
	return candidates->failed ? -ENOMEM : 0;
}

/*
 * Anyone can bind any abstract name, so the kernel's word on who listens is what counts. The uid
 * matters too: a socket can outlive the process that made it, whose pid may then be reused.
 */
static bool identify(int fd, pid_t *pid, struct process *process)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);

	if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) ||
	    read_process(peer.pid, process))
		return false;
	*pid = peer.pid;
	return !peer.uid || peer.uid == process->uids[0] || peer.uid == process->uids[1] ||
	       peer.uid == process->uids[2];
}

/* Returns a socket and the pid behind it; -ENOENT if the candidate is not what it claims. */
static int connect_candidate(const struct candidate *candidate, pid_t *pid)
{
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	struct process process = {0};
	int err = 0;

	if (fd < 0)
		return -errno;
	if (connect(fd, (const struct sockaddr *)&candidate->address, candidate->address_size))
		err = errno == EAGAIN ? -ETIMEDOUT : -ENOENT;
	else if (!identify(fd, pid, &process) || process.inner_pid != candidate->inner_pid)
		err = -ENOENT;
	else if (!may_watch(&process))
		err = -EACCES;
	if (err)
		close(fd);
	return err ? err : fd;
}

static int compare_pids(const void *a, const void *b)
{
	return *(const pid_t *)a - *(const pid_t *)b;
}

int finder_list(struct buffer *pids)
{
	struct buffer candidates = {0};
	int err = read_candidates(&candidates);

	for (size_t i = 0; !err && i < BUFFER_COUNT(&candidates, struct candidate); i++) {
		pid_t pid = 0;
		int fd = connect_candidate(&BUFFER_ITEMS(&candidates, struct candidate)[i], &pid);

		if (fd < 0)
			continue;
		close(fd);
		if (!buffer_append(pids, &pid, sizeof(pid)))
			err = -ENOMEM;
	}
	buffer_finish(&candidates);
	if (pids->size)
		qsort(pids->bytes, BUFFER_COUNT(pids, pid_t), sizeof(pid_t), compare_pids);
	return err;
}

int finder_connect(pid_t pid)
{
	struct buffer candidates = {0};
	struct process process = {0};
	int err = read_process(pid, &process);

	if (!err)
		err = read_candidates(&candidates);

	int result = err ? err : -ENOENT;

	for (size_t i = 0; !err && result < 0 && i < BUFFER_COUNT(&candidates, struct candidate);
	     i++) {
		const struct candidate *candidate = &BUFFER_ITEMS(&candidates, struct candidate)[i];
		pid_t found = pid;

		if (candidate->inner_pid != process.inner_pid)
			continue;

		int fd = connect_candidate(candidate, &found);

		if (fd >= 0 && (found != pid || candidate->version != PROTOCOL_VERSION)) {
			close(fd);
			fd = -EPROTO;
		}
		if (found == pid && fd != -ENOENT)
			result = fd;
	}
	buffer_finish(&candidates);
	return result;
}
