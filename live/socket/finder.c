#include "live/socket/finder.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/proc.h"
#include "live/socket/identity.h"
#include "live/socket/namespaces.h"
#include "live/socket/protocol.h"

#define OUR_SOCKETS "/proc/thread-self/net/unix"

/* A listening socket that claims to be ours. */
struct found_socket {
	long version, inner_pid;
	pid_t network; /* a process in its network namespace; 0 if that is ours */
	struct sockaddr_un address;
	socklen_t address_size;
};

/* The server makes the real check. This one avoids waiting for a stopped server. */
static bool may_watch(const struct identity *process)
{
	uid_t us = geteuid();

	/* Only root and its owner can look at a user namespace from outside. */
	return !us ||
	       (us == process->uids[0] && us == process->uids[1] && us == process->uids[2]) ||
	       namespace_is_foreign(process->pids[0], "user");
}

/* A line of /proc/net/unix: slot, references, protocol, flags, type, state, inode, name. */
static bool parse_candidate(const char *line, struct found_socket *candidate)
{
	char flags[9], *name = candidate->address.sun_path + 1, *at;

	*candidate = (struct found_socket){.address.sun_family = AF_UNIX};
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

static int read_table(const char *path, pid_t network, struct buffer *candidates)
{
	FILE *table = fopen(path, "re");
	struct found_socket candidate;
	char line[512];

	if (!table)
		return -errno;
	while (fgets(line, sizeof(line), table)) {
		if (!parse_candidate(line, &candidate))
			continue;
		candidate.network = network;
		buffer_append(candidates, &candidate, sizeof(candidate));
	}
	fclose(table);
	return candidates->failed ? -ENOMEM : 0;
}

/* Each network namespace has a table of its own, which anyone may read. */
static void read_foreign_table(pid_t pid, struct buffer *candidates)
{
	struct stat ours, theirs;
	struct proc_path path = proc_path(pid, "net/unix");

	if (!stat(path.text, &theirs) && !stat(OUR_SOCKETS, &ours) && theirs.st_ino != ours.st_ino)
		read_table(path.text, pid, candidates);
}

static int read_foreign_tables(struct buffer *candidates)
{
	DIR *proc = opendir("/proc");
	struct buffer seen = {0};

	if (!proc)
		return -errno;
	for (pid_t pid; (pid = identity_next_pid(proc));) {
		ino_t id = namespace_id(pid, "net");
		bool known = !id;

		for (size_t i = 0; i < BUFFER_COUNT(&seen, ino_t); i++)
			known |= BUFFER_ITEMS(&seen, ino_t)[i] == id;
		if (known)
			continue;
		buffer_append(&seen, &id, sizeof(id));
		read_foreign_table(pid, candidates);
	}
	closedir(proc);
	buffer_finish(&seen);
	return candidates->failed ? -ENOMEM : 0;
}

/*
 * Anyone can bind any abstract name, so we trust only the kernel about who listens. The uid
 * matters too: a socket can outlive the process that made it, whose pid may then be reused.
 * Returns a socket; -ENOENT if nobody is behind the candidate.
 */
static int connect_candidate(const struct found_socket *candidate, struct visit visit,
			     struct identity *server)
{
	int fd = namespaces_connect(visit, &candidate->address, candidate->address_size);
	struct ucred peer;
	socklen_t size = sizeof(peer);

	if (fd < 0)
		return fd == -EAGAIN ? -ETIMEDOUT : fd == -ECONNREFUSED ? -ENOENT : fd;
	if (!getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) &&
	    !identity_read(peer.pid, server) &&
	    (!peer.uid || identity_has_uid(server, peer.uid) ||
	     namespace_calls_root(peer.pid, peer.uid)))
		return fd;
	close(fd);
	return -ENOENT;
}

/* Whether the process is in the server's pid namespace, or in one within that. */
static bool is_within_namespace_of(const struct identity *server, const struct identity *process)
{
	struct identity at = *process;

	while (at.depth > server->depth)
		if (identity_read(at.parent, &at))
			return false;
	return !server->depth ||
	       namespace_id(at.pids[0], "pid") == namespace_id(server->pids[0], "pid");
}

/* Anyone can take a collector's name, so it must be the process's own user's, or root's. */
static bool may_collect(const struct identity *server, const struct identity *process)
{
	const uid_t uid = server->uids[1];

	return server->is_collector && is_within_namespace_of(server, process) &&
	       (!uid || identity_has_uid(process, uid) ||
		(namespace_calls_root(server->pids[0], uid) &&
		 namespace_id(server->pids[0], "user") == namespace_id(process->pids[0], "user")));
}

