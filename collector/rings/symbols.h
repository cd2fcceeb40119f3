/* The functions of an ELF file, by address. The file is never mapped, so it may shrink. */
#pragma once

#include "base/buffer.h"
#include "base/build_id.h"

/* Zeroed means empty. */
struct symbols {
	struct buffer sorted;
	int fd; /* open unless that is empty */
	uint64_t names_offset;
	bool has_locals; /* it is not stripped */
};

/* Returns 0 or a negative errno: -ESTALE if the file is of another build. */
int symbols_init(struct symbols *symbols, const char *path, const struct build_id *build_id);

/* Copies the name of the function that starts there, cut to fit. False if there is none. */
bool symbols_find(const struct symbols *symbols, uint32_t address, char *name, size_t size);

void symbols_finish(struct symbols *symbols);
