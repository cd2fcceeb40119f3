/* What the host tells the collector about a sample, in an entry of type ENTRY_TYPE_SAMPLE. */
#pragma once

#include "runtime/stacks/haskell_stack.h"

#define SAMPLE_REGISTERS 17 /* as DWARF numbers them for x86-64; the last is rip */
#define SAMPLE_STACK_BYTES_MAX (32u << 10)

/* Beside those of enum sample_flag, which these two are. */
#define NOTE_LEAF_ONLY 1
#define NOTE_OF_RUNTIME 2

struct sample_note {
	uint64_t cpu_ns;
	uint32_t haskell_thread; /* or 0, or HASKELL_THREAD_LATEST */
	uint16_t flags;
	/*
	 * If 0, `words` are the instruction's address and then return addresses, with a 0 for
	 * a gap. Otherwise
	 * they are the registers, and so many bytes from the stack pointer on follow in entries of
	 * type ENTRY_TYPE_STACK_BYTES. Those bytes go no further than the unwinder.
	 */
	uint16_t stack_bytes;
	uintptr_t words[2 + HASKELL_FRAMES_MAX]; /* the entry ends after the last that is used */
};
