#include "collector/symbols/code_names.h"

#include <stdio.h>
#include <stdlib.h>

#include "collector/symbols/local_code.h"
#include "eventlog/schema.h"

/* How far after a numbered part its function is looked for, in symbols. */
#define PARTS_MAX 48

/* A symbol of C may look like one of Haskell by chance. */
static bool has_haskell(const struct symbols *symbols)
{
	struct haskell_symbol parsed;
	unsigned count = 0;

	for (size_t i = 0; i < symbols_count(symbols); i += 1 + symbols_count(symbols) / 64)
		count += local_code_read_symbol(symbols, i, &parsed);
	return count >= 3 || elf_file_section_named(&symbols->file, ".debug-ghc-link-info");
}

void code_index_complete(struct code_index *index)
{
	index->is_haskell = has_haskell(&index->symbols);
	info_table_map_read(&index->info_tables, &index->symbols.file);
	if (index->is_haskell)
		ghc_dwarf_read(&index->dwarf, &index->symbols.file);
}

void code_index_finish(struct code_index *index)
{
	symbols_finish(&index->symbols);
	symbols_finish(&index->info_tables.entries);
	symbols_finish(&index->dwarf.units);
}

static bool has_function_nearby(const struct symbols *symbols, size_t index,
				const struct haskell_symbol *part, const char *name, size_t length)
{
	struct haskell_symbol other;
	struct haskell_function function;

	for (size_t i = index + 1;
	     i <= index + PARTS_MAX && local_code_read_symbol(symbols, i, &other) &&
	     haskell_symbols_share_module(part, &other);
	     i++) {
		haskell_function_of(&function, other.name);
		if (!strncmp(function.name, name, length) && !function.name[length])
			return true;
	}
	return false;
}

/* What is known of some Haskell code so far. */
struct haskell_code {
	char module[HASKELL_PART_SIZE]; /* empty unless it is known */
	struct haskell_function function;
};

static void set_module(struct code_name *found, struct haskell_code *code,
		       const struct haskell_symbol *symbol)
{
	memcpy(code->module, symbol->module, sizeof(code->module));
	found->flags = FUNCTION_HASKELL | (haskell_symbol_is_own(symbol) ? FUNCTION_OWN : 0);
}

static void describe_symbol(struct code_name *found, struct haskell_code *code,
			    const struct symbols *symbols, size_t index,
			    struct haskell_symbol *symbol)
{
	struct haskell_function *function = &code->function;
	struct haskell_symbol owner;
	const bool has_owner =
		symbol->is_label && local_code_place_label(symbols, index, symbol, &owner);

	set_module(found, code, symbol);
	haskell_function_of(function, symbol->name);
	if (has_owner && !*function->name)
		haskell_function_of(function, owner.name);

	const size_t stem = haskell_stem_length(function->name);

	if (stem && has_function_nearby(symbols, index, symbol, function->name, stem))
		function->name[stem] = '\0';
}

static void name_native(struct code_name *found, const struct code_namer *namer, char *symbol)
{
	char *demangled = demangle(namer->demangler, symbol);

	if (demangled)
		demangle_copy_bare(symbol, demangled);
	demangle_fit(found->name, sizeof(found->name), *symbol || !demangled ? symbol : demangled);
	free(demangled);
	found->flags = namer->is_program && !namer->index->is_haskell ? FUNCTION_OWN : 0;
}

/* False if the position is not in that symbol. */
static bool find_in_symbol(struct code_name *found, struct haskell_code *code,
			   const struct code_namer *namer, size_t index, uint64_t position)
{
	const struct symbols *symbols = &namer->index->symbols;
	const struct symbol *symbol = symbols_at(symbols, index),
			    *next = symbols_at(symbols, index + 1);
	struct haskell_symbol haskell;
	char text[SYMBOL_SIZE];

	if (!symbol)
		return false;
	symbols_read_name(symbols, symbol, text, sizeof(text));

	const bool is_stg = namer->index->is_haskell && !strncmp(text, "stg_", 4);
	const bool is_haskell = namer->index->is_haskell && haskell_symbol_parse(&haskell, text);
	const uint64_t start = code_position(symbol->address, is_stg || is_haskell);
	const uint64_t end = is_haskell && haskell.is_label && next
				     ? next->address
				     : (uint64_t)symbol->address + symbol->size;

	if (position < start || position >= code_position(end, is_haskell))
		return false;
	found->start = start;
	found->end = code_position(next ? min_u64(end, next->address) : end, true);
	if (is_haskell)
		describe_symbol(found, code, symbols, index, &haskell);
	else
		name_native(found, namer, text);
	if (is_stg)
		found->flags = FUNCTION_STG;
	return true;
}

