/*
 * Finds and reads the GHC runtime's eventlog buffers in a process, ours or another, with no
 * symbols and while it runs. The runtime moves and frees them, so every read goes through the
 * kernel and none can fault.
 */
#pragma once

#include <sys/types.h>

#include "base/buffer.h"

/* The runtime's EventsBuf, as it has been since before GHC 8.0. */
struct ghc_descriptor {
	uintptr_t begin;
	uintptr_t pos;    /* moves a byte at a time, and just before that byte is stored */
	uintptr_t marker; /* of the open block; 0 during a flush */
	uint64_t size;
	uint16_t cap;
};

/* At most so many capabilities are read. */
#define GHC_CAPS_MAX 4096

/* How to read a process's memory. All zeros if there is no way. */
struct ghc_process {
	int fd;    /* if above 0, its /proc/PID/mem, which needs no call that a sandbox forbids */
	pid_t pid; /* for process_vm_readv() if there is no descriptor */
	uintptr_t bss_start, bss_end; /* the runtime's; if 0, all those of `pid` are searched */
};

struct ghc_memory {
	struct ghc_process process;
	uintptr_t global_at;  /* the descriptor of the global buffer */
	uintptr_t pointer_at; /* the variable that points to those of the capabilities */
	uintptr_t array_at;   /* its value at the last peek */
	size_t count;
	struct buffer descriptors; /* as at the last peek: the global one, then by capability */
};

/* Part of an open block. */
struct ghc_excerpt {
	uint64_t lap; /* the time in the block's marker, which identifies it in its buffer */
	bool passed;  /* the writer has gone further, so the last byte is surely stored */
};

/* Returns how many bytes could be read, or a negative errno: -ESRCH if the memory has gone. */
ssize_t ghc_memory_copy(const struct ghc_process *process, uintptr_t address, void *out,
			size_t size);

/* `memory` is zeroed but for its process. Returns -ENOENT if there are no such buffers, or not yet.
 */
int ghc_memory_find(struct ghc_memory *memory);
void ghc_memory_finish(struct ghc_memory *memory);

/*
 * After ghc_memory_find(): CLOCK_MONOTONIC at the log's time 0, or `born_ns` if it is not found.
 * Not for a descriptor, through which the runtime's reserved address space reads like memory.
 */
uint64_t ghc_memory_clock_zero(const struct ghc_memory *memory, uint64_t born_ns);

/* Takes a new look at all descriptors. Returns -EAGAIN if the runtime is moving or freeing them. */
int ghc_memory_peek(struct ghc_memory *memory);

static inline const struct ghc_descriptor *ghc_memory_descriptor(const struct ghc_memory *memory,
								 size_t index)
{
	return BUFFER_ITEMS(&memory->descriptors, struct ghc_descriptor) + index;
}

/* The length of the open block, marker included; 0 if the buffer is between two blocks. */
size_t ghc_descriptor_filled(const struct ghc_descriptor *descriptor);

/*
 * Copies the bytes from offset `from` up to `to` of a buffer's open block, which the last peek
 * showed to be that long. Returns -EAGAIN if a flush came between.
 */
int ghc_memory_read(const struct ghc_memory *memory, size_t index, size_t from, size_t to,
		    uint8_t *out, struct ghc_excerpt *excerpt);
