/* The map that -finfo-table-map builds into a program, as GHC 9.6 lays it out. */
#pragma once

#include "collector/symbols/source_place.h"
#include "collector/symbols/symbols.h"

/* Zeroed means empty. */
struct info_table_map {
	/* No file. A `name` is the offset of an entry, and a `size` that of its module's strings.
	 */
	struct symbols entries;
};

void info_table_map_read(struct info_table_map *map, const struct elf_file *file);

/* False if no entry is known to cover the address. */
bool info_table_map_find(const struct info_table_map *map, const struct elf_file *file,
			 uint64_t address, struct source_place *place);
