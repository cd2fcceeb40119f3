/* How many CPUs a process may use. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

/* Those in its affinity mask, which a cpuset narrows too. 0 if that cannot be read. */
uint32_t cpu_limit_affinity(pid_t pid);

/* The least quota of its cgroup and of those above, in thousandths of a CPU. 0 if none is seen. */
uint32_t cpu_limit_quota(pid_t pid);
