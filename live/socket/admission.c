#include "live/socket/admission.h"

#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/file.h"
#include "live/socket/identity.h"

/* In a user namespace, every user that it does not map appears under one overflow id. */
static bool may_be_anyone(uid_t uid)
{
	struct buffer overflow_uid = {0}, map = {0};
	bool known = !file_read("/proc/sys/kernel/overflowuid", &overflow_uid);
	bool anyone = uid == (known ? strtoul((char *)overflow_uid.bytes, NULL, 10) : 65534) &&
		      (file_read("/proc/thread-self/uid_map", &map) ||
		       !strstr((char *)map.bytes, " 4294967295\n"));

	buffer_finish(&overflow_uid);
	buffer_finish(&map);
	return anyone;
}

/* As for ptrace, a process that has only borrowed a user's id is not that user's. */
static bool is_only(uid_t uid, const uid_t uids[3])
{
	return uid == uids[0] && uid == uids[1] && uid == uids[2] && !may_be_anyone(uid);
}

enum admission admission_of(int fd, pid_t pid)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);
	struct identity process;
	uid_t own[3];

	if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) ||
	    getresuid(&own[0], &own[1], &own[2]))
		return NOT_ADMITTED;
	if (!peer.uid || is_only(peer.uid, own))
		return ADMITTED_OWNER;
	return !identity_read(pid, &process) && is_only(peer.uid, process.uids) ? ADMITTED_WATCHER
										: NOT_ADMITTED;
}
