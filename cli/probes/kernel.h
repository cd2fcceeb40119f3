/* Our programs in the kernel. Only descriptors hold them there, so they go when the command does.
 */
#pragma once

#include <sys/types.h>

#include "base/buffer.h"
#include "cli/probes/abi.h"
#include "cli/probes/places.h"

struct kernel;

/* Returns an exit status, and has complained unless that is 0. */
int kernel_load(bool follows_forks, struct kernel **out);
void kernel_destroy(struct kernel *kernel);

int kernel_map_fd(const struct kernel *kernel, const char *name);
struct probe_globals kernel_globals(const struct kernel *kernel);

/* Sets the probes in one process, and appends the descriptors that hold them, as ints. */
int kernel_attach(const struct kernel *kernel, const struct places *places, pid_t pid,
		  struct buffer *links);

/* Closes and frees those, without waiting for the kernel. */
void kernel_detach(struct buffer *links);

/* A thread that is killed in the middle of such a close leaves the probe in the program for good.
 */
void kernel_await_detached(void);

/* Appends the records in the ring. False if one that was begun before the call is not yet whole. */
bool kernel_take_records(struct kernel *kernel, struct buffer *records);

/* Of an error of kernel_attach(), or of opening a process's files. Returns STATUS_FAILED. */
int kernel_explain(pid_t pid, int err);
