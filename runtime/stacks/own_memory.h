/* Reads this process's memory with no risk of a fault. Safe in a signal handler; sets errno. */
#pragma once

#include "runtime/stacks/haskell_stack.h"

#define PROBED_PAGE_BYTES 4096

/* For one look at the runtime: it remembers which pages could be read. */
struct own_memory {
	struct haskell_memory memory;
	bool is_trusted; /* the runtime's pointers to data can all be followed */
	uintptr_t pages[4];
	uintptr_t code_start, code_size;
};

struct own_memory own_memory_open(void);

/* Takes a system call. */
bool own_memory_can_read(uintptr_t address);

/* Notes where the loaded objects have their code. Not in a signal handler. */
void own_memory_find_code(void);
