/* Our BPF programs. Only descriptors hold them in the kernel, so they end with this process. */
#pragma once

#include <sys/types.h>

#include "base/buffer.h"
#include "collector/probes/abi.h"
#include "collector/probes/places.h"

struct kernel;

/* Returns 0 or a negative errno. */
int kernel_load(bool follows_forks, struct kernel **out, struct error *error);
void kernel_destroy(struct kernel *kernel);

int kernel_map_fd(const struct kernel *kernel, const char *name);
struct probe_globals kernel_globals(const struct kernel *kernel);

/* Sets the probes in one process, and appends the descriptors that hold them, as ints. */
int kernel_attach(const struct kernel *kernel, const struct places *places, pid_t pid,
		  struct buffer *links);

/* Closes and frees those, without waiting for the kernel. */
void kernel_detach(struct buffer *links);

/* Call before exit: a thread that is killed during such a close leaves its probe in place. */
void kernel_await_detached(void);

/* Appends the ring's records. False if one that was reserved before the call is unfinished. */
bool kernel_take_records(struct kernel *kernel, struct buffer *records);

/* Describes an error of kernel_attach(), or of opening a process's files. Returns `err`. */
int kernel_explain(pid_t pid, int err, struct error *error);
