#include "runtime/stacks/own_memory.h"

#include <errno.h>
#include <link.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/macros.h"

#define CODE_RANGES_MAX 1024

/* In the loader's order. A range is its first page, above 24 bits for its pages; or 0. */
#define RANGE_PAGES_BITS 24
static _Atomic uint64_t code_ranges[CODE_RANGES_MAX];

/* Linux reads the new mask before it refuses the action, -1. */
bool own_memory_can_read(uintptr_t address)
{
	if (address < PROBED_PAGE_BYTES)
		return false;
	syscall(SYS_rt_sigprocmask, -1, address & -sizeof(uint64_t), NULL, sizeof(uint64_t));
	return errno == EINVAL;
}

static const void *read_probed(struct haskell_memory *memory, uintptr_t address, size_t size)
{
	struct own_memory *own = container_of(memory, struct own_memory, memory);

	if (address + size < address || size > 16 * PROBED_PAGE_BYTES)
		return NULL;
	for (uintptr_t page = address / PROBED_PAGE_BYTES;
	     page <= (address + size - 1) / PROBED_PAGE_BYTES; page++) {
		uintptr_t *known = &own->pages[page % ARRAY_SIZE(own->pages)];

		if (!page || (*known != page && !own_memory_can_read(page * PROBED_PAGE_BYTES)))
			return NULL;
		*known = page;
	}
	return (const void *)address;
}

static const void *read_data(struct haskell_memory *memory, uintptr_t address, size_t size)
{
	return container_of(memory, struct own_memory, memory)->is_trusted
		       ? (const void *)address
		       : read_probed(memory, address, size);
}

static const void *read_code(struct haskell_memory *memory, uintptr_t address, size_t size)
{
	struct own_memory *own = container_of(memory, struct own_memory, memory);

	for (size_t i = 0; address - own->code_start >= own->code_size ||
			   size > own->code_size - (address - own->code_start);
	     i++) {
		const uint64_t range =
			i < CODE_RANGES_MAX
				? atomic_load_explicit(&code_ranges[i], memory_order_relaxed)
				: 0;

		if (!range)
			return NULL;
		own->code_start = (range >> RANGE_PAGES_BITS) * PROBED_PAGE_BYTES;
		own->code_size = range % (1u << RANGE_PAGES_BITS) * PROBED_PAGE_BYTES;
	}
	return (const void *)address;
}

struct own_memory own_memory_open(void)
{
	return (struct own_memory){{read_data, read_probed, read_code, .chunks_max = 4}};
}

static int add_object(struct dl_phdr_info *object, size_t size UNUSED, void *context)
{
	size_t *count = context;

	for (const ElfW(Phdr) *next = object->dlpi_phdr;
	     next < object->dlpi_phdr + object->dlpi_phnum && *count < CODE_RANGES_MAX; next++) {
		const uintptr_t start = object->dlpi_addr + next->p_vaddr;
		const uint64_t first = start / PROBED_PAGE_BYTES;

		if (next->p_type == PT_LOAD && !(~next->p_flags & (PF_R | PF_X)) && next->p_filesz)
			code_ranges[(*count)++] =
				first << RANGE_PAGES_BITS |
				((start + next->p_filesz - 1) / PROBED_PAGE_BYTES + 1 - first);
	}
	return 0;
}

void own_memory_find_code(void)
{
	size_t count = 0;

	dl_iterate_phdr(add_object, &count);
	while (count < CODE_RANGES_MAX && code_ranges[count])
		code_ranges[count++] = 0;
}
