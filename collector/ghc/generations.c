#include "collector/ghc/generations.h"

#include <errno.h>
#include <string.h>

#define PAGE_WORDS 512
#define PAGES_SEARCHED 33
#define LEAST_ADDRESS 65536

/* The threaded runtime's generation has a lock and padding between these two parts. */
#define STRIDE_MAX 512

/* The start of a `generation` in rts/include/rts/storage/GC.h. */
struct generation_head {
	uint32_t number;
	uintptr_t blocks_and_counts[12];
	uintptr_t threads, weak_pointers;
	uintptr_t to; /* the next generation; the oldest points to itself */
	uint32_t collections;
};

/* Its end, which only a collection uses. */
struct generation_tail {
	uintptr_t old_blocks;
	uintptr_t others[9];
};

/* From rts/include/rts/storage/Block.h. A megablock starts with its blocks' descriptors. */
#define BLOCK_SIZE ((uintptr_t)1 << 12)
#define MEGABLOCK_SIZE ((uintptr_t)1 << 20)
#define BLOCK_IS_NONMOVING 1024
#define HEAP_LEAST_ADDRESS ((uintptr_t)1 << 33)

struct block_descriptor {
	uintptr_t start, others[4];
	uint16_t numbers[3], flags;
	uintptr_t rest[2];
};

static bool is_array(const struct ghc_process *process, uintptr_t at, void *context)
{
	struct ghc_generations *out = context;
	const size_t least = sizeof(struct generation_head) + sizeof(struct generation_tail);
	struct generation_head head;

	*out = (struct ghc_generations){at};
	while (out->count < GENERATIONS_MAX &&
	       ghc_memory_copy(process, at, &head, sizeof(head)) == sizeof(head) &&
	       head.number == out->count++ && head.threads >= LEAST_ADDRESS) {
		if (head.to == at)
			return true;
		if (!out->stride)
			out->stride = head.to - at;
		if (head.to != at + out->stride || out->stride < least || out->stride > STRIDE_MAX)
			break;
		at = head.to;
	}
	return false;
}

/* The runtime's variables lie near the global descriptor. Stops once `test` is true of one. */
static bool search_pointers(const struct ghc_memory *memory,
			    bool (*test)(const struct ghc_process *process, uintptr_t pointer,
					 void *context),
			    void *context)
{
	uintptr_t page[PAGE_WORDS];
	const uintptr_t middle = memory->global_at & -sizeof(page);

	for (size_t step = 0; step < PAGES_SEARCHED; step++) {
		const size_t distance = (step + 1) / 2 * sizeof(page);

		if (ghc_memory_copy(&memory->process,
				    step % 2 ? middle - distance : middle + distance, page,
				    sizeof(page)) != sizeof(page))
			continue;
		for (size_t i = 0; i < PAGE_WORDS; i++) {
			if (page[i] >= LEAST_ADDRESS && page[i] % sizeof(*page) == 0 &&
			    test(&memory->process, page[i], context))
				return true;
		}
	}
	return false;
}

int ghc_generations_find(const struct ghc_memory *memory, struct ghc_generations *out)
{
	if (search_pointers(memory, is_array, out))
		return 0;
	*out = (struct ghc_generations){0};
	return -ENOENT;
}

static bool note_if_nonmoving(const struct ghc_process *process, uintptr_t pointer, void *pointers)
{
	const uintptr_t block = pointer & -BLOCK_SIZE, megablock = pointer & -MEGABLOCK_SIZE;
	struct block_descriptor descriptor;

	if (pointer >= HEAP_LEAST_ADDRESS &&
	    ghc_memory_copy(process,
			    megablock + (block - megablock) / BLOCK_SIZE * sizeof(descriptor),
			    &descriptor, sizeof(descriptor)) == sizeof(descriptor) &&
	    descriptor.start == block && descriptor.flags & BLOCK_IS_NONMOVING)
		buffer_append(pointers, &pointer, sizeof(pointer));
	return false;
}

void ghc_generations_list_nonmoving(const struct ghc_memory *memory, struct buffer *pointers)
{
	search_pointers(memory, note_if_nonmoving, pointers);
}

bool ghc_generations_read(const struct ghc_process *process,
			  const struct ghc_generations *generations,
			  struct generation_state out[GENERATIONS_MAX])
{
	const size_t stride = generations->stride;
	const size_t size = stride ? generations->count * stride : sizeof(struct generation_head);
	uint8_t bytes[GENERATIONS_MAX * STRIDE_MAX];
	uint32_t collections = 0;

	if (ghc_memory_copy(process, generations->at, bytes, size) != (ssize_t)size)
		return false;
	for (size_t i = generations->count; i--;) {
		struct generation_tail tail = {0};
		struct generation_head head;

		memcpy(&head, bytes + i * stride, sizeof(head));
		/* With one generation its size is unknown, but then none is compacted in place. */
		if (stride)
			memcpy(&tail, bytes + (i + 1) * stride - sizeof(tail), sizeof(tail));
		collections += head.collections;
		out[i] = (struct generation_state){head.threads, collections, tail.old_blocks};
	}
	return true;
}
