/* The build ID: an ELF note that is unique to one build of a program or library. */
#pragma once

#include <link.h>
#include <string.h>

/* Its first bytes. All zeros if there is none. */
struct build_id {
	uint8_t bytes[20];
};

/* Leaves `id` alone unless it is among these notes, whose start is aligned. */
static inline void build_id_find(struct build_id *id, const char *notes, size_t size)
{
	for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= size;) {
		const ElfW(Nhdr) *note = (const void *)(notes + at);
		size_t value = at + sizeof(*note) + (((size_t)note->n_namesz + 3) & ~(size_t)3);

		at = value + (((size_t)note->n_descsz + 3) & ~(size_t)3);
		if (at <= size && note->n_type == NT_GNU_BUILD_ID && note->n_namesz == 4 &&
		    !memcmp(note + 1, "GNU", 4))
			memcpy(id, notes + value,
			       note->n_descsz < sizeof(*id) ? note->n_descsz : sizeof(*id));
	}
}
