#include "runtime/stacks/haskell_stack.h"

#include "base/macros.h"

#define WORD sizeof(uintptr_t)

#define CHUNK_WORDS_MAX (1u << 24)

#define PREFETCH_BYTES 2048
#define SKIPPED_WORDS_MAX 32
#define INNER_STEPS_MAX 256
#define STEPS_MAX 4500 /* enough to cross one more chunk of the usual 32 KiB */

enum closure_type {
	RET_SMALL = 30,
	RET_BIG = 31,
	RET_FUN = 32,
	UPDATE_FRAME = 33,
	CATCH_FRAME = 34,
	UNDERFLOW_FRAME = 35,
	STOP_FRAME = 36,
	STACK = STACK_CLOSURE_TYPE,
	ATOMICALLY_FRAME = 55,
	CATCH_RETRY_FRAME = 56,
	CATCH_STM_FRAME = 57,
	ANN_FRAME = 65,
};

/* It lies just before the code that it describes. */
struct info_table {
	uint64_t layout;
	uint32_t type, unused;
};

struct chunk_head {
	uint32_t words, flags;
	uintptr_t sp;
};

UNCHECKED uintptr_t haskell_read_word(struct haskell_memory *memory, uintptr_t address)
{
	const volatile uintptr_t *word =
		address % WORD ? NULL : memory->data(memory, address, WORD);

	return word ? *word : 0;
}

UNCHECKED static struct info_table read_table(struct haskell_memory *memory, uintptr_t address)
{
	const struct info_table *table =
		address % WORD ? NULL
			       : memory->code(memory, address - sizeof(*table), sizeof(*table));

	return table ? *table : (struct info_table){0};
}

static bool is_chunk(struct haskell_memory *memory, uintptr_t address)
{
	return read_table(memory, haskell_read_word(memory, address)).type == STACK;
}

bool haskell_find_layout(struct haskell_memory *memory, uintptr_t tso, uintptr_t cap,
			 struct haskell_layout *out)
{
	for (size_t at = TSO_CAP_LEAST; tso && cap && at <= TSO_CAP_MAX; at += WORD) {
		if (haskell_read_word(memory, tso + at) != cap)
			continue;

		const size_t plain_at = HEADER_BYTES + TSO_STACK_AFTER_HEADER;
		const bool is_plain = is_chunk(memory, haskell_read_word(memory, tso + plain_at));

		*out = (struct haskell_layout){
			at, at - TSO_ID_BEFORE_CAP,
			is_plain ? plain_at : PROFILED_HEADER_BYTES + TSO_STACK_AFTER_HEADER};
		return true;
	}
	return false;
}

UNCHECKED static bool read_chunk(struct haskell_memory *memory, struct haskell_layout layout,
				 uintptr_t address, struct haskell_chunk *out)
{
	const uintptr_t head_at = address + layout.stack_at - TSO_STACK_AFTER_HEADER;
	const volatile struct chunk_head *head =
		is_chunk(memory, address) ? memory->data(memory, head_at, sizeof(*head)) : NULL;
	const size_t words = head ? head->words : 0;

	if (!words || words > CHUNK_WORDS_MAX)
		return false;
	*out = (struct haskell_chunk){head_at + sizeof(*head), head->sp,
				      head_at + sizeof(*head) + words * WORD};
	return true;
}

bool haskell_read_top(struct haskell_memory *memory, struct haskell_layout layout, uintptr_t tso,
		      struct haskell_chunk *out)
{
	return read_chunk(memory, layout, haskell_read_word(memory, tso + layout.stack_at), out);
}

struct stack_walk {
	struct haskell_memory *memory;
	size_t stop_frame_bytes; /* it is a closure's header */
	uintptr_t *frames;
	size_t inner, outer; /* how many each end has had. The outer end keeps its last few */
	uintptr_t latest;
	size_t steps;
	bool has_gap;
	uintptr_t outer_frames[HASKELL_OUTER_FRAMES];
};

static bool is_past_inner_end(const struct stack_walk *walk)
{
	return walk->inner == HASKELL_INNER_FRAMES || walk->steps >= INNER_STEPS_MAX;
}

static void keep(struct stack_walk *walk, uintptr_t address)
{
	if (address == walk->latest)
		return;
	walk->latest = address;
	if (is_past_inner_end(walk))
		walk->outer_frames[walk->outer++ % HASKELL_OUTER_FRAMES] = address;
	else
		walk->frames[walk->inner++] = address;
}

static void leave_gap(struct stack_walk *walk)
{
	walk->has_gap = true;
	walk->outer = walk->latest = 0;
}

/* With its address; 0 if it is no frame that we know. */
UNCHECKED static size_t frame_words(struct haskell_memory *memory, struct info_table table,
				    uintptr_t address)
{
	const uint64_t *size;

	switch (table.type) {
	case RET_SMALL:
	case UPDATE_FRAME:
	case CATCH_FRAME:
	case ATOMICALLY_FRAME ... CATCH_STM_FRAME:
	case ANN_FRAME:
	case STOP_FRAME:
		return 1 + table.layout % 64;
	case RET_BIG:
		address += (int32_t)table.layout;
		size = address % WORD ? NULL : memory->constant(memory, address, WORD);
		return size && *size < CHUNK_WORDS_MAX ? 1 + *size : 0;
	case RET_FUN:
		return 3; /* and so many more as the next word says */
	case UNDERFLOW_FRAME:
		return 2;
	default:
		return 0;
	}
}

