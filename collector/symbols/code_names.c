#include "collector/symbols/code_names.h"

#include <stdio.h>
#include <stdlib.h>

#include "collector/symbols/haskell_names.h"
#include "eventlog/schema.h"

/* How far from a numbered part its function is looked for, in symbols. */
#define PARTS_MAX 48

static bool read_haskell(const struct symbols *symbols, size_t index, struct haskell_symbol *parsed)
{
	char symbol[1024];

	symbols_read_name(symbols, symbols_at(symbols, index), symbol, sizeof(symbol));
	return haskell_symbol_parse(parsed, symbol);
}

bool code_is_haskell(const struct symbols *symbols)
{
	struct haskell_symbol parsed;

	for (size_t i = 0; i < symbols_count(symbols); i += 1 + symbols_count(symbols) / 64) {
		if (read_haskell(symbols, i, &parsed) && *parsed.unit)
			return true;
	}
	return elf_file_section_named(&symbols->file, ".debug-ghc-link-info");
}

static bool in_same_module(const struct haskell_symbol *one, const struct haskell_symbol *other)
{
	return !strcmp(one->module, other->module) && !strcmp(one->unit, other->unit);
}

static bool has_function_nearby(const struct symbols *symbols, size_t index,
				const struct haskell_symbol *part, const char *name, size_t length)
{
	struct haskell_symbol other;
	struct haskell_function function;

	for (size_t i = index + 1; i <= index + PARTS_MAX && read_haskell(symbols, i, &other) &&
				   in_same_module(part, &other);
	     i++) {
		haskell_function_of(&function, other.name);
		if (!strncmp(function.name, name, length) && !function.name[length])
			return true;
	}
	return false;
}

static void name_local_code(struct code_name *found, const struct haskell_symbol *symbol)
{
	snprintf(found->name, sizeof(found->name), "local code in %.300s", symbol->module);
	found->flags = FUNCTION_HASKELL | FUNCTION_LOCAL |
		       (haskell_symbol_is_own(symbol) ? FUNCTION_OWN : 0);
}

static void name_haskell(struct code_name *found, const struct symbols *symbols, size_t index,
			 const struct haskell_symbol *symbol)
{
	struct haskell_function function;

	haskell_function_of(&function, symbol->name);
	name_local_code(found, symbol);
	if (!*function.name && !*function.instance)
		return;

	const size_t stem = haskell_stem_length(function.name);

	if (stem && has_function_nearby(symbols, index, symbol, function.name, stem))
		function.name[stem] = '\0';
	haskell_function_print(found->name, sizeof(found->name), symbol->module, &function);
	found->flags &= ~FUNCTION_LOCAL;
}

static void name_native(struct code_name *found, const struct code_namer *namer, char *symbol)
{
	char *demangled = demangle(namer->demangler, symbol);

	if (demangled)
		demangle_copy_bare(symbol, demangled);
	free(demangled);
	demangle_fit(found->name, sizeof(found->name), symbol);
	found->flags = namer->is_own ? FUNCTION_OWN : 0;
}

/* False if the position is not in that symbol. */
static bool name_symbol(struct code_name *found, const struct code_namer *namer, size_t index,
			uint64_t position)
{
	const struct symbol *symbol = symbols_at(namer->symbols, index);
	const struct symbol *next = symbols_at(namer->symbols, index + 1);
	struct haskell_symbol haskell;
	char text[SYMBOL_SIZE];

	if (!symbol)
		return false;
	symbols_read_name(namer->symbols, symbol, text, sizeof(text));

	const bool is_stg = !strncmp(text, "stg_", 4);
	const bool is_haskell = haskell_symbol_parse(&haskell, text);
	const uint64_t start = code_position(symbol->address, is_stg || is_haskell);
	const uint64_t end = code_position((uint64_t)symbol->address + symbol->size, is_haskell);

	if (position < start || position >= end)
		return false;
	found->start = start;
	found->end = next ? min_u64(end, code_position(next->address, true)) : end;
	if (is_haskell)
		name_haskell(found, namer->symbols, index, &haskell);
	else
		name_native(found, namer, text);
	if (is_stg)
		found->flags = FUNCTION_STG;
	return true;
}

/* Local functions have no symbols. `index` is that of the symbol after the gap. */
static void name_gap(struct code_name *found, const struct symbols *symbols, size_t index)
{
	const struct symbol *previous = symbols_at(symbols, index - 1);
	struct haskell_symbol after;

	if (!previous || !read_haskell(symbols, index, &after))
		return;
	name_local_code(found, &after);
	found->start = code_position((uint64_t)previous->address + previous->size, false);
	found->end = code_position(symbols_at(symbols, index)->address, true);
}

void code_name_find(struct code_name *found, const struct code_namer *namer, uint64_t position)
{
	const size_t after = symbols_index_after(namer->symbols, (position + 1) / 2);

	*found = (struct code_name){.start = position, .end = position + 1};
	if (!name_symbol(found, namer, after - 1, position) &&
	    !(position % 2 && name_symbol(found, namer, after - 2, position)))
		name_gap(found, namer->symbols, after);
	if (!*found->name)
		found->flags = FUNCTION_UNNAMED | (position % 2 ? FUNCTION_RETURN : 0);
}
