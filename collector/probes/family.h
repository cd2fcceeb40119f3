/*
 * The processes that are probed. Each has its own probes, so other processes that run the same file
 * are not touched. A thread sets them in each new child, and frees them when a process exits.
 */
#pragma once

#include "collector/probes/kernel.h"

struct family;

/* `kernel` and `uprobes` must outlive it. These return 0 or a negative errno. */
int family_create(const struct kernel *kernel, const struct buffer *uprobes, struct family **out);

/* Only before family_start(). A process that is a member already stays one. */
int family_add(struct family *family, pid_t pid);

/* From here on, the process's children will be added. */
void family_expect_children(struct family *family, pid_t pid);
int family_start(struct family *family);
void family_destroy(struct family *family);

struct family_status {
	bool has_ended;
	unsigned born;   /* children that came after the start */
	unsigned missed; /* those of them that could not be probed, or ended before they were */
};

struct family_status family_status(struct family *family);
