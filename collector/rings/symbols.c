#include "collector/rings/symbols.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

struct symbol {
	uint32_t address;
	uint32_t rank; /* among aliases, the lowest is shown */
	uint32_t name;
};

static bool read_at(int fd, void *bytes, size_t size, uint64_t offset)
{
	return pread(fd, bytes, size, (off_t)offset) == (ssize_t)size;
}

static bool read_section(int fd, const ElfW(Ehdr) * header, size_t index, ElfW(Shdr) * section)
{
	return read_at(fd, section, sizeof(*section), header->e_shoff + index * sizeof(*section));
}

static int compare_addresses(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;

	return (a->address > b->address) - (a->address < b->address);
}

static int compare_symbols(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;

	return a->address != b->address ? compare_addresses(a, b)
					: (a->rank > b->rank) - (a->rank < b->rank);
}

/* An undefined function with a value is one whose address is in a program's PLT. */
static int read_table(struct buffer *sorted, int fd, const ElfW(Shdr) * table)
{
	const size_t count = table->sh_size / sizeof(ElfW(Sym));
	ElfW(Sym) some[512];

	for (size_t i = 0; i < count; i++) {
		const ElfW(Sym) *entry = &some[i % ARRAY_SIZE(some)];

		if (entry == some &&
		    !read_at(fd, some, min_u64(count - i, ARRAY_SIZE(some)) * sizeof(*entry),
			     table->sh_offset + i * sizeof(*entry)))
			return -ENOEXEC;
		if (ELF64_ST_TYPE(entry->st_info) == STT_FUNC && entry->st_value)
			buffer_append(sorted,
				      &(struct symbol){entry->st_value, count - i, entry->st_name},
				      sizeof(struct symbol)); /* global ones come last */
	}
	if (sorted->failed || !sorted->size)
		return sorted->failed ? -ENOMEM : -ENODATA;
	qsort(sorted->bytes, BUFFER_COUNT(sorted, struct symbol), sizeof(struct symbol),
	      compare_symbols);
	return 0;
}

static int read_symbols(struct symbols *symbols, const struct build_id *build_id)
{
	const int fd = symbols->fd;
	ElfW(Ehdr) header;
	ElfW(Shdr) section, table = {0};
	struct build_id found = {0};
	uint32_t notes[256];

	if (!read_at(fd, &header, sizeof(header), 0) || memcmp(&header, ELFMAG, SELFMAG) != 0 ||
	    header.e_shentsize != sizeof(section))
		return -ENOEXEC;
	for (size_t i = 0; i < header.e_shnum && read_section(fd, &header, i, &section); i++) {
		size_t size = min_u64(section.sh_size, sizeof(notes));

		if (section.sh_type == SHT_NOTE && read_at(fd, notes, size, section.sh_offset))
			build_id_find(&found, (const char *)notes, size);
		if (section.sh_type == SHT_SYMTAB ||
		    (section.sh_type == SHT_DYNSYM && !table.sh_type))
			table = section;
	}
	if (memcmp(&found, build_id, sizeof(found)) != 0)
		return -ESTALE;
	if (!read_section(fd, &header, table.sh_link, &section))
		return -ENOEXEC;
	symbols->names_offset = section.sh_offset;
	symbols->has_locals = table.sh_type == SHT_SYMTAB;
	return read_table(&symbols->sorted, fd, &table);
}

int symbols_init(struct symbols *symbols, const char *path, const struct build_id *build_id)
{
	struct stat status;

	/* The path comes from the traced process, and merely opening a device can have effects. */
	*symbols = (struct symbols){0};
	if (stat(path, &status) || !S_ISREG(status.st_mode))
		return -ENOENT;
	*symbols = (struct symbols){.fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
	if (symbols->fd < 0)
		return -errno;

	int err = read_symbols(symbols, build_id);

	if (err) {
		close(symbols->fd);
		buffer_finish(&symbols->sorted);
		*symbols = (struct symbols){0};
	}
	return err;
}

bool symbols_find(const struct symbols *symbols, uint32_t address, char *name, size_t size)
{
	const struct symbol *all = BUFFER_ITEMS(&symbols->sorted, struct symbol);
	const struct symbol *found = all ? bsearch(&(struct symbol){address}, all,
						   BUFFER_COUNT(&symbols->sorted, struct symbol),
						   sizeof(*all), compare_addresses)
					 : NULL;

	if (!found)
		return false;
	while (found > all && found[-1].address == address)
		found--;

	ssize_t length =
		pread(symbols->fd, name, size - 1, (off_t)(symbols->names_offset + found->name));

	name[length > 0 ? length : 0] = '\0';
	return *name;
}

void symbols_finish(struct symbols *symbols)
{
	if (symbols->sorted.size)
		close(symbols->fd);
	buffer_finish(&symbols->sorted);
	*symbols = (struct symbols){0};
}
