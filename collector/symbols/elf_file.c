#include "collector/symbols/elf_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"

struct build_id_text build_id_text(const struct build_id *id)
{
	struct build_id_text hex = {""};
	size_t size = sizeof(id->bytes);

	/* Linkers make ids of 8, 16 or 20 bytes. */
	while (size && !memcmp(id->bytes + size - 4, "\0\0\0", 4))
		size -= 4;
	for (size_t i = 0; i < size; i++)
		snprintf(hex.text + 2 * i, 3, "%02x", id->bytes[i]);
	return hex;
}

bool elf_file_read(const struct elf_file *file, void *bytes, size_t size, uint64_t offset)
{
	return pread(file->fd, bytes, size, (off_t)offset) == (ssize_t)size;
}

void elf_file_read_string(const struct elf_file *file, char *text, size_t size, uint64_t offset)
{
	const ssize_t length = pread(file->fd, text, size - 1, (off_t)offset);

	text[length > 0 ? length : 0] = '\0';
}

static int read_table(const struct elf_file *file, struct buffer *table, size_t size,
		      uint64_t offset)
{
	if (!buffer_append(table, NULL, size))
		return -ENOMEM;
	if (!elf_file_read(file, table->bytes, size, offset))
		buffer_finish(table);
	return 0;
}

static void read_notes(struct elf_file *file, uint64_t offset, uint64_t size)
{
	uint32_t notes[256];

	size = min_u64(size, sizeof(notes));
	if (elf_file_read(file, notes, size, offset))
		build_id_find(&file->build_id, (const char *)notes, size);
}

static int read_headers(struct elf_file *file)
{
	const ElfW(Ehdr) *header = &file->header;

	if (!elf_file_read(file, &file->header, sizeof(*header), 0) ||
	    memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
	    header->e_phentsize != sizeof(ElfW(Phdr)))
		return -ENOEXEC;
	if (read_table(file, &file->sections, header->e_shnum * sizeof(ElfW(Shdr)),
		       header->e_shoff) ||
	    read_table(file, &file->segments, header->e_phnum * sizeof(ElfW(Phdr)),
		       header->e_phoff))
		return -ENOMEM;

	/* A debug file's segments may be out of date, and a stripped file may have no sections. */
	buffer_for_each (const ElfW(Shdr), section, &file->sections) {
		if (section->sh_type == SHT_NOTE)
			read_notes(file, section->sh_offset, section->sh_size);
	}
	buffer_for_each (const ElfW(Phdr), segment, &file->segments) {
		if (segment->p_type == PT_NOTE && !file->sections.size)
			read_notes(file, segment->p_offset, segment->p_filesz);
	}
	return 0;
}

int elf_file_open(struct elf_file *file, const char *path)
{
	struct stat status;

	/* The path may come from the traced process, and merely opening a device can have effects.
	 */
	*file = (struct elf_file){0};
	if (stat(path, &status))
		return -errno;
	if (!S_ISREG(status.st_mode))
		return -ENOEXEC;
	file->fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (file->fd < 0)
		return -errno;
	file->is_open = true;

	const int err = fstat(file->fd, &status) ? -errno : read_headers(file);

	file->inode = status.st_ino;
	file->size = status.st_size;
	file->changed_ns = file_changed_ns(&status);
	if (err)
		elf_file_close(file);
	return err;
}

void elf_file_close(struct elf_file *file)
{
	if (file->is_open)
		close(file->fd);
	buffer_finish(&file->sections);
	buffer_finish(&file->segments);
	*file = (struct elf_file){0};
}

const ElfW(Shdr) * elf_file_section_at(const struct elf_file *file, size_t index)
{
	return index < BUFFER_COUNT(&file->sections, ElfW(Shdr))
		       ? BUFFER_ITEMS(&file->sections, ElfW(Shdr)) + index
		       : NULL;
}

const ElfW(Shdr) * elf_file_section_of_type(const struct elf_file *file, uint32_t type)
{
	buffer_for_each (const ElfW(Shdr), section, &file->sections) {
		if (section->sh_type == type)
			return section;
	}
	return NULL;
}

const ElfW(Shdr) * elf_file_section_named(const struct elf_file *file, const char *name)
{
	const ElfW(Shdr) *names = elf_file_section_at(file, file->header.e_shstrndx);
	char found[32];

	if (!names)
		return NULL;
	buffer_for_each (const ElfW(Shdr), section, &file->sections) {
		elf_file_read_string(file, found, sizeof(found),
				     names->sh_offset + section->sh_name);
		if (!strcmp(found, name))
			return section;
	}
	return NULL;
}

bool elf_file_offset_of(const struct elf_file *file, uint64_t address, uint64_t *offset)
{
	buffer_for_each (const ElfW(Shdr), section, &file->sections) {
		if (section->sh_type == SHT_PROGBITS && section->sh_flags & SHF_ALLOC &&
		    address - section->sh_addr < section->sh_size) {
			*offset = address - section->sh_addr + section->sh_offset;
			return true;
		}
	}
	return false;
}

bool elf_file_code_address(const struct elf_file *file, uint64_t offset, uint64_t *address)
{
	buffer_for_each (const ElfW(Phdr), segment, &file->segments) {
		if (segment->p_type == PT_LOAD && segment->p_flags & PF_X &&
		    offset - segment->p_offset <= segment->p_filesz) {
			*address = offset - segment->p_offset + segment->p_vaddr;
			return true;
		}
	}
	return false;
}
