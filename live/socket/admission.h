/* Who may talk to a traced process's collector. */
#pragma once

#include <sys/types.h>

enum admission {
	NOT_ADMITTED,
	ADMITTED_WATCHER, /* the user of a process that has fewer privileges than its collector */
	ADMITTED_OWNER,   /* root, or the user that the collector runs as */
};

/* Of the peer of a connected socket, for the session of process `pid`. */
enum admission admission_of(int fd, pid_t pid);
