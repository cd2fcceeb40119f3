/*
 * Reaching a socket in another process's namespaces. An abstract name exists only in its network
 * namespace, and a user namespace hides who its visitors are, root included.
 */
#pragma once

#include <stdbool.h>
#include <sys/socket.h>
#include <sys/types.h>
#include <sys/un.h>

/* Tells one "net" or "user" namespace from another; 0 if we may not look. Pid 0 is the caller. */
ino_t namespace_id(pid_t pid, const char *kind);

/* Whether we may look at the process's namespace, and it is not ours. */
bool namespace_is_foreign(pid_t pid, const char *kind);

/* Whether `uid` is root in the process's user namespace, which is not ours. */
bool namespace_calls_root(pid_t pid, uid_t uid);

struct visit {
	pid_t network; /* connect in this process's network namespace; 0 for ours */
	pid_t user;    /* and as a user whom this process's user namespace knows; 0 for as we are */
	uid_t uid;     /* that process's */
};

/* Returns a socket that does not block. -EPERM if we may not enter, or an error of connect(). */
int namespaces_connect(struct visit visit, const struct sockaddr_un *address, socklen_t size);
