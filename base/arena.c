#include "base/arena.h"

#include <gnu/libc-version.h>
#include <link.h>
#include <stdatomic.h>
#include <stdint.h>
#include <unistd.h>

#include "base/macros.h"

/* These read libc's variables, and the padding between them. */
#define UNCHECKED __attribute__((no_sanitize("address", "thread")))

#define ARENA_WORDS_MAX 512

/* Near the end of glibc's struct malloc_state. No other arena has been made while it is like this.
 */
struct arena_links {
	uintptr_t next;      /* the arena itself */
	uintptr_t next_free; /* 0 */
	uintptr_t threads;   /* 1: how many use it */
};

/* Each of our threads lowers the count as it ends, and glibc aborts if it would pass 0. */
#define THREADS_ADDED (UINT64_C(1) << 40)

static struct {
	ptrdiff_t variable_at; /* glibc's thread_arena, from `anchor` */
	size_t links_at;       /* within an arena; 0 if they were not found */
	uintptr_t arena;
	_Atomic pid_t pid; /* that made the offer. In a forked child, glibc counts anew. */
} offer;

/* Static thread-local variables lie at the same distances from each other in every thread. */
static __thread uintptr_t anchor __attribute__((tls_model("initial-exec")));

static uintptr_t *thread_arena(void)
{
	return (uintptr_t *)((uintptr_t)&anchor + offer.variable_at);
}

/* The end of the object's segment that holds the address, or 0. */
static uintptr_t segment_end(const struct dl_phdr_info *object, uintptr_t address)
{
	for (size_t i = 0; i < object->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
		const uintptr_t start = object->dlpi_addr + segment->p_vaddr;

		if (segment->p_type == PT_LOAD && segment->p_flags & PF_R &&
		    address - start < segment->p_memsz)
			return start + segment->p_memsz;
	}
	return 0;
}

/* Returns 0 unless the address is that of the main arena, which is one of libc's variables. */
UNCHECKED static size_t find_links(const struct dl_phdr_info *libc, uintptr_t arena)
{
	const uintptr_t end = arena % sizeof(arena) ? 0 : segment_end(libc, arena);

	for (size_t at = sizeof(arena);
	     at < ARENA_WORDS_MAX * sizeof(arena) && arena + at + sizeof(struct arena_links) <= end;
	     at += sizeof(arena)) {
		const struct arena_links *links = (const void *)(arena + at);

		if (links->next == arena && !links->next_free && links->threads == 1)
			return at;
	}
	return 0;
}

UNCHECKED static int search_libc(struct dl_phdr_info *object, size_t size UNUSED,
				 void *context UNUSED)
{
	const uintptr_t *variables = object->dlpi_tls_data;
	size_t count = 0;

	if (!variables || !segment_end(object, (uintptr_t)gnu_get_libc_version()))
		return 0;
	for (size_t i = 0; i < object->dlpi_phnum; i++)
		if (object->dlpi_phdr[i].p_type == PT_TLS)
			count = object->dlpi_phdr[i].p_memsz / sizeof(*variables);
	for (size_t i = 0; i < count && !offer.links_at; i++) {
		offer.links_at = find_links(object, variables[i]);
		offer.variable_at = (ptrdiff_t)((uintptr_t)&variables[i] - (uintptr_t)&anchor);
	}
	return 1;
}

UNCHECKED void arena_offer(void)
{
	static atomic_flag searched = ATOMIC_FLAG_INIT;

	if (!atomic_flag_test_and_set(&searched))
		dl_iterate_phdr(search_libc, NULL);
	if (!offer.links_at || !*thread_arena())
		return;

	struct arena_links *links = (void *)(*thread_arena() + offer.links_at);

	/* If another thread uses the arena, it could change the count while we do. */
	if (links->threads != 1)
		return;
	links->threads += THREADS_ADDED;
	offer.arena = *thread_arena();
	atomic_store(&offer.pid, getpid());
}

UNCHECKED void arena_join(void)
{
	if (atomic_load(&offer.pid) == getpid() && !*thread_arena())
		*thread_arena() = offer.arena;
}
