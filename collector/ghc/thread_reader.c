#include "collector/ghc/thread_reader.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/map.h"
#include "collector/ghc/generations.h"
#include "runtime/stacks/haskell_stack.h"

#define WORD sizeof(uintptr_t)

#define WINDOW_BYTES 1024 /* a new thread's whole stack */
#define WINDOW_BYTES_MAX (1u << 20)
#define CHUNKS_MAX 64
#define TABLE_BYTES 16
#define TABLES_CACHED 1024

#define TSO_WORDS 17
#define TSO_CAP_LEAST 72

#define TRIES_OF_A_THREAD 4
#define TRIES_OF_A_LIST 200

/* From rts/include/rts/storage/ClosureTypes.h. */
#define TYPE_OF_LIST_END 7
#define TYPE_OF_BLACK_HOLE 38
#define TYPE_OF_THREAD 52

struct cached_table {
	uintptr_t address;
	uint32_t words[TABLE_BYTES / 4];
};

struct thread_reader {
	struct haskell_memory memory;
	struct stack_taker taker;
	const struct ghc_process *process;
	struct ghc_generations generations; /* zeroed until found, like the layout */
	struct haskell_layout layout;

	/* Where the round is. */
	size_t generation;
	uintptr_t next;       /* a thread in that one's list; 0 to start at its head */
	uint32_t collections; /* that generation's, when the head was read */
	unsigned list_tries, thread_tries;
	bool gave_up;
	struct buffer
		other_heads; /* of uintptr_t: lists that may hold more of the oldest threads */
	bool has_sought_others;

	struct generation_state states[GENERATIONS_MAX]; /* as last read */
	struct buffer window;
	uintptr_t window_at;
	uint64_t constant;
	struct cached_table tables[TABLES_CACHED];
};

static struct thread_reader *reader_of(struct haskell_memory *memory)
{
	return container_of(memory, struct thread_reader, memory);
}

static bool copy(const struct thread_reader *reader, uintptr_t address, void *out, size_t size)
{
	return ghc_memory_copy(reader->process, address, out, size) == (ssize_t)size;
}

static const void *read_data(struct haskell_memory *memory, uintptr_t address, size_t size)
{
	struct thread_reader *reader = reader_of(memory);
	struct buffer *window = &reader->window;
	const size_t offset = address - reader->window_at, wanted = max_u64(size, WINDOW_BYTES);

	if (offset < window->size && size <= window->size - offset)
		return window->bytes + offset;
	window->size = 0;
	if (size > WINDOW_BYTES_MAX || !buffer_reserve(window, wanted))
		return NULL;

	const ssize_t got = ghc_memory_copy(reader->process, address, window->bytes, wanted);

	if (got < (ssize_t)size)
		return NULL;
	reader->window_at = address;
	window->size = got;
	return window->bytes;
}

static const void *read_constant(struct haskell_memory *memory, uintptr_t address, size_t size)
{
	struct thread_reader *reader = reader_of(memory);

	return size <= sizeof(reader->constant) && copy(reader, address, &reader->constant, size)
		       ? &reader->constant
		       : NULL;
}

/* A stopped thread's frames are exact, so we need not ask whether an address is in code. */
static const void *read_code(struct haskell_memory *memory, uintptr_t address, size_t size)
{
	struct thread_reader *reader = reader_of(memory);
	struct cached_table *table = &reader->tables[hash_mix(address) % TABLES_CACHED];

	if (size != TABLE_BYTES)
		return NULL;
	if (table->address != address)
		table->address = copy(reader, address, table->words, size) ? address : 0;
	return table->address ? table->words : NULL;
}

/* `header` is an object's first word. A collection that has moved the object makes it odd. */
static uint32_t type_of(struct thread_reader *reader, uintptr_t header)
{
	const uint32_t *table =
		header % WORD ? NULL
			      : read_code(&reader->memory, header - TABLE_BYTES, TABLE_BYTES);

	return table ? table[2] : 0;
}

/* A capability starts with the address of a black hole's code. */
static bool find_layout(struct thread_reader *reader, uintptr_t tso, const uintptr_t *words)
{
	for (size_t i = TSO_CAP_LEAST / WORD; i < TSO_WORDS; i++) {
		if (type_of(reader, haskell_read_word(&reader->memory, words[i])) ==
		    TYPE_OF_BLACK_HOLE)
			return haskell_find_layout(&reader->memory, tso, words[i], &reader->layout);
	}
	return false;
}

/* Until GHC 9.8 `why_blocked` shares the word after the stack's; from 9.10 it has the next one. */
static bool is_waiting(struct haskell_layout layout, const uintptr_t *words)
{
	const uintptr_t *state = words + layout.stack_at / WORD + 1;

	return layout.id_at - layout.stack_at == 3 * WORD ? (uint16_t)(state[0] >> 16)
							  : (uint32_t)state[1];
}

/* From the pointer to its stack up to its id: what it does, and what it waits for. */
static bool is_unchanged(struct thread_reader *reader, uintptr_t tso, const uintptr_t *words)
{
	const size_t from = reader->layout.stack_at, size = reader->layout.id_at + WORD - from;
	uintptr_t now[TSO_WORDS];

	return copy(reader, tso, now, sizeof(now)) && *now == *words &&
	       !memcmp(now + from / WORD, words + from / WORD, size);
}

static bool read_states(struct thread_reader *reader)
{
	return ghc_generations_read(reader->process, &reader->generations, reader->states);
}

/* Whether `next` still points into the list. */
static bool list_stands(const struct thread_reader *reader)
{
	const struct generation_state *state = &reader->states[reader->generation];

	return state->collections == reader->collections && !state->is_being_collected;
}

