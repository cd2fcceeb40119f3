/* Steps that give up privileges, resources, or the view of the machine. */
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <linux/landlock.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "steps.h"

#define NOBODY 65534

static const struct named_value namespaces[] = {
	{"cgroup", CLONE_NEWCGROUP}, {"ipc", CLONE_NEWIPC}, {"mnt", CLONE_NEWNS},
	{"net", CLONE_NEWNET},       {"pid", CLONE_NEWPID}, {"time", CLONE_NEWTIME},
	{"user", CLONE_NEWUSER},     {"uts", CLONE_NEWUTS}, {NULL},
};

STEP(leave_namespace)
{
	return unshare((int)look_up(namespaces, first));
}

/* Enters a namespace of the process whose pid is given. */
STEP(enter_namespace)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%s/ns/%s", second, first);

	int fd = open(path, O_RDONLY);

	return fd < 0 || setns(fd, (int)look_up(namespaces, first)) ? -1 : close(fd);
}

/* Forbids every kind of access to files that the first version of Landlock knows. */
STEP(enter_landlock)
{
	const struct landlock_ruleset_attr rules = {(LANDLOCK_ACCESS_FS_MAKE_SYM << 1) - 1};
	long fd = syscall(SYS_landlock_create_ruleset, &rules, sizeof(rules), 0);

	if (fd < 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
		return -1;
	return syscall(SYS_landlock_restrict_self, fd, 0);
}

STEP(enter_jail)
{
	return mkdir("jail", 0555) || chroot("jail") ? -1 : chdir("/");
}

/* The start folder is a mount point. This fails if any process still uses it. */
STEP(unmount_start_folder)
{
	char here[4096];

	return !getcwd(here, sizeof(here)) || chdir("/") ? -1 : umount(here);
}

STEP(set_limit)
{
	const rlim_t limit = number(second);

	return setrlimit(number(first), &(struct rlimit){limit, limit});
}

STEP(lock_memory)
{
	return mlockall(MCL_CURRENT | MCL_FUTURE);
}

STEP(become_real_time)
{
	return sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){10});
}

static long keep_capabilities(uint32_t mask)
{
	struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3};
	struct __user_cap_data_struct sets[2] = {{.effective = mask, .permitted = mask}};

	return syscall(SYS_capset, &header, sets);
}

STEP(drop_capabilities)
{
	return keep_capabilities(0);
}

STEP(drop_root)
{
	return setgroups(0, NULL) || setgid(NOBODY) ? -1 : setuid(NOBODY);
}

/* The capability that the last call needs belongs to the calling thread alone. */
STEP(drop_user_before_group)
{
	if (prctl(PR_SET_KEEPCAPS, 1) || setresuid(NOBODY, NOBODY, NOBODY) ||
	    keep_capabilities(1 << CAP_SETGID))
		return -1;
	return setresgid(NOBODY, NOBODY, NOBODY);
}

STEP(forbid_dumps)
{
	return prctl(PR_SET_DUMPABLE, 0);
}

const struct named_step sandbox_steps[] = {
	{"unshare", leave_namespace},
	{"setns", enter_namespace},
	{"landlock", enter_landlock},
	{"chroot", enter_jail},
	{"unmount", unmount_start_folder},
	{"limit", set_limit},
	{"mlockall", lock_memory},
	{"real-time", become_real_time},
	{"drop-capabilities", drop_capabilities},
	{"drop-root", drop_root},
	{"drop-user-first", drop_user_before_group},
	{"undumpable", forbid_dumps},
	{NULL},
};
