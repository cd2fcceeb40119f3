/* What the host has forbidden itself, as far as it did so through libc. */
#pragma once

#include <stdbool.h>

/* Whether it has installed a seccomp filter, under which a system call of ours might kill it. */
bool sandbox_is_known(void);
bool sandbox_allows_calls(void); /* the opposite */

/* False once reading the TSC would raise SIGSEGV, as in seccomp's strict mode. */
bool sandbox_allows_clock(void);
