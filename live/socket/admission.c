#include "live/socket/admission.h"

#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/file.h"

/* In a user namespace, every user that it does not map appears under one overflow id. */
static bool may_be_anyone(uid_t uid)
{
	struct buffer stand_in = {0}, map = {0};
	bool known = !file_read("/proc/sys/kernel/overflowuid", &stand_in);
	bool anyone = uid == (known ? strtoul((char *)stand_in.bytes, NULL, 10) : 65534) &&
		      (file_read("/proc/thread-self/uid_map", &map) ||
		       !strstr((char *)map.bytes, " 4294967295\n"));

	buffer_finish(&stand_in);
	buffer_finish(&map);
	return anyone;
}

/* As for ptrace, a process that has only borrowed a user's id is not that user's. */
bool admission_allows(int fd)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);
	uid_t real, effective, saved;

	if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) ||
	    getresuid(&real, &effective, &saved))
		return false;
	return !peer.uid || (peer.uid == real && peer.uid == effective && peer.uid == saved &&
			     !may_be_anyone(peer.uid));
}
