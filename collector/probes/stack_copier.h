/* What the program in stack_copier.bpf.c and the command tell each other. */
#pragma once

#include <linux/types.h>

#define COPIED_REGISTERS 17
#define COPIED_CHUNKS_MAX 96
#define COPIED_BYTES_MAX (128u << 10)

struct copier_globals {
	/* By the command: the process's own pid namespace, and its pid there. */
	__u64 namespace_device, namespace_inode;
	__u32 pid;
	__u32 lost; /* samples that found the ring full */
};

/* Some of the process's memory. Its bytes follow, and `size` is a multiple of 8. */
struct copied_region {
	__u64 address, size;
};

/* Regions follow. The first is the C stack. */
struct copied_sample {
	__u64 time_ns;
	__u64 exec_count;
	__u64 registers[COPIED_REGISTERS]; /* as DWARF numbers them */
	__u64 cap; /* the GHC capability that the thread was last seen to hold, or 0 */
	__u32 thread;
	__u32 size; /* of the regions */
	char comm[16];
};
