/*
 * The processes that are probed. Each has its own probes, so other processes that run the same file
 * are not touched. A thread sets them in each new child, and frees them when a process exits.
 */
#pragma once

#include "collector/probes/kernel.h"

struct probed_family;

/* `kernel` and `uprobes` must outlive it. These return 0 or a negative errno. */
int probed_family_create(const struct kernel *kernel, const struct buffer *uprobes,
			 struct probed_family **out);

/* Only before probed_family_start(). A process that is a member already stays one. */
int probed_family_add(struct probed_family *family, pid_t pid);

/* From here on, the process's children will be added. */
void probed_family_expect_children(struct probed_family *family, pid_t pid);
int probed_family_start(struct probed_family *family);
void probed_family_destroy(struct probed_family *family);

struct probed_family_status {
	bool has_ended;
	unsigned born;   /* children that came after the start */
	unsigned missed; /* those of them that could not be probed, or ended before they were */
};

struct probed_family_status probed_family_status(struct probed_family *family);