enum chunk_end {
	CHUNK_IS_BAD,
	CHUNK_IS_LAST, /* that the walk will look at */
	CHUNK_HAS_OLDER,
};

static uint32_t type_at(struct haskell_memory *memory, uintptr_t frame)
{
	return read_table(memory, haskell_read_word(memory, frame)).type;
}

/* Past the inner end, only the oldest chunk is worth walking. */
UNCHECKED static enum chunk_end walk_chunk(struct stack_walk *walk,
					   const struct haskell_chunk *chunk, bool trusts_first)
{
	struct haskell_memory *memory = walk->memory;
	const bool is_oldest = type_at(memory, chunk->end - walk->stop_frame_bytes) == STOP_FRAME;
	const size_t count = (chunk->end - chunk->sp) / WORD;

	if (!haskell_chunk_holds(chunk, chunk->sp) ||
	    (!is_oldest && type_at(memory, chunk->end - 2 * WORD) != UNDERFLOW_FRAME))
		return CHUNK_IS_BAD;

	const volatile uintptr_t *words = NULL;

	for (size_t at = 0; at < count;) {
		if (is_oldest ? walk->steps >= STEPS_MAX : is_past_inner_end(walk)) {
			leave_gap(walk);
			return is_oldest ? CHUNK_IS_LAST : CHUNK_HAS_OLDER;
		}
		if (!words && !(words = memory->data(memory, chunk->sp, count * WORD)))
			return CHUNK_IS_BAD;

		const uintptr_t address = words[at];
		const struct info_table table = read_table(memory, address);
		const size_t size = frame_words(memory, table, address);

		if (!size || size > count - at)
			return CHUNK_IS_BAD;
		if (table.type == UNDERFLOW_FRAME || table.type == STOP_FRAME)
			return at + size != count ? CHUNK_IS_BAD
			       : is_oldest        ? CHUNK_IS_LAST
						  : CHUNK_HAS_OLDER;
		if ((table.type == RET_SMALL || table.type == RET_BIG) && (at || trusts_first))
			keep(walk, address);
		if (table.type == RET_FUN)
			at += min_u64(words[at + 1], count);

		const size_t steps_max = table.type != RET_SMALL ? 0
					 : is_oldest             ? STEPS_MAX
								 : INNER_STEPS_MAX;
		size_t steps = walk->steps;

		/* In deep recursion most frames are like the one before. */
		do {
			__builtin_prefetch((const char *)&words[at] + PREFETCH_BYTES);
			at += size;
		} while (++steps < steps_max && at < count && words[at] == address);
		walk->steps = steps;
	}
	return CHUNK_IS_BAD;
}

static int finish(struct stack_walk *walk)
{
	const size_t kept = min_u64(walk->outer, HASKELL_OUTER_FRAMES);
	size_t count = walk->inner;

	if (walk->has_gap || kept < walk->outer)
		walk->frames[count++] = 0;
	for (size_t i = walk->outer - kept; i < walk->outer; i++)
		walk->frames[count++] = walk->outer_frames[i % HASKELL_OUTER_FRAMES];
	return (int)count;
}

int haskell_walk(struct haskell_memory *memory, struct haskell_layout layout,
		 struct haskell_chunk top, enum haskell_start start,
		 uintptr_t frames[HASKELL_FRAMES_MAX])
{
	const size_t tries = start == START_AT_FRAME ? 1 : SKIPPED_WORDS_MAX;
	enum chunk_end end = CHUNK_IS_BAD;
	struct stack_walk walk;
	size_t wasted_steps = 0;

	walk.memory = memory;
	walk.stop_frame_bytes = layout.stack_at - TSO_STACK_AFTER_HEADER;
	walk.frames = frames;
	/* What is found further up may be left from a call that has returned, so it is not kept. */
	for (size_t i = 0; end == CHUNK_IS_BAD; i++, top.sp += WORD) {
		if (i == tries || wasted_steps > INNER_STEPS_MAX)
			return -1;
		walk.inner = walk.outer = walk.latest = walk.steps = walk.has_gap = 0;
		end = walk_chunk(&walk, &top, !i && start != START_IN_DOUBT);
		wasted_steps += walk.steps;
	}
	for (size_t chunks = 1; end == CHUNK_HAS_OLDER; chunks++) {
		if (chunks == memory->chunks_max) {
			leave_gap(&walk);
			break;
		}

		const uintptr_t older = haskell_read_word(memory, top.end - WORD);

		/* Most chunks have one size, so its end can be fetched together with its head. */
		__builtin_prefetch((const void *)(older + (top.end - top.low)));
		end = read_chunk(memory, layout, older, &top) ? walk_chunk(&walk, &top, true)
							      : CHUNK_IS_BAD;
	}
	return end == CHUNK_IS_BAD ? -1 : finish(&walk);
}
