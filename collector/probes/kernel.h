/* Our BPF programs. Only descriptors hold them in the kernel, so they end with this process. */
#pragma once

#include <sys/types.h>

#include "base/buffer.h"
#include "base/error.h"
#include "collector/probes/abi.h"
#include "collector/probes/uprobes.h"

struct kernel;

/* Returns 0 or a negative errno. */
int kernel_load(bool follows_forks, struct kernel **out, struct error *error);
void kernel_destroy(struct kernel *kernel);

int kernel_map_fd(const struct kernel *kernel, const char *name);
struct probe_globals kernel_globals(const struct kernel *kernel);

/* From now on, reports on each of its threads, whether or not that has hit a probe. */
void kernel_follow_process(const struct kernel *kernel, pid_t pid);

/* `plans` is of struct probe_plan. Call it before their probes are set. Returns 0 or a negative
 * errno. */
int kernel_set_plans(const struct kernel *kernel, const struct buffer *plans);

/* As uprobes_attach(), with our program. */
int kernel_attach(const struct kernel *kernel, const struct uprobe *uprobes, size_t count,
		  pid_t pid, struct buffer *links);

/* Drops all records, and the threads that have hit a probe. Returns whether there was a record. */
bool kernel_forget_hits(struct kernel *kernel);

/*
 * Appends the ring's records. False if one that was reserved before the call is unfinished. The
 * `text` of a PROBE_VALUE is to be freed.
 */
bool kernel_take_records(struct kernel *kernel, struct buffer *records);

/* Describes an error of kernel_attach(), or of opening a process's files. Returns `err`. */
int kernel_explain(pid_t pid, int err, struct error *error);
