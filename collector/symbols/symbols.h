/* The symbols of an ELF file's code, by address. Their names stay in the file. */
#pragma once

#include "collector/symbols/elf_file.h"

#define SYMBOL_SIZE 4096

struct symbol {
	uint32_t address;
	uint32_t size; /* 0 if it is not stated */
	uint32_t name;
};

/* Zeroed means empty. */
struct symbols {
	struct elf_file file;
	struct buffer sorted; /* one for each address */
	uint64_t names_offset;
	bool has_locals; /* it is not stripped */
};

/* Takes the file over, unless it fails. Returns 0 or a negative errno. */
int symbols_read(struct symbols *symbols, struct elf_file *file);

/* Opens the file first. Gives -ESTALE if it is of another build. */
int symbols_init(struct symbols *symbols, const char *path, const struct build_id *build_id);

static inline size_t symbols_count(const struct symbols *symbols)
{
	return BUFFER_COUNT(&symbols->sorted, struct symbol);
}

/* NULL if the index is out of range. */
static inline const struct symbol *symbols_at(const struct symbols *symbols, size_t index)
{
	return index < symbols_count(symbols)
		       ? BUFFER_ITEMS(&symbols->sorted, struct symbol) + index
		       : NULL;
}

/* For a table that the caller has filled. */
void symbols_sort(struct symbols *symbols);

/* The index of the first symbol that starts after the address. */
size_t symbols_index_after(const struct symbols *symbols, uint64_t address);

/* Copies its name, cut to fit. It is empty if `symbol` is NULL. */
void symbols_read_name(const struct symbols *symbols, const struct symbol *symbol, char *name,
		       size_t size);

void symbols_finish(struct symbols *symbols);
