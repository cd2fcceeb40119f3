/* The files of a family's code, with their symbols. Only the naming thread uses them. */
#pragma once

#include "collector/samples/code_maps.h"
#include "collector/symbols/code_names.h"

struct code_file {
	struct code_index index; /* its own, or a debug file's */
	struct elf_file layout;  /* only its own segments and build id */
	unsigned users;
};

/* Zeroed means empty. */
struct code_files {
	struct buffer all; /* of struct code_file *, the longest unused first */
};

/* Opens the file that the process has mapped, on any thread. False if it cannot. */
bool code_object_open(struct elf_file *file, pid_t pid, const struct code_object *object);

/* NULL if the file that the process has mapped cannot be read. */
struct code_file *code_files_get(struct code_files *files, pid_t pid,
				 const struct code_object *object);

/* `file` may be NULL. */
void code_files_release(struct code_files *files, struct code_file *file);
void code_files_finish(struct code_files *files);
