/* An ELF file, which may hold anything. It is never mapped, so it may shrink meanwhile. */
#pragma once

#include "base/buffer.h"
#include "base/build_id.h"

/* Zeroed means closed. */
struct elf_file {
	bool is_open;
	int fd;
	uint64_t inode, size, changed_ns;
	ElfW(Ehdr) header;
	struct buffer sections; /* of ElfW(Shdr) */
	struct buffer segments; /* of ElfW(Phdr) */
	struct build_id build_id;
};

/* In hexadecimal, and empty if there is none. Lasts to the end of the statement. */
struct build_id_text {
	char text[2 * sizeof(struct build_id) + 1];
};

struct build_id_text build_id_text(const struct build_id *id);

/* Returns 0 or a negative errno: -ENOEXEC if it is not an ELF file of this machine's kind. */
int elf_file_open(struct elf_file *file, const char *path);
void elf_file_close(struct elf_file *file);

/* False unless all the bytes are there. */
bool elf_file_read(const struct elf_file *file, void *bytes, size_t size, uint64_t offset);

/* Copies a string, cut to fit. It is empty if it cannot be read. */
void elf_file_read_string(const struct elf_file *file, char *text, size_t size, uint64_t offset);

/* These return NULL if there is none. */
const ElfW(Shdr) * elf_file_section_at(const struct elf_file *file, size_t index);
const ElfW(Shdr) * elf_file_section_of_type(const struct elf_file *file, uint32_t type);
const ElfW(Shdr) * elf_file_section_named(const struct elf_file *file, const char *name);

/* Where the file has the bytes of an address. A debug file does not have them. */
bool elf_file_offset_of(const struct elf_file *file, uint64_t address, uint64_t *offset);

/* The address at which the linker put the code at this offset. False if that is no code. */
bool elf_file_code_address(const struct elf_file *file, uint64_t offset, uint64_t *address);
