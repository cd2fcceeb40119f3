#include "runtime/stacks/capture.h"

#include <pthread.h>

#include "runtime/emit.h"
#include "runtime/emit_thread.h"
#include "runtime/haskell_thread.h"
#include "runtime/stacks/notes.h"

#ifdef __x86_64__

#define WORD sizeof(uintptr_t)
#define CHUNKS_MAX 96         /* 3 MB of stack, if each needs no system call */
#define CALLEE_BYTES_MAX 4096 /* of C stack that is searched for Haskell's stack pointer */
#define CALL_SLACK_BYTES 64
#define STG_RUN_BYTES 16384 /* a callback into Haskell is at least so much further down */
#define NATIVE_STACK_BYTES_MAX (64u << 20)
#define PREFETCHED_WORDS 128
#define PROBES_MAX 32

_Static_assert(sizeof(struct sample_note) <= EVTAP_TEXT_MAX, "an entry has room");

extern void *first_stack_top __asm__("__libc_stack_end") __attribute__((visibility("default")));

static THREAD_LOCAL struct {
	uintptr_t haskell_rsp; /* Haskell code leaves the C stack's pointer where it is */
	size_t checked_bytes;  /* so much of its own C stack can be read, from the top */
} seen;

/*
 * C code that needs the register has saved it on the C stack, among older values. The highest of
 * them all gives no frame that is not there.
 */
UNCHECKED static uintptr_t find_saved_sp(const struct haskell_chunk *top, uintptr_t rsp)
{
	uintptr_t highest = 0;

	if (seen.haskell_rsp - rsp > CALLEE_BYTES_MAX - CALL_SLACK_BYTES || rsp % WORD)
		return 0;
	for (const volatile uintptr_t *word = (const uintptr_t *)rsp;
	     (uintptr_t)word < seen.haskell_rsp + CALL_SLACK_BYTES; word++) {
		if (haskell_chunk_holds(top, *word))
			highest = max_u64(highest, *word);
	}
	return highest;
}

/*
 * An unsafe call leaves its return address on the C stack. GHC moves that stack by one word for the
 * call, and back right after it. Returns 0 if there is no such address.
 */
UNCHECKED static uintptr_t find_caller(struct haskell_memory *memory, uintptr_t rsp)
{
	static const uint8_t add_word_to_rsp[] = {0x48, 0x83, 0xc4, WORD};
	const uintptr_t place = seen.haskell_rsp - 2 * WORD;
	const uintptr_t address = place - rsp < CALLEE_BYTES_MAX ? *(const uintptr_t *)place : 0;
	const volatile uint8_t *code = memory->code(memory, address, sizeof(add_word_to_rsp));

	for (size_t i = 0; i < sizeof(add_word_to_rsp); i++) {
		if (!code || code[i] != add_word_to_rsp[i])
			return 0;
	}
	return address;
}

/*
 * The caches are cold, and a walk finds each frame from the table of the one before. This fetches
 * the tables together. A word that is near the stack's own address points into the heap.
 */
UNCHECKED static void prefetch_tables(const struct haskell_chunk *top)
{
	const uintptr_t end = min_u64(top->end, top->sp + PREFETCHED_WORDS * WORD);

	for (const volatile uintptr_t *word = (const uintptr_t *)top->sp; (uintptr_t)word < end;
	     word++)
		__builtin_prefetch(
			(const void *)((*word ^ top->sp) >> 36 ? *word - WORD : top->sp));
}

/* The thread holds a capability, so no collection can move its stack. */
static int walk_running(struct own_memory *own, const struct haskell_place *place,
			const greg_t *registers, uintptr_t *frames)
{
	const uintptr_t rsp = registers[REG_RSP], rbp = registers[REG_RBP];
	struct haskell_chunk top;

	own->is_trusted = (uintptr_t)registers[REG_R13] == place->cap + CAP_REGISTERS;
	if (own->is_trusted)
		own->memory.chunks_max = CHUNKS_MAX;
	if (!haskell_read_top(&own->memory, place->layout, place->tso, &top))
		return -1;

	const bool has_registers = own->is_trusted && haskell_chunk_holds(&top, rbp);

	if (has_registers && seen.haskell_rsp - rsp >= STG_RUN_BYTES)
		seen.haskell_rsp = rsp;
	top.sp = max_u64(has_registers ? 0 : find_saved_sp(&top, rsp),
			 haskell_chunk_holds(&top, rbp) ? rbp : 0);
	if (!top.sp)
		return -1;

	if (has_registers)
		prefetch_tables(&top);

	const bool has_caller = (*frames = find_caller(&own->memory, rsp));
	const int count = haskell_walk(&own->memory, place->layout, top,
				       has_registers ? START_NEAR_FRAME : START_IN_DOUBT,
				       frames + has_caller);

	return count < 0 ? count : count + has_caller;
}

