#include "collector/symbols/symbols.h"

#include <errno.h>

/* The manual states this. They take 24 MiB. */
#define SYMBOLS_MAX (2u << 20)

#define FEW_SYMBOLS 48

static void sort_few(struct symbol *all, size_t count)
{
	for (size_t i = 1; i < count; i++) {
		const struct symbol moved = all[i];
		size_t at = i;

		for (; at && all[at - 1].address > moved.address; at--)
			all[at] = all[at - 1];
		all[at] = moved;
	}
}

/* A radix sort in place. qsort() takes twice the memory, and three times as long. */
/* NOLINTNEXTLINE(misc-no-recursion): once for each byte of an address */
static void sort_by_address(struct symbol *all, size_t count, int shift)
{
	uint32_t next[256], ends[256] = {0};

	if (count <= FEW_SYMBOLS) {
		sort_few(all, count);
		return;
	}
	for (size_t i = 0; i < count; i++)
		ends[all[i].address >> shift & 255]++;
	for (uint32_t digit = 0, start = 0; digit < 256; start = ends[digit++]) {
		next[digit] = start;
		ends[digit] += start;
	}
	for (uint32_t digit = 0, start = 0; digit < 256; start = ends[digit++]) {
		while (next[digit] < ends[digit]) {
			struct symbol *from = &all[next[digit]];
			const struct symbol moved = *from;
			struct symbol *place = &all[next[moved.address >> shift & 255]++];

			*from = *place;
			*place = moved;
		}
		if (shift)
			sort_by_address(all + start, ends[digit] - start, shift - 8);
	}
}

void symbols_sort(struct symbols *symbols)
{
	sort_by_address(BUFFER_ITEMS(&symbols->sorted, struct symbol), symbols_count(symbols), 24);
}

/* Of two names for one function, as read and __GI___libc_read, the plainer is better. */
static bool is_better_alias(const struct symbols *symbols, const struct symbol *one,
			    const struct symbol *other)
{
	char names[2][64];

	if (one->size != other->size)
		return one->size > other->size;
	symbols_read_name(symbols, one, names[0], sizeof(*names));
	symbols_read_name(symbols, other, names[1], sizeof(*names));

	const size_t ranks[] = {64 * strspn(names[0], "_") + strcspn(names[0], "@"),
				64 * strspn(names[1], "_") + strcspn(names[1], "@")};

	return ranks[0] != ranks[1] ? ranks[0] < ranks[1] : strcmp(names[0], names[1]) < 0;
}

static void drop_aliases(struct symbols *symbols)
{
	struct symbol *all = BUFFER_ITEMS(&symbols->sorted, struct symbol);
	size_t kept = 0;

	for (size_t i = 0; i < symbols_count(symbols); i++) {
		if (!kept || all[kept - 1].address != all[i].address)
			all[kept++] = all[i];
		else if (is_better_alias(symbols, &all[i], &all[kept - 1]))
			all[kept - 1] = all[i];
	}
	symbols->sorted.size = kept * sizeof(*all);
}

/*
 * GHC gives some code the type of data, or none. An undefined function with a value is one whose
 * address is in a program's PLT.
 */
static bool is_code(const struct elf_file *file, const ElfW(Sym) * entry)
{
	const ElfW(Shdr) *section = elf_file_section_at(file, entry->st_shndx);
	const unsigned type = ELF64_ST_TYPE(entry->st_info);

	if (!entry->st_value || !entry->st_name || entry->st_value > UINT32_MAX ||
	    entry->st_size > UINT32_MAX)
		return false;
	return type == STT_FUNC || (section && section->sh_flags & SHF_EXECINSTR &&
				    (type == STT_OBJECT || type == STT_NOTYPE));
}

static int read_table(struct symbols *symbols, const ElfW(Shdr) * table)
{
	const size_t count = table->sh_size / sizeof(ElfW(Sym));
	ElfW(Sym) some[1024];

	if (table->sh_size > symbols->file.size)
		return -ENOEXEC;
	/* Only the part that is used becomes resident. */
	if (!buffer_reserve(&symbols->sorted, min_u64(count, SYMBOLS_MAX) * sizeof(struct symbol)))
		return -ENOMEM;
	for (size_t i = 0; i < count; i++) {
		const ElfW(Sym) *entry = &some[i % ARRAY_SIZE(some)];

		if (entry == some &&
		    !elf_file_read(&symbols->file, some,
				   min_u64(count - i, ARRAY_SIZE(some)) * sizeof(*entry),
				   table->sh_offset + i * sizeof(*entry)))
			return -ENOEXEC;
		if (!is_code(&symbols->file, entry))
			continue;
		if (symbols_count(symbols) == SYMBOLS_MAX)
			return -EFBIG;
		buffer_append(&symbols->sorted,
			      &(struct symbol){entry->st_value, entry->st_size, entry->st_name},
			      sizeof(struct symbol));
	}
	symbols_sort(symbols);
	drop_aliases(symbols);
	buffer_trim(&symbols->sorted, 0);
	return 0;
}

int symbols_read(struct symbols *symbols, struct elf_file *file)
{
	const ElfW(Shdr) *table = elf_file_section_of_type(file, SHT_SYMTAB)
					  ?: elf_file_section_of_type(file, SHT_DYNSYM);
	const ElfW(Shdr) *names = table ? elf_file_section_at(file, table->sh_link) : NULL;

	*symbols = (struct symbols){.file = *file};
	if (names) {
		symbols->names_offset = names->sh_offset;
		symbols->has_locals = table->sh_type == SHT_SYMTAB;
	}

	const int err = names ? read_table(symbols, table) : 0;

	if (err) {
		buffer_finish(&symbols->sorted);
		*symbols = (struct symbols){0};
	} else {
		*file = (struct elf_file){0};
	}
	return err;
}

int symbols_init(struct symbols *symbols, const char *path, const struct build_id *build_id)
{
	struct elf_file file;
	int err = elf_file_open(&file, path);

	*symbols = (struct symbols){0};
	if (!err && memcmp(&file.build_id, build_id, sizeof(*build_id)) != 0)
		err = -ESTALE;
	if (!err)
		err = symbols_read(symbols, &file);
	elf_file_close(&file);
	return err;
}

size_t symbols_index_after(const struct symbols *symbols, uint64_t address)
{
	size_t low = 0, high = symbols_count(symbols);

	while (low < high) {
		const size_t middle = (low + high) / 2;

		if (BUFFER_ITEMS(&symbols->sorted, struct symbol)[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

void symbols_read_name(const struct symbols *symbols, const struct symbol *symbol, char *name,
		       size_t size)
{
	*name = '\0';
	if (symbol)
		elf_file_read_string(&symbols->file, name, size,
				     symbols->names_offset + symbol->name);
}

void symbols_finish(struct symbols *symbols)
{
	elf_file_close(&symbols->file);
	buffer_finish(&symbols->sorted);
	*symbols = (struct symbols){0};
}
