#include "collector/symbols/info_table_map.h"

#include <stdlib.h>

/* The manual states this. They take 12 MiB. */
#define ENTRIES_MAX (1u << 20)
#define MODULES_MAX 65536

/* These two follow rts/include/rts/IPE.h. */
struct ipe_module {
	uint64_t next, strings, count;
};

struct ipe_entry {
	uint64_t code;
	uint32_t table_name, closure_type, type, label, module, file, span, padding;
};

/* Other versions of GHC have a flag or a count where this one has the address of its strings. */
static void read_module(struct info_table_map *map, const struct elf_file *file, uint64_t address)
{
	struct ipe_module module;
	struct ipe_entry some[256];
	uint64_t offset, strings;

	if (!elf_file_offset_of(file, address, &offset) ||
	    !elf_file_read(file, &module, sizeof(module), offset) || module.next ||
	    module.count > ENTRIES_MAX - symbols_count(&map->entries) ||
	    !elf_file_offset_of(file, module.strings, &strings))
		return;

	const size_t size_before = map->entries.sorted.size;

	offset += sizeof(module);
	for (size_t i = 0; i < module.count; i++, offset += sizeof(*some)) {
		const struct ipe_entry *entry = &some[i % ARRAY_SIZE(some)];

		if ((entry == some &&
		     !elf_file_read(file, some,
				    min_u64(module.count - i, ARRAY_SIZE(some)) * sizeof(*some),
				    offset)) ||
		    entry->padding || (entry->code | offset | strings) > UINT32_MAX) {
			map->entries.sorted.size = size_before;
			return;
		}
		buffer_append(&map->entries.sorted, &(struct symbol){entry->code, strings, offset},
			      sizeof(struct symbol));
	}
}

/*
 * Each module has a constructor that hands its part to the runtime. That leads to the part with no
 * symbols, so it works in a stripped program too.
 */
void info_table_map_read(struct info_table_map *map, const struct elf_file *file)
{
	static const uint8_t opening[] = {0x48, 0x83, 0xec, 0x08, 0xbf}; /* sub rsp; mov edi */
	const ElfW(Shdr) *list = elf_file_section_of_type(file, SHT_INIT_ARRAY);

	for (size_t i = 0; list && i < min_u64(list->sh_size / 8, MODULES_MAX); i++) {
		uint64_t constructor, offset;
		uint8_t code[sizeof(opening) + 4];
		uint32_t address;

		if (!elf_file_read(file, &constructor, 8, list->sh_offset + 8 * i) ||
		    !elf_file_offset_of(file, constructor, &offset) ||
		    !elf_file_read(file, code, sizeof(code), offset) ||
		    memcmp(code, opening, sizeof(opening)) != 0)
			continue;
		memcpy(&address, code + sizeof(opening), sizeof(address));
		read_module(map, file, address);
	}
	symbols_sort(&map->entries);
}

/* An entry has no size. Its code is taken to reach to the next entry of the same module. */
bool info_table_map_find(const struct info_table_map *map, const struct elf_file *file,
			 uint64_t address, struct source_place *place)
{
	const size_t after = symbols_index_after(&map->entries, address);
	const struct symbol *found = symbols_at(&map->entries, after - 1);
	const struct symbol *next = symbols_at(&map->entries, after);
	struct ipe_entry entry;
	char span[32];

	if (!found || !elf_file_read(file, &entry, sizeof(entry), found->name))
		return false;

	const uint64_t strings = found->size;

	place->start = found->address;
	place->end = next && next->size == strings ? next->address : place->start + 1;
	elf_file_read_string(file, place->function, sizeof(place->function), strings + entry.label);
	elf_file_read_string(file, place->module, sizeof(place->module), strings + entry.module);
	elf_file_read_string(file, place->file, sizeof(place->file), strings + entry.file);
	elf_file_read_string(file, span, sizeof(span), strings + entry.span);
	place->line = strtoul(span + (*span == '('), NULL, 10); /* 5:21-33 or (4,3)-(5,33) */
	return address < place->end;
}
