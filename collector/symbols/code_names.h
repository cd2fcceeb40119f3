/* Names the code at an address in a file. */
#pragma once

#include "collector/symbols/demangle.h"
#include "collector/symbols/dwarf.h"
#include "collector/symbols/info_table_map.h"

#define CODE_NAME_SIZE 400

/* It follows the program's name. */
/* Recordings store this text, and late_names_outdate() finds it there: do not reword it. */
#define STRIPPED_NOTICE                                                                            \
	" is stripped. For its functions' names, build it unstripped (cabal: "                     \
	"--disable-executable-stripping), or give its unstripped copy or debug file with "         \
	"--symbols FILE"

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

/* All that names one file's code. Zeroed means empty. */
struct code_index {
	struct symbols symbols;
	struct info_table_map info_tables;
	struct ghc_dwarf dwarf;
	bool is_haskell; /* then its C is the runtime's, or a library's */
};

/* Reads the rest, once `symbols` are there. */
void code_index_complete(struct code_index *index);
void code_index_finish(struct code_index *index);

struct code_namer {
	const struct code_index *index;
	struct demangler *demangler;
	bool is_program; /* and not a shared library */
};

void code_name_find(struct code_name *found, const struct code_namer *namer, uint64_t position);
