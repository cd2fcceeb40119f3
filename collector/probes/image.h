/* The ELF files that a process runs: their functions and USDT probes. */
#pragma once

#include <gelf.h>
#include <sys/types.h>

#include "base/buffer.h"

struct image_function {
	const char *name; /* as the linker has it */
	uint64_t address, size;
	bool is_ifunc; /* it only picks the code that will run */
};

struct image_probe {
	const char *provider, *name;
	uint64_t address, semaphore; /* that is 0 if there is none */
	const char *arguments;       /* where they are, as the compiler wrote it */
};

struct image {
	int fd;
	Elf *elf;
	dev_t device;
	ino_t inode;
	char *path; /* as the process sees it; escape it */
	bool is_program, is_go, has_haskell;
	bool catches;            /* it has handlers for exceptions */
	struct buffer functions; /* by address */
	struct buffer probes;
	struct buffer stubs; /* of GElf_Shdr: the sections that lead to other files */
};

/* `images` is of struct image *, and holds no file twice. These return 0 or a negative errno. */
int images_add_mapped(struct buffer *images, pid_t pid);

/* A file that the process may not have loaded yet. `out` is it, even if it was there already. */
int images_add_path(struct buffer *images, pid_t pid, const char *path, struct image **out);
void images_finish(struct buffer *images);

/* Where an address lies in the file; 0 if nowhere. */
uint64_t image_offset(const struct image *image, uint64_t address);

/* Each is NULL if there is none. */
const uint8_t *image_code(const struct image *image, uint64_t address, size_t *size);
const struct image_function *image_function_at(const struct image *image, uint64_t address);

/* Of a function or a variable. 0 if there is none, or if several have that name. */
uint64_t image_symbol_address(const struct image *image, const char *name);

/* Haskell code is jumped to and never returns, so a probe cannot time it. */
bool image_is_haskell_code(const struct image *image, const struct image_function *function);

bool image_is_stub(const struct image *image, uint64_t address);

/* The function's name as its source has it, to be freed. NULL if that is the linker's name. */
char *image_demangle(const char *name);
