#include "live/family/privileges.h"

#include <errno.h>
#include <grp.h>
#include <linux/capability.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "base/proc.h"
#include "base/syscalls.h"
#include "base/thread.h"
#include "live/socket/identity.h"
#include "live/socket/namespaces.h"

#define GROUPS_KEPT 256
#define CAPSET_SIGNAL SIGRTMAX

struct credentials {
	unsigned uids[3], gids[3]; /* real, effective and saved */
	size_t group_count;
	gid_t groups[GROUPS_KEPT];
	uint64_t capabilities; /* permitted */
	dev_t root_device;     /* 0 if we may not look */
	ino_t root_inode;
};

/* What, of our own, some process of the family has. */
struct still_held {
	bool uid, gid, groups, root;
	uint64_t capabilities;
};

static struct credentials ours;
static _Atomic uint64_t wanted_capabilities;

static char *after(const struct buffer *status, const char *key)
{
	char *at = strstr((char *)status->bytes, key);

	return at ? at + strlen(key) : (char *)status->bytes + status->size;
}

static bool read_credentials(pid_t pid, struct credentials *out)
{
	struct buffer status = {0};
	struct stat root;
	const bool found =
		!file_read(proc_path(pid, "status").text, &status) && *after(&status, "\nUid:");

	if (found) {
		char *uids = after(&status, "\nUid:"), *gids = after(&status, "\nGid:");

		*out = (struct credentials){0};
		for (size_t i = 0; i < ARRAY_SIZE(out->uids); i++) {
			out->uids[i] = strtoul(uids, &uids, 10);
			out->gids[i] = strtoul(gids, &gids, 10);
		}
		for (char *at = after(&status, "\nGroups:\t");
		     *at >= '0' && *at <= '9' && out->group_count < GROUPS_KEPT; at += *at == ' ')
			out->groups[out->group_count++] = strtoul(at, &at, 10);
		/* Those in a user namespace of its own are no privileges in ours. */
		if (!namespace_is_foreign(pid, "user"))
			out->capabilities = strtoull(after(&status, "\nCapPrm:"), NULL, 16);
		if (!stat(proc_path(pid, "root").text, &root)) {
			out->root_device = root.st_dev;
			out->root_inode = root.st_ino;
		}
	}
	buffer_finish(&status);
	return found;
}

static bool are_among(const unsigned ids[3], const unsigned among[3])
{
	for (size_t i = 0; i < 3; i++)
		if (ids[i] != among[0] && ids[i] != among[1] && ids[i] != among[2])
			return false;
	return true;
}

/* Returns whether all of ours are now known to be held. */
static bool note_held(struct still_held *held, const struct credentials *theirs)
{
	held->uid |= are_among(ours.uids, theirs->uids);
	held->gid |= are_among(ours.gids, theirs->gids);
	held->groups |= theirs->group_count == ours.group_count &&
			!memcmp(theirs->groups, ours.groups, sizeof(ours.groups));
	held->root |= !theirs->root_device || (theirs->root_device == ours.root_device &&
					       theirs->root_inode == ours.root_inode);
	held->capabilities |= theirs->capabilities & ours.capabilities;
	return held->uid && held->gid && held->groups && held->root &&
	       held->capabilities == ours.capabilities;
}

static void set_own_capabilities(int signal UNUSED)
{
	const uint64_t wanted = atomic_load(&wanted_capabilities);
	struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3};
	struct __user_cap_data_struct data[] = {{wanted, wanted}, {wanted >> 32, wanted >> 32}};
	const int saved = errno;

	syscall(SYS_capset, &header, data);
	errno = saved;
}

/* Each thread has its own. One that starts from now on has ours. */
static void set_capabilities(uint64_t capabilities)
{
	DIR *tasks = opendir(proc_path(getpid(), "task").text);

	atomic_store(&wanted_capabilities, capabilities);
	set_own_capabilities(0);
	for (pid_t tid; tasks && (tid = identity_next_pid(tasks));)
		sys_tgkill(getpid(), tid, CAPSET_SIGNAL);
	if (tasks)
		closedir(tasks);
}

static bool may(unsigned capability)
{
	return ours.capabilities >> capability & 1;
}

static int enter_root(pid_t pid)
{
	return proc_enter_folder() || chroot(proc_path(pid, "root").text) ? -errno : 0;
}

static void follow_file_size_limit(const pid_t *pids, size_t count)
{
	struct rlimit64 own, theirs;
	rlim64_t highest = 0;

	if (!count || prlimit64(0, RLIMIT_FSIZE, NULL, &own))
		return;
	for (size_t i = 0; i < count && highest < own.rlim_cur; i++)
		highest = prlimit64(pids[i], RLIMIT_FSIZE, NULL, &theirs)
				  ? own.rlim_cur
				  : max_u64(highest, theirs.rlim_cur);
	if (highest < own.rlim_cur)
		prlimit64(0, RLIMIT_FSIZE, &(struct rlimit64){highest, own.rlim_max}, NULL);
}

int privileges_follow(const pid_t *pids, size_t count)
{
	struct credentials first, other;
	struct still_held held = {0};
	pid_t first_pid = 0;
	int err = 0;

	follow_file_size_limit(pids, count);
	/* Without capabilities, a process can give up nothing that it could not take back. */
	for (size_t i = 0; i < count && ours.capabilities; i++) {
		struct credentials *theirs = first_pid ? &other : &first;

		if (!read_credentials(pids[i], theirs))
			continue;
		first_pid = first_pid ? first_pid : pids[i];
		if (note_held(&held, theirs))
			return 0;
	}
	if (!first_pid)
		return 0;
	if (!held.root && may(CAP_SYS_CHROOT))
		err = enter_root(first_pid);
	if (may(CAP_SETGID) &&
	    ((!held.groups && setgroups(first.group_count, first.groups)) ||
	     (!held.gid && setresgid(first.gids[0], first.gids[1], first.gids[2]))))
		err = -errno;
	if (may(CAP_SETUID) && !held.uid && setresuid(first.uids[0], first.uids[1], first.uids[2]))
		err = -errno;
	set_capabilities(held.capabilities);
	read_credentials(getpid(), &ours);
	return err;
}

void privileges_init(void)
{
	const struct sigaction action = {.sa_handler = set_own_capabilities,
					 .sa_flags = SA_RESTART};

	if (!read_credentials(getpid(), &ours) || !ours.capabilities)
		return;
	prctl(PR_SET_KEEPCAPS, 1); /* so that a change of user leaves us what it left the host */
	sigaction(CAPSET_SIGNAL, &action, NULL);
	threads_take_signal(CAPSET_SIGNAL);
}
