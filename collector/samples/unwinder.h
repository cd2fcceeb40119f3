/* Unwinds copies of another process's C stacks, with the tables of the files that it has mapped. */
#pragma once

#include "base/map.h"
#include "collector/samples/cfi.h"
#include "collector/samples/code_maps.h"

/* What the processes of a family share. Zeroed means empty. */
struct unwind_tables {
	struct map files; /* of struct cfi_file, by a hash of the file's identity */
};

void unwind_tables_finish(struct unwind_tables *tables);

/* One process's. Zeroed, with `tables` and `maps.pid` set, means empty. It needs
 * cfi_load_library(). */
struct unwinder {
	struct unwind_tables *tables;
	struct code_maps maps;
	struct buffer keys; /* of uint64_t, by an object's id: that of its tables */
};

void unwinder_finish(struct unwinder *unwinder);

bool unwinder_has_code_at(struct unwinder *unwinder, uint64_t address);

/* As in a struct sample_note: an instruction's address, then return addresses, and 0 for a gap. */
struct unwound_stack {
	size_t count;
	uintptr_t addresses[2 * HASKELL_FRAMES_MAX + 2];
};

/*
 * Fills at most HASKELL_FRAMES_MAX + 1 addresses. Returns whether it came to the outermost frame.
 * If not, the last address is that of `frame`, whose caller is unknown.
 */
bool unwinder_walk(struct unwinder *unwinder, struct native_frame *frame, struct strview stack,
		   struct unwound_stack *out);