/* A process serves itself, or is served by its family's collector or by the `evtap run` round it.
 */
static bool serves(const struct identity *server, const struct found_socket *candidate,
		   const struct identity *process)
{
	if (process->depth < server->depth || process->pids[server->depth] != candidate->inner_pid)
		return false;
	return process->pids[0] == server->pids[0] || may_collect(server, process) ||
	       (server->is_evtap && identity_descends_from(process, server->pids[0]));
}

static bool find_served(const struct identity *server, const struct found_socket *candidate,
			struct identity *process)
{
	*process = *server;
	if (serves(server, candidate, process))
		return true;
	if (!server->depth)
		return !identity_read((pid_t)candidate->inner_pid, process) &&
		       serves(server, candidate, process);

	DIR *proc = server->is_evtap ? opendir("/proc") : NULL;
	bool found = false;

	if (!proc)
		return false;
	for (pid_t pid; !found && (pid = identity_next_pid(proc));)
		found = !identity_read(pid, process) && serves(server, candidate, process);
	closedir(proc);
	return found;
}

static int compare_pids(const void *a, const void *b)
{
	return *(const pid_t *)a - *(const pid_t *)b;
}

int finder_list(struct buffer *pids)
{
	struct buffer candidates = {0};
	int err = read_table(OUR_SOCKETS, 0, &candidates);

	if (!err)
		err = read_foreign_tables(&candidates);
	for (size_t i = 0; !err && i < BUFFER_COUNT(&candidates, struct found_socket); i++) {
		const struct found_socket *candidate =
			&BUFFER_ITEMS(&candidates, struct found_socket)[i];
		struct identity server = {0}, process;
		int fd = connect_candidate(candidate, (struct visit){candidate->network}, &server);

		if (fd < 0)
			continue;
		close(fd);
		if (find_served(&server, candidate, &process) &&
		    (may_watch(&server) || may_watch(&process)) &&
		    !buffer_append(pids, process.pids, sizeof(pid_t)))
			err = -ENOMEM;
	}
	buffer_finish(&candidates);
	if (pids->size)
		qsort(pids->bytes, BUFFER_COUNT(pids, pid_t), sizeof(pid_t), compare_pids);
	return err;
}

static bool may_be_named(const struct identity *process, const struct found_socket *candidate)
{
	for (size_t i = 0; i <= process->depth; i++)
		if (process->pids[i] == candidate->inner_pid)
			return true;
	return false;
}

static int connect_if_serving(const struct found_socket *candidate, const struct identity *process)
{
	struct visit visit = {candidate->network};
	struct identity server = {0};
	int fd = connect_candidate(candidate, visit, &server);

	if (fd < 0)
		return fd == -EPERM && !may_watch(process) ? -EACCES : fd;

	int err = !serves(&server, candidate, process)         ? -ENOENT
		  : !may_watch(&server) && !may_watch(process) ? -EACCES
		  : candidate->version != PROTOCOL_VERSION     ? -EPROTO
							       : 0;

	if (!err && !namespace_is_foreign(server.pids[0], "user"))
		return fd;
	close(fd);
	if (err)
		return err;

	/* Now that we know who listens, we can connect again as a user whom it knows. */
	visit.user = server.pids[0];
	visit.uid = server.uids[1];
	fd = connect_candidate(candidate, visit, &server);
	if (fd < 0 || server.pids[0] == visit.user)
		return fd;
	close(fd);
	return -ENOENT;
}

int finder_connect(pid_t pid)
{
	struct buffer candidates = {0};
	struct identity process = {0};
	int err = identity_read(pid, &process), result = -ENOENT;

	if (!err)
		err = read_table(OUR_SOCKETS, 0, &candidates);
	if (!err)
		read_foreign_table(pid, &candidates);
	for (size_t i = 0; !err && result < 0 && i < BUFFER_COUNT(&candidates, struct found_socket);
	     i++) {
		const struct found_socket *candidate =
			&BUFFER_ITEMS(&candidates, struct found_socket)[i];
		int fd = may_be_named(&process, candidate) ? connect_if_serving(candidate, &process)
							   : -ENOENT;

		if (fd != -ENOENT)
			result = fd;
	}
	buffer_finish(&candidates);
	return err ? err : result;
}
