#include "collector/probes/copied_stack.h"

#include <unistd.h>

_Static_assert(COPIED_REGISTERS == SAMPLE_REGISTERS, "a sample has all of a frame's registers");

static const void *read_copy(struct haskell_memory *memory, uintptr_t address, size_t size)
{
	const struct copied_sample *sample =
		container_of(memory, struct copied_stacks, memory)->sample;
	const char *at = (const char *)(sample + 1), *end = at + sample->size;

	for (const struct copied_region *region; at < end; at += region->size) {
		region = (const void *)at;
		at += sizeof(*region);
		if (size <= region->size && address - region->address <= region->size - size)
			return at + (address - region->address);
	}
	return NULL;
}

static const void *read_constant(struct haskell_memory *memory, uintptr_t address, size_t size)
{
	struct copied_stacks *stacks = container_of(memory, struct copied_stacks, memory);
	struct cached_bytes *cached = &stacks->cache[hash_mix(address) % CACHED_INFO_TABLES];

	if (cached->address == address && cached->size == size)
		return cached->words;
	cached->size = 0;
	if (size > sizeof(cached->words) ||
	    pread(stacks->memory_fd, cached->words, size, (off_t)address) != (ssize_t)size)
		return NULL;
	cached->address = address;
	cached->size = size;
	return cached->words;
}

static const void *read_code(struct haskell_memory *memory, uintptr_t address, size_t size)
{
	return unwinder_has_code_at(container_of(memory, struct copied_stacks, memory)->unwinder,
				    address)
		       ? read_constant(memory, address, size)
		       : NULL;
}

/*
 * Haskell code has no unwinding tables, so `frame` is the first in it, with Haskell's registers put
 * back. Returns the id of the Haskell thread, or 0. It appends that one's frames, or else a gap.
 */
static uint32_t walk_haskell(struct copied_stacks *stacks, const struct native_frame *frame,
			     struct unwound_stack *out)
{
	struct haskell_memory *memory = &stacks->memory;
	const uintptr_t cap = stacks->sample->cap;
	const uintptr_t tso = haskell_read_word(memory, cap + CAP_CURRENT_TSO);
	struct haskell_layout layout;
	struct haskell_chunk top;

	/* In a safe call the registers stay, while the capability may run some other thread. */
	if (frame->unknown & (1 << DWARF_R13 | 1 << DWARF_RBP) ||
	    frame->registers[DWARF_R13] != cap + CAP_REGISTERS ||
	    !haskell_find_layout(memory, tso, cap, &layout) ||
	    !haskell_read_top(memory, layout, tso, &top) ||
	    !haskell_chunk_holds(&top, frame->registers[DWARF_RBP])) {
		out->addresses[out->count++] = 0;
		return 0;
	}
	top.sp = frame->registers[DWARF_RBP];

	const int count =
		haskell_walk(memory, layout, top, START_NEAR_FRAME, out->addresses + out->count);

	if (count < 0)
		out->addresses[out->count] = 0;
	out->count += count < 0 ? 1 : count;
	return haskell_read_word(memory, tso + layout.id_at);
}

/* One of the runtime's workers may only ever be seen to collect garbage. */
static bool is_runtimes(const struct copied_sample *sample)
{
	const size_t length = strnlen(sample->comm, sizeof(sample->comm));

	return sample->cap || !strncmp(sample->comm, "ghc_worker", sizeof(sample->comm)) ||
	       (length > 2 && !memcmp(sample->comm + length - 2, ":w", 2));
}

struct stack_sample_fields copied_stacks_walk(struct copied_stacks *stacks,
					      const struct copied_sample *sample,
					      struct unwound_stack *out)
{
	const struct copied_region *c_stack = (const void *)(sample + 1);
	struct stack_sample_fields fields = {sample->thread};
	struct native_frame frame = {0};

	stacks->sample = sample;
	stacks->memory =
		(struct haskell_memory){read_copy, read_constant, read_code, COPIED_CHUNKS_MAX};
	memcpy(frame.registers, sample->registers, sizeof(frame.registers));
	if (!unwinder_walk(
		    stacks->unwinder, &frame,
		    (struct strview){(const char *)(c_stack + 1), sample->size ? c_stack->size : 0},
		    out))
		fields.haskell_thread = walk_haskell(stacks, &frame, out);
	else if (stacks->has_log && is_runtimes(sample))
		fields.flags = SAMPLE_OF_RUNTIME;
	return fields;
}
