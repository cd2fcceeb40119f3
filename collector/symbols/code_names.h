/* Names the code at an address in a file. */
#pragma once

#include "collector/symbols/demangle.h"

#define CODE_NAME_SIZE 400

/*
 * A position is twice an address, less one if a callee returns there. Such an address is just past
 * the call in C, but at the start of the code that waits in Haskell.
 */
static inline uint64_t code_position(uint64_t address, bool is_return)
{
	return 2 * address - is_return;
}

struct code_name {
	char name[CODE_NAME_SIZE];   /* empty if it has none */
	char source[CODE_NAME_SIZE]; /* its file; empty if that is not known */
	uint32_t line;
	uint8_t flags;       /* enum function_flag */
	uint64_t start, end; /* all positions from start to just before end have this name */
};

struct code_namer {
	const struct symbols *symbols;
	struct demangler *demangler;
	bool is_own; /* its C and C++ are the program's own code */
};

/* Whether GHC has made a good part of it. Then its C is the runtime's, or a library's. */
bool code_is_haskell(const struct symbols *symbols);

void code_name_find(struct code_name *found, const struct code_namer *namer, uint64_t position);
