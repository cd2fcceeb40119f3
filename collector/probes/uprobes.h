/*
 * Sets uprobes that run a BPF program. One uprobe_multi link sets all those of a file. On a kernel
 * where that is missing or broken, each uprobe is a perf event with a link of its own.
 */
#pragma once

#include <bpf/libbpf.h>
#include <sys/types.h>

#include "base/buffer.h"

struct uprobe {
	int file_fd;
	bool on_return;
	uint64_t offset, semaphore; /* in the file; 0 for no semaphore */
	uint32_t cookie;
};

struct uprobe_program {
	int fd;
	bool is_multi;
	uint32_t perf_type; /* of uprobe events; used only if it is not multi */
};

/* Call before the program is loaded, and then set `fd`. These return 0 or a negative errno. */
int uprobes_prepare(struct bpf_program *program, struct uprobe_program *out);

/* Sets them in one process, in order. Appends the descriptors that hold them to `links`. */
int uprobes_attach(const struct uprobe_program *program, const struct uprobe *uprobes, size_t count,
		   pid_t pid, struct buffer *links);

/* Takes the result of a call that makes a descriptor, and appends it to `links` as an int. */
int links_add(struct buffer *links, int fd);

/* Closes the descriptors and frees the buffer, without waiting for the kernel. */
void links_close(struct buffer *links);

/* Call before exit: a thread that is killed during such a close leaves its probe in place. */
void links_await_closed(void);
