/* The DWARF that ghc -g writes: version 3, with a few forms. Other compilers' is passed over. */
#pragma once

#include "collector/symbols/source_place.h"
#include "collector/symbols/symbols.h"

/* Zeroed means empty. */
struct ghc_dwarf {
	struct symbols units; /* no file. A `name` is the offset of a unit in .debug_info */
	const ElfW(Shdr) * info, *abbreviations, *lines;
};

/* The file must outlive it. */
void ghc_dwarf_read(struct ghc_dwarf *dwarf, const struct elf_file *file);

/* False if no procedure has the address. The module stays empty. */
bool ghc_dwarf_find(const struct ghc_dwarf *dwarf, const struct elf_file *file, uint64_t address,
		    struct source_place *place);
