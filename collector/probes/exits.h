/*
 * Where a function ends, found by following its machine code. The kernel's return probe swaps the
 * return address on the stack, which kills a program that throws an exception past it or switches
 * stacks under it. So wherever that could happen, the instructions that leave are probed instead.
 */
#pragma once

#include "collector/probes/image.h"

struct exit_point {
	uint64_t address;
	uint32_t cookie; /* PROBE_LEAVE, or PROBE_TAIL_CALL with the jump's condition */
};

struct exits {
	struct buffer
		found; /* of struct exit_point: all lie in the function or its split-off parts */
	bool allows_return_probe; /* all code that it reaches is known, and switches no stack */
	bool loops;               /* it may jump back to its first instruction */
};

/* Returns 0, -ENOMEM, or -ENOEXEC if the code makes no sense. Free `found` either way. */
int exits_find(const struct image *image, const struct image_function *function, struct exits *out);

/* Whether the kernel emulates this instruction under a uprobe. It single-steps any other. */
bool instruction_is_emulated(const struct image *image, uint64_t address);
