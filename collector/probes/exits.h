/*
 * Where a function ends, found by following its machine code. The kernel's return probe swaps the
 * return address on the stack, which kills a program that throws an exception past it or switches
 * stacks under it. So wherever that could happen, the instructions that leave are probed instead.
 */
#pragma once

#include "collector/probes/image.h"

struct exits {
	struct buffer addresses; /* of uint64_t */
	bool is_self_contained;  /* all code that it reaches is known, and switches no stack */
	bool loops;              /* it may jump back to its first instruction */
	bool jumps_away;         /* it may end with a jump to code that we cannot follow */
};

/* Returns 0, -ENOMEM, or -ENOEXEC if the code makes no sense. Free `addresses` either way. */
int exits_find(const struct image *image, uint64_t entry, struct exits *out);
