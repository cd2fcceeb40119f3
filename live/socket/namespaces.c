#include "live/socket/namespaces.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/nsfs.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/proc.h"

#define SOCKET_TYPE (SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC)

/* Descriptors of namespaces, or -1. */
struct way_in {
	int network, network_owner, user;
	uid_t inner_uid;
};

static struct proc_path path_of(pid_t pid, const char *kind)
{
	struct proc_path own;

	if (pid)
		return proc_path(pid, "ns/%s", kind);
	snprintf(own.text, sizeof(own.text), "/proc/thread-self/ns/%s", kind);
	return own;
}

ino_t namespace_id(pid_t pid, const char *kind)
{
	struct proc_path path = path_of(pid, kind);
	struct stat status;

	return stat(path.text, &status) ? 0 : status.st_ino;
}

bool namespace_is_foreign(pid_t pid, const char *kind)
{
	ino_t id = namespace_id(pid, kind);

	return id && id != namespace_id(0, kind);
}

static int open_namespace(pid_t pid, const char *kind)
{
	struct proc_path path = path_of(pid, kind);

	return pid ? open(path.text, O_RDONLY | O_CLOEXEC) : -1;
}

/* What `uid` is called in the process's user namespace, or -1. */
static uid_t map_inwards(pid_t pid, uid_t uid, bool *has_root)
{
	struct buffer map = {0};
	uid_t mapped = (uid_t)-1;

	*has_root = false;
	for (char *at = file_read(proc_path(pid, "uid_map").text, &map) ? NULL : (char *)map.bytes;
	     at;) {
		unsigned long inner = strtoul(at, &at, 10);
		unsigned long outer = strtoul(at, &at, 10);
		unsigned long count = strtoul(at, &at, 10);

		if (!count)
			break;
		*has_root |= !inner;
		if (uid >= outer && uid - outer < count)
			mapped = inner + (uid - outer);
	}
	buffer_finish(&map);
	return mapped;
}

bool namespace_calls_root(pid_t pid, uid_t uid)
{
	bool has_root;

	return namespace_is_foreign(pid, "user") && !map_inwards(pid, uid, &has_root);
}

static uid_t choose_inner_uid(pid_t pid, uid_t uid)
{
	bool has_root;
	uid_t mapped = map_inwards(pid, uid, &has_root);

	return has_root ? 0 : mapped;
}

/*
 * Runs in a child of a process that may have threads, so it makes system calls only. Whether the
 * change of user has worked is for the server to judge. Returns an errno.
 */
static int connect_inside(const struct way_in *route, int fd, const struct sockaddr_un *address,
			  socklen_t size)
{
	/* Or whoever owns the namespace could trace us, and so reach the parent's descriptors. */
	if (prctl(PR_SET_DUMPABLE, 0))
		return errno;
	/* Without privilege, the way in is through the user namespace that owns it. */
	if (route->network >= 0 && setns(route->network, CLONE_NEWNET) &&
	    (setns(route->network_owner, CLONE_NEWUSER) || setns(route->network, CLONE_NEWNET)))
		return EPERM;
	if (route->user >= 0) {
		setns(route->user, CLONE_NEWUSER);
		syscall(SYS_setresuid, -1, route->inner_uid, -1);
	}

	int inner = socket(AF_UNIX, SOCKET_TYPE, 0);

	if (inner < 0)
		return errno;

	int err = dup3(inner, fd, O_CLOEXEC) < 0 ? errno : 0;

	close(inner);
	return err || !connect(fd, (const struct sockaddr *)address, size) ? err : errno;
}

/* Only a process of one thread can enter a user namespace. This one shares our descriptors. */
static int connect_by_child(const struct way_in *route, int fd, const struct sockaddr_un *address,
			    socklen_t size)
{
	sigset_t all, old;
	int status = 0;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);

	pid_t child = (pid_t)syscall(SYS_clone, CLONE_FILES, 0, 0, 0, 0);

	if (!child)
		syscall(SYS_exit, connect_inside(route, fd, address, size));

	int err = child < 0 || waitpid(child, &status, __WCLONE | WUNTRACED) < 0 ? -errno : 0;

	if (!err && WIFSTOPPED(status)) {
		kill(child, SIGKILL);
		waitpid(child, NULL, __WCLONE);
	}
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	return err ? err : WIFEXITED(status) ? -WEXITSTATUS(status) : -EINTR;
}

static int connect_on_visit(struct visit visit, int fd, const struct sockaddr_un *address,
			    socklen_t size)
{
	struct way_in route = {
		.network = open_namespace(visit.network, "net"),
		.user = open_namespace(visit.user, "user"),
		.inner_uid = visit.user ? choose_inner_uid(visit.user, visit.uid) : 0,
	};

	route.network_owner = route.network < 0 ? -1 : ioctl(route.network, NS_GET_USERNS);

	const int opened[] = {route.network, route.network_owner, route.user};
	int err = visit.network && route.network < 0 ? -EPERM
						     : connect_by_child(&route, fd, address, size);

	for (size_t i = 0; i < ARRAY_SIZE(opened); i++)
		if (opened[i] >= 0)
			close(opened[i]);
	return err;
}

int namespaces_connect(struct visit visit, const struct sockaddr_un *address, socklen_t size)
{
	int fd = socket(AF_UNIX, SOCKET_TYPE, 0), err;

	if (fd < 0)
		return -errno;
	if (visit.network || visit.user)
		err = connect_on_visit(visit, fd, address, size);
	else
		err = connect(fd, (const struct sockaddr *)address, size) ? -errno : 0;
	if (err)
		close(fd);
	return err ? err : fd;
}
