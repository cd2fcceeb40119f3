/*
 * Names the addresses of a stripped program afterwards, from a file of the same build: one that
 * the user gave, or a debug file on this machine. The state is the command's, for all its threads.
 */
#pragma once

#include "base/names.h"
#include "collector/symbols/code_names.h"

/* Until this is called, nothing is found and no file is read. */
void late_names_enable(void);

/* Returns 0 or a negative errno: -ENODATA if it has no symbols, -ENOKEY if it has no build id. */
int late_names_add_file(const char *path);

/* `flags` are those of a FUNCTION_UNNAMED. False if it stays without a name. */
bool late_names_find(struct code_name *found, struct strview object, struct strview build_id,
		     uint64_t address, unsigned flags);

/* Whether it is the notice that a program is stripped, and that one has names by now. */
bool late_names_outdate(struct strview notice);

/* A given file that was of no use, while an object that it may be meant for has no names. */
struct build_mismatch {
	const char *path, *object;
	struct build_id_text given, wanted;
};

/* Each is told once. */
bool late_names_next_mismatch(struct build_mismatch *mismatch);
