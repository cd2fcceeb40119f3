/* A file's call frame information (.eh_frame), read by libdw: how to get from a frame to its
 * caller. */
#pragma once

#include "base/error.h"
#include "base/names.h"
#include "runtime/stacks/notes.h"

/* As DWARF numbers them. */
enum {
	DWARF_RBX = 3,
	DWARF_RBP = 6,
	DWARF_RSP = 7,
	DWARF_R12 = 12,
	DWARF_R13 = 13,
	DWARF_R15 = 15,
	DWARF_RIP = 16,
};

struct native_frame {
	uint64_t registers[SAMPLE_REGISTERS];
	uint32_t unknown; /* a bit for each register */
	bool is_in_call;  /* rip is a return address; otherwise the code was interrupted there */
};

/* The address of an instruction of the frame's own function. A call may be its last. */
static inline uint64_t native_frame_place(const struct native_frame *frame)
{
	return frame->registers[DWARF_RIP] - frame->is_in_call;
}

struct stack_copy {
	uint64_t address;
	struct strview bytes;
};

enum cfi_step {
	CFI_FAILED,
	CFI_HAS_CALLER,
	CFI_IS_OUTERMOST,
};

struct cfi_file;

/* Call it before the rest, and never inside a host. Returns 0 or -ELIBACC. */
int cfi_load_library(struct error *error);

/* It keeps what it needs in memory, and not `fd`. NULL if the file has no such information. */
struct cfi_file *cfi_file_create(int fd);
struct cfi_file *cfi_file_create_for_vdso(void);
void cfi_file_destroy(struct cfi_file *file);

/* Turns a frame into its caller's, or leaves it alone. Its place is at `offset` in the file. */
enum cfi_step cfi_step(struct cfi_file *file, uint64_t offset, struct stack_copy stack,
		       struct native_frame *frame);
