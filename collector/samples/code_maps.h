/* Which file each address of a process's code is in. */
#pragma once

#include <sys/types.h>

#include "base/buffer.h"

/* A file that the process has mapped, or code of no file. Its first fields never change. */
struct code_object {
	uint16_t id;
	uint64_t inode;      /* 0 if it is of no file */
	uint64_t start, end; /* of its first mapping of code */
	bool is_program;

	/* The table's. */
	uint32_t other_id; /* of the function that stands for all past the limit */
	uint32_t unnamed_ids;
	bool is_announced;

	/* The naming thread's. */
	bool is_opened;
	struct code_file *file;

	char path[];
};

/* Zeroed, with `pid` set, means empty. */
struct code_maps {
	pid_t pid;
	int early_fd; /* if above 0, its maps, opened while we had the right; not ours to close */
	struct buffer mappings; /* of struct code_mapping, in order */
	struct buffer objects;  /* of struct code_object *. The first is at id 1 */
	uint64_t read_ns, cost_ns;
	bool is_checked; /* they were read again, if that was due, since the last code_maps_age() */
	bool doubts_image;
};

/* NULL if it is in no known mapping. `offset` is in the file. */
struct code_object *code_maps_find(struct code_maps *maps, uint64_t address, uint64_t *offset);

/* Lets the next search read the maps again, if they are old. */
void code_maps_age(struct code_maps *maps);

/* After exec(). Objects stay until code_maps_finish(). */
void code_maps_forget(struct code_maps *maps);
void code_maps_finish(struct code_maps *maps);
