/* An ELF file of any bytes, whose code is then named. */
#include "collector/symbols/code_names.h"
#include "eventlog/schema.h"
#include "tests/fuzz/fuzz.h"

#define PLACES_MAX 32

static void name_around(const struct code_index *index, const struct symbols *places)
{
	const struct code_namer namer = {index, &(struct demangler){0}, true};
	const size_t step = 1 + symbols_count(places) / PLACES_MAX;
	struct code_name found;

	for (size_t i = 0; i < symbols_count(places); i += step) {
		const struct symbol *place = symbols_at(places, i);
		const uint64_t addresses[] = {place->address, place->address + 40,
					      place->address + place->size};

		for (size_t j = 0; j < 2 * ARRAY_SIZE(addresses); j++) {
			code_name_find(&found, &namer, code_position(addresses[j / 2], j % 2));
			REQUIRE(memchr(found.name, 0, sizeof(found.name)));
			REQUIRE(*found.name || found.flags & FUNCTION_UNNAMED);
		}
	}
}

void fuzz_symbols(struct fuzz_input input)
{
	FILE *out = fopen("code", "w");
	struct code_index index = {0};
	struct elf_file file;

	REQUIRE(out && fwrite(input.at, 1, input.size, out) == input.size && !fclose(out));
	if (!elf_file_open(&file, "code") && !symbols_read(&index.symbols, &file)) {
		code_index_complete(&index);
		name_around(&index, &index.symbols);
		name_around(&index, &index.info_tables.entries);
		name_around(&index, &index.dwarf.units);
	}
	elf_file_close(&file);
	code_index_finish(&index);
}
