#include "collector/probes/image.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/proc.h"
#include "collector/probes/libraries.h"

#define NOTE_USDT 3

/* NOLINTNEXTLINE(bugprone-reserved-identifier): the C++ ABI's */
char *__cxa_demangle(const char *name, char *out, size_t *size, int *status);

char *image_demangle(const char *name)
{
	return strncmp(name, "_Z", 2) ? NULL : __cxa_demangle(name, NULL, NULL, NULL);
}

static bool starts_with(const char *text, const char *start)
{
	return !strncmp(text, start, strlen(start));
}

static bool has_haskell(const struct image *image)
{
	buffer_for_each (const struct image_function, function, &image->functions) {
		if (starts_with(function->name, "stg_") || starts_with(function->name, "ZCMain_"))
			return true;
	}
	return starts_with(basename(image->path), "libHS");
}

/* The name of Haskell code has a module. */
bool image_is_haskell_code(const struct image *image, const struct image_function *function)
{
	const char *name = function->name;
	const char *suffix = strrchr(name, '_');

	if (!image->has_haskell)
		return false;
	return starts_with(name, "stg_") ||
	       (suffix && (!strcmp(suffix, "_info") || !strcmp(suffix, "_slow")) &&
		strpbrk(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ"));
}

static void read_functions(struct image *image, Elf_Data *data, size_t names)
{
	GElf_Sym symbol;

	for (int i = 0; libelf.gelf_getsym(data, i, &symbol); i++) {
		int type = GELF_ST_TYPE(symbol.st_info);
		struct image_function function = {
			libelf.elf_strptr(image->elf, names, symbol.st_name), symbol.st_value,
			symbol.st_size, type == STT_GNU_IFUNC};

		if ((type == STT_FUNC || function.is_ifunc) && symbol.st_shndx != SHN_UNDEF &&
		    function.name)
			buffer_append(&image->functions, &function, sizeof(function));
	}
}

/* A note has three addresses (the probe, .stapsdt.base and the semaphore), then its names. */
static void read_probes(struct image *image, Elf_Data *data, uint64_t note_base)
{
	size_t name_at, body_at;
	uint64_t addresses[3];
	GElf_Nhdr note;

	for (size_t at = 0; (at = libelf.gelf_getnote(data, at, &note, &name_at, &body_at));) {
		const char *body = (const char *)data->d_buf + body_at, *end = body + note.n_descsz;

		if (note.n_type != NOTE_USDT || note.n_descsz <= sizeof(addresses) || end[-1])
			continue;
		memcpy(addresses, body, sizeof(addresses));

		const char *provider = body + sizeof(addresses), *name = strchr(provider, 0) + 1;
		uint64_t shift = note_base ? note_base - addresses[1] : 0; /* by prelinking */
		struct image_probe probe = {provider, name, addresses[0] + shift,
					    addresses[2] ? addresses[2] + shift : 0};

		if (name >= end)
			continue;
		probe.arguments = strchr(name, 0) + 1 < end ? strchr(name, 0) + 1 : "";
		buffer_append(&image->probes, &probe, sizeof(probe));
	}
}

static int compare_functions(const void *a, const void *b)
{
	const struct image_function *x = a, *y = b;

	return x->address != y->address ? (x->address < y->address ? -1 : 1)
					: strcmp(x->name, y->name);
}

static int read_sections(struct image *image)
{
	Elf_Data *notes = NULL;
	uint64_t note_base = 0;
	GElf_Ehdr file;
	GElf_Shdr head;
	size_t names;

	if (!libelf.gelf_getehdr(image->elf, &file) || file.e_machine != EM_X86_64 ||
	    file.e_ident[EI_CLASS] != ELFCLASS64 || libelf.elf_getshdrstrndx(image->elf, &names))
		return -ENOEXEC;
	for (Elf_Scn *section = NULL; (section = libelf.elf_nextscn(image->elf, section));) {
		const char *name = libelf.gelf_getshdr(section, &head)
					   ? libelf.elf_strptr(image->elf, names, head.sh_name)
					   : NULL;

		if (!name)
			continue;
		if (head.sh_type == SHT_SYMTAB || head.sh_type == SHT_DYNSYM)
			read_functions(image, libelf.elf_getdata(section, NULL), head.sh_link);
		else if (!strcmp(name, ".note.stapsdt"))
			notes = libelf.elf_getdata(section, NULL);
		else if (!strcmp(name, ".stapsdt.base"))
			note_base = head.sh_addr;
		else if (!strncmp(name, ".plt", 4))
			buffer_append(&image->stubs, &head, sizeof(head));
		image->catches |= !strcmp(name, ".gcc_except_table");
		image->is_go |= strstr(name, ".gopclntab") || !strcmp(name, ".go.buildinfo");
	}
	if (notes)
		read_probes(image, notes, note_base);
	if (image->functions.size)
		qsort(image->functions.bytes,
		      BUFFER_COUNT(&image->functions, struct image_function),
		      sizeof(struct image_function), compare_functions);
	return image->functions.failed || image->probes.failed || image->stubs.failed ? -ENOMEM : 0;
}

static void image_destroy(struct image *image)
{
	buffer_finish(&image->functions);
	buffer_finish(&image->probes);
	buffer_finish(&image->stubs);
	libelf.elf_end(image->elf);
	close(image->fd);
	free(image->path);
	free(image);
}

/* `open_path` is where we can open the file. `path` is its name in the process. */
static int add(struct buffer *images, const char *open_path, const char *path, struct image **out)
{
	struct stat file;

	if (stat(open_path, &file))
		return -errno;
	if (!S_ISREG(file.st_mode))
		return -ENOEXEC;
	for (size_t i = 0; i < BUFFER_COUNT(images, struct image *); i++) {
		*out = BUFFER_ITEMS(images, struct image *)[i];
		if ((*out)->device == file.st_dev && (*out)->inode == file.st_ino)
			return 0;
	}

	struct image *image = *out = malloc(sizeof(*image));

	if (!image)
		return -ENOMEM;
	*image = (struct image){open(open_path, O_RDONLY | O_CLOEXEC | O_NONBLOCK), NULL,
				file.st_dev, file.st_ino};

	int err = image->fd < 0 ? -errno : 0;

	libelf.elf_version(EV_CURRENT);
	image->elf = libelf.elf_begin(image->fd, ELF_C_READ_MMAP, NULL);
	image->path = strdup(path);
	err = err ? err : read_sections(image);
	if (!err && (!image->path || !buffer_append(images, &image, sizeof(struct image *))))
		err = -ENOMEM;
	if (err)
		image_destroy(image);
	else
		image->has_haskell = has_haskell(image);
	return err;
}

int images_add_path(struct buffer *images, pid_t pid, const char *path, struct image **out)
{
	char open_path[PATH_MAX + 32];

	snprintf(open_path, sizeof(open_path), "/proc/%d/root%s", pid, path);
	return add(images, *path == '/' ? open_path : path, path, out);
}

/* map_files leads even to a file that an upgrade has replaced, but takes more privilege. */
static int add_mapping(struct buffer *images, pid_t pid, const struct mapping *mapping)
{
	const char *path = mapping->path;
	struct image *image;

	if (!path || mapping->mode[2] != 'x')
		return 0;

	struct proc_path open_path =
		proc_path(pid, "map_files/%lx-%lx", mapping->start, mapping->end);
	int err = add(images, open_path.text, path, &image);

	if (err == -EPERM || err == -EACCES)
		err = images_add_path(images, pid, path, &image);
	return err == -ENOEXEC || err == -ENOENT ? 0 : err;
}

int images_add_mapped(struct buffer *images, pid_t pid)
{
	struct buffer maps = {0};
	struct image *program = NULL;
	const struct proc_path open_path = proc_path(pid, "exe");
	char path[PATH_MAX] = "";
	int err = readlink(open_path.text, path, sizeof(path) - 1) < 0
			  ? -errno
			  : add(images, open_path.text, path, &program);

	if (err || !program)
		return err == -ENOENT ? -ESRCH : err;
	program->is_program = true;
	err = file_read(proc_path(pid, "maps").text, &maps);

	char *rest = (char *)maps.bytes;

	for (struct mapping mapping; !err && (mapping = proc_next_mapping(&rest)).end;)
		err = add_mapping(images, pid, &mapping);
	buffer_finish(&maps);
	return err == -ENOENT ? -ESRCH : err;
}

void images_finish(struct buffer *images)
{
	for (size_t i = 0; i < BUFFER_COUNT(images, struct image *); i++)
		image_destroy(BUFFER_ITEMS(images, struct image *)[i]);
	buffer_finish(images);
}

uint64_t image_offset(const struct image *image, uint64_t address)
{
	GElf_Phdr segment;

	for (int i = 0; libelf.gelf_getphdr(image->elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz)
			return address - segment.p_vaddr + segment.p_offset;
	}
	return 0;
}

const uint8_t *image_code(const struct image *image, uint64_t address, size_t *size)
{
	const uint8_t *file = (const uint8_t *)libelf.elf_rawfile(image->elf, size);
	uint64_t offset = image_offset(image, address);

	if (!file || !offset || offset >= *size)
		return NULL;
	*size -= offset;
	return file + offset;
}

static int compare_address(const void *address, const void *item)
{
	const struct image_function *function = item;
	uint64_t at = *(const uint64_t *)address;

	return at < function->address ? -1 : at - function->address >= function->size;
}

const struct image_function *image_function_at(const struct image *image, uint64_t address)
{
	size_t count = BUFFER_COUNT(&image->functions, struct image_function);

	return count ? bsearch(&address, image->functions.bytes, count,
			       sizeof(struct image_function), compare_address)
		     : NULL;
}

uint64_t image_symbol_address(const struct image *image, const char *name)
{
	uint64_t address = 0;
	GElf_Shdr head;
	GElf_Sym symbol;

	for (Elf_Scn *section = NULL; (section = libelf.elf_nextscn(image->elf, section));) {
		if (!libelf.gelf_getshdr(section, &head) ||
		    (head.sh_type != SHT_SYMTAB && head.sh_type != SHT_DYNSYM))
			continue;

		Elf_Data *data = libelf.elf_getdata(section, NULL);

		for (int i = 0; libelf.gelf_getsym(data, i, &symbol); i++) {
			const char *own =
				libelf.elf_strptr(image->elf, head.sh_link, symbol.st_name);

			if (!own || symbol.st_shndx == SHN_UNDEF || strcmp(own, name) != 0)
				continue;
			if (address && address != symbol.st_value)
				return 0;
			address = symbol.st_value;
		}
	}
	return address;
}

bool image_is_stub(const struct image *image, uint64_t address)
{
	for (size_t i = 0; i < BUFFER_COUNT(&image->stubs, GElf_Shdr); i++) {
		const GElf_Shdr *section = &BUFFER_ITEMS(&image->stubs, GElf_Shdr)[i];

		if (address - section->sh_addr < section->sh_size)
			return true;
	}
	return false;
}