static bool find_in_stubs(struct code_name *found, const struct elf_file *file, uint64_t address)
{
	static const char *const names[] = {".plt", ".plt.sec", ".plt.got"};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		const ElfW(Shdr) *section = elf_file_section_named(file, names[i]);

		if (section && address - section->sh_addr < section->sh_size) {
			*found = (struct code_name){
				"PLT stubs", .start = 2 * section->sh_addr,
				.end = 2 * (section->sh_addr + section->sh_size) - 1};
			return true;
		}
	}
	return false;
}

static void find_in_gap(struct code_name *found, struct haskell_code *code,
			const struct symbols *symbols, size_t after, uint64_t address)
{
	struct local_code local;

	local_code_find(&local, symbols, after, address);
	if (!local.module_count)
		return;
	found->start = code_position(local.start, false);
	found->end = code_position(local.end, true);
	set_module(found, code, &local.modules[0]);
	if (local.module_count == 1)
		return;
	*code->module = '\0';
	snprintf(found->name, sizeof(found->name), "local code in %.180s or %.180s",
		 local.modules[0].module, local.modules[1].module);
	found->flags = FUNCTION_LOCAL |
		       (haskell_symbol_is_own(&local.modules[1]) ? found->flags : FUNCTION_HASKELL);
}

/* A symbol's name stands, unless the source shows that it is a numbered part. */
static void add_source(struct code_name *found, struct haskell_code *code,
		       const struct code_index *index, uint64_t position)
{
	const bool has_name = *code->function.name, is_placed = found->flags & FUNCTION_HASKELL;
	const uint64_t address = (1 + (has_name ? found->start : position)) / 2;
	struct haskell_function function;
	struct source_place place;

	if (!info_table_map_find(&index->info_tables, &index->symbols.file, address, &place) &&
	    !(is_placed && ghc_dwarf_find(&index->dwarf, &index->symbols.file, address, &place)))
		return;
	if (!has_name) {
		found->start =
			max_u64(is_placed ? found->start : 0, code_position(place.start, true));
		found->end = min_u64(is_placed ? found->end : UINT64_MAX,
				     code_position(place.end, true));
	}
	if (*place.module && strcmp(place.module, code->module) != 0) {
		snprintf(code->module, sizeof(code->module), "%s", place.module);
		found->flags = FUNCTION_HASKELL | (found->flags & FUNCTION_OWN) |
			       (strcmp(place.module, "Main") ? 0 : FUNCTION_OWN);
	}
	/* In DWARF, render.step is a part of render. */
	if (!haskell_is_operator(place.function))
		place.function[strcspn(place.function, ".")] = '\0';
	haskell_function_of(&function, place.function);

	const size_t length = strlen(function.name);

	if (!length ||
	    (has_name &&
	     (strncmp(code->function.name, function.name, length) != 0 ||
	      code->function.name[length + strspn(code->function.name + length, "0123456789")])))
		return;
	memcpy(code->function.name, function.name, sizeof(function.name));
	snprintf(found->source, sizeof(found->source), "%s",
		 place.file + (strncmp(place.file, "./", 2) ? 0 : 2));
	found->line = place.line;
}

void code_name_find(struct code_name *found, const struct code_namer *namer, uint64_t position)
{
	const struct symbols *symbols = &namer->index->symbols;
	const uint64_t address = (position + 1) / 2;
	const size_t after = symbols_index_after(symbols, address);
	struct haskell_code code = {0};

	*found = (struct code_name){.start = position, .end = position + 1};
	if (!find_in_symbol(found, &code, namer, after - 1, position) &&
	    !(position % 2 && find_in_symbol(found, &code, namer, after - 2, position)) &&
	    !find_in_stubs(found, &symbols->file, address) && namer->index->is_haskell)
		find_in_gap(found, &code, symbols, after, address);
	if (!*found->name || found->flags & FUNCTION_HASKELL)
		add_source(found, &code, namer->index, position);

	if (*code.module && (*code.function.name || *code.function.instance)) {
		haskell_function_print(found->name, sizeof(found->name), code.module,
				       &code.function);
	} else if (*code.module) {
		snprintf(found->name, sizeof(found->name), "local code in %.300s", code.module);
		found->flags |= FUNCTION_LOCAL;
	} else if (!*found->name) {
		found->flags = FUNCTION_UNNAMED | (position % 2 ? FUNCTION_RETURN : 0);
	}
}
