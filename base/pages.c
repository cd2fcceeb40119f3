#include "base/pages.h"

#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "base/macros.h"

#define SHARE_OF_LIMIT 32

static struct {
	_Atomic uintptr_t start, end;
} mapped[16];
static atomic_uint mapped_count;

static void *map(size_t size, int flags, int fd)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, flags | MAP_NORESERVE, fd, 0);

	if (memory == MAP_FAILED)
		return NULL;

	const unsigned index = atomic_fetch_add(&mapped_count, 1) % ARRAY_SIZE(mapped);

	madvise(memory, size, MADV_NOHUGEPAGE);
	madvise(memory, size,
		MADV_DONTDUMP); /* which also keeps it apart from the host's mappings */
	mapped[index].start = (uintptr_t)memory;
	mapped[index].end = (uintptr_t)memory + size;
	return memory;
}

void *pages_reserve(size_t size)
{
	return map(size, MAP_PRIVATE | MAP_ANONYMOUS, -1);
}

void *pages_share(int fd, size_t size)
{
	return map(size, MAP_SHARED | (fd < 0 ? MAP_ANONYMOUS : 0), fd);
}

bool pages_are_ours(uintptr_t address)
{
	for (size_t i = 0; i < ARRAY_SIZE(mapped); i++)
		if (address >= mapped[i].start && address < mapped[i].end)
			return true;
	return false;
}

size_t pages_affordable(size_t size)
{
	struct rlimit64 space, data;

	if (prlimit64(0, RLIMIT_AS, NULL, &space) || prlimit64(0, RLIMIT_DATA, NULL, &data))
		return size;
	return min_u64(size, min_u64(space.rlim_cur, data.rlim_cur) / SHARE_OF_LIMIT);
}