/* False if the read was discarded. */
static bool read_stack(struct thread_reader *reader, uintptr_t tso, const uintptr_t *words,
		       uint64_t read_ns)
{
	const uint32_t collections = reader->states[0].collections;
	const struct haskell_layout layout = reader->layout;
	uintptr_t frames[HASKELL_FRAMES_MAX];
	struct haskell_chunk top;

	/* The walk finds the stack through the copy that we compare afterwards. */
	reader->window.size = 0;
	reader->window_at = tso;
	buffer_append(&reader->window, words, TSO_WORDS * WORD);

	const int count =
		haskell_read_top(&reader->memory, layout, tso, &top)
			? haskell_walk(&reader->memory, layout, top, START_AT_FRAME, frames)
			: -1;
	const bool has_stayed = is_unchanged(reader, tso, words);

	if (!read_states(reader) || reader->states[0].collections != collections ||
	    !list_stands(reader) || !has_stayed || count < 0)
		return false;
	reader->taker.take(reader->taker.context, words[layout.id_at / WORD], read_ns, frames,
			   count);
	return true;
}

enum thread_visit {
	VISIT_GOES_ON,
	VISIT_ENDS_LIST,
	VISIT_LOSES_LIST,
};

static enum thread_visit visit_next(struct thread_reader *reader, uint64_t now_ns)
{
	const uintptr_t tso = reader->next;
	uintptr_t words[TSO_WORDS] = {0};
	const ssize_t size = ghc_memory_copy(reader->process, tso, words, sizeof(words));
	const uint32_t type = type_of(reader, *words);

	if (type == TYPE_OF_LIST_END)
		return read_states(reader) && list_stands(reader) ? VISIT_ENDS_LIST
								  : VISIT_LOSES_LIST;
	reader->window.size = 0;
	if (type != TYPE_OF_THREAD || size != sizeof(words) ||
	    (!reader->layout.id_at && !find_layout(reader, tso, words)))
		return VISIT_LOSES_LIST;
	if (is_waiting(reader->layout, words) &&
	    reader->taker.wants(reader->taker.context, words[reader->layout.id_at / WORD]) &&
	    !read_stack(reader, tso, words, now_ns)) {
		if (!list_stands(reader))
			return VISIT_LOSES_LIST;
		if (++reader->thread_tries < TRIES_OF_A_THREAD)
			return VISIT_GOES_ON;
	}
	reader->thread_tries = 0;
	reader->next = words[reader->layout.stack_at / WORD - 1]; /* `global_link` */
	return VISIT_GOES_ON;
}

static enum thread_visit visit_head(struct thread_reader *reader)
{
	const struct generation_state *state = &reader->states[reader->generation];

	if (!read_states(reader) || state->is_being_collected)
		return VISIT_LOSES_LIST;
	reader->next = state->first_thread;
	reader->collections = state->collections;
	return VISIT_GOES_ON;
}

/* False if no list of this generation is left. Only the oldest can have more than one. */
static bool start_other_list(struct thread_reader *reader, const struct ghc_memory *memory)
{
	struct buffer *heads = &reader->other_heads;

	if (reader->generation + 1 < reader->generations.count)
		return false;
	if (!reader->has_sought_others)
		ghc_generations_list_nonmoving(memory, heads);
	reader->has_sought_others = true;
	reader->window.size = 0;
	while (heads->size && !reader->next) {
		heads->size -= WORD;

		const uintptr_t head = BUFFER_ITEMS(heads, uintptr_t)[heads->size / WORD];

		if (type_of(reader, haskell_read_word(&reader->memory, head)) == TYPE_OF_THREAD)
			reader->next = head;
	}
	return reader->next;
}

/* The youngest list comes first, so that a thread that is promoted meanwhile is not missed. */
int thread_reader_step(struct thread_reader *reader, const struct ghc_memory *memory,
		       uint64_t until_ns)
{
	reader->process = &memory->process;
	if (!reader->generations.at && ghc_generations_find(memory, &reader->generations))
		return -ENOENT;
	while (reader->generation < reader->generations.count) {
		const uint64_t now_ns = clock_now_ns();

		if (now_ns >= until_ns)
			return -EAGAIN;

		enum thread_visit visit =
			reader->next ? visit_next(reader, now_ns) : visit_head(reader);

		if (visit == VISIT_GOES_ON)
			continue;
		reader->next = 0;
		/* One of the other lists may be left from an earlier marking, and lead nowhere. */
		if (reader->has_sought_others && read_states(reader) && list_stands(reader))
			visit = VISIT_ENDS_LIST;
		if (visit == VISIT_ENDS_LIST && start_other_list(reader, memory))
			continue;
		reader->other_heads.size = reader->has_sought_others = 0;
		if (visit == VISIT_LOSES_LIST && ++reader->list_tries < TRIES_OF_A_LIST)
			return -EAGAIN;
		reader->gave_up |= visit == VISIT_LOSES_LIST;
		reader->list_tries = 0;
		reader->generation++;
	}

	const bool gave_up = reader->gave_up;

	reader->generation = reader->gave_up = 0;
	return gave_up ? -EBUSY : 0;
}

struct thread_reader *thread_reader_create(struct stack_taker taker)
{
	struct thread_reader *reader = calloc(1, sizeof(*reader));

	if (reader) {
		reader->memory =
			(struct haskell_memory){read_data, read_constant, read_code, CHUNKS_MAX};
		reader->taker = taker;
	}
	return reader;
}

void thread_reader_destroy(struct thread_reader *reader)
{
	if (!reader)
		return;
	buffer_finish(&reader->window);
	buffer_finish(&reader->other_heads);
	free(reader);
}