/* Another thread's collection may move the stack meanwhile, and then moves the thread too. */
static int walk_suspended(struct haskell_memory *memory, const struct haskell_place *place,
			  uintptr_t *frames)
{
	struct haskell_chunk top, after;

	if (!haskell_read_top(memory, place->layout, place->tso, &top))
		return -1;

	const int count = haskell_walk(memory, place->layout, top, START_AT_FRAME, frames);

	return haskell_read_top(memory, place->layout, place->tso, &after) && after.sp == top.sp &&
			       haskell_read_word(memory, place->tso_at) == place->tso
		       ? count
		       : -1;
}

/*
 * A thread's descriptor lies at the top of its stack. On any other stack, as a coroutine's, only
 * the present page is sure to be there.
 */
static size_t readable_stack_bytes(uintptr_t rsp)
{
	const uintptr_t self = (uintptr_t)pthread_self();
	const uintptr_t top =
		self - rsp < NATIVE_STACK_BYTES_MAX ? self : (uintptr_t)first_stack_top;

	for (size_t i = 0;
	     top - rsp < NATIVE_STACK_BYTES_MAX && seen.checked_bytes < top - rsp && i < PROBES_MAX;
	     i++) {
		const uintptr_t page = (top - seen.checked_bytes - 1) & -PROBED_PAGE_BYTES;

		if (!own_memory_can_read(page))
			break;
		seen.checked_bytes = top - page;
	}
	return top - rsp <= seen.checked_bytes ? top - rsp
					       : PROBED_PAGE_BYTES - rsp % PROBED_PAGE_BYTES;
}

static void emit_note(const struct sample_note *note, size_t words)
{
	emit_for_collector(ENTRY_TYPE_SAMPLE, note,
			   offsetof(struct sample_note, words) + words * WORD);
}

UNCHECKED static void emit_native(struct sample_note *note, const greg_t *registers)
{
	static const uint8_t in_dwarf_order[SAMPLE_REGISTERS] = {
		REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
		REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
	const volatile uintptr_t *stack = (const uintptr_t *)registers[REG_RSP];
	size_t left =
		min_u64(readable_stack_bytes(registers[REG_RSP]), SAMPLE_STACK_BYTES_MAX) / WORD;

	for (size_t i = 0; i < SAMPLE_REGISTERS; i++)
		note->words[i] = registers[in_dwarf_order[i]];
	note->flags = 0;
	note->stack_bytes = left * WORD;
	emit_note(note, SAMPLE_REGISTERS);
	for (size_t count; (count = min_u64(left, ARRAY_SIZE(note->words))); left -= count) {
		for (size_t i = 0; i < count; i++)
			note->words[i] = *stack++;
		emit_for_collector(ENTRY_TYPE_STACK_BYTES, note->words, count * WORD);
	}
}

void capture_sample(const ucontext_t *context, uint64_t cpu_ns, bool copies_stack)
{
	const greg_t *registers = context->uc_mcontext.gregs;
	struct own_memory own = own_memory_open();
	const struct haskell_place place = haskell_thread_locate(&own.memory, registers[REG_R13]);
	struct sample_note note;
	const int count = !place.tso  ? -1
			  : place.cap ? walk_running(&own, &place, registers, note.words + 1)
				      : walk_suspended(&own.memory, &place, note.words + 1);

	note.cpu_ns = cpu_ns;
	note.haskell_thread = place.id;
	note.flags = (count < 0 ? NOTE_LEAF_ONLY : 0) |
		     (place.is_runtimes && !place.tso ? NOTE_OF_RUNTIME : 0);
	note.stack_bytes = 0;
	note.words[0] = registers[REG_RIP];
	if (copies_stack && !place.is_runtimes && registers[REG_RSP] % WORD == 0)
		emit_native(&note, registers);
	else
		emit_note(&note, count < 0 ? 1 : 1 + count);
}

#else /* No timer is made: see sample_signal_is_harmless(). */

void capture_sample(const ucontext_t *context UNUSED, uint64_t cpu_ns UNUSED,
		    bool copies_stack UNUSED)
{
}

#endif
