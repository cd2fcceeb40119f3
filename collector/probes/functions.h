/* Finds the functions that a --uprobe or an --until names. */
#pragma once

#include "base/error.h"
#include "collector/probes/image.h"

#define PROBE_NAME_SIZE 512

struct function_match {
	const struct image *image;
	const struct image_function *function;
	char *name; /* of its span: what was asked for, or what a glob matched */
};

struct function_matches {
	struct buffer all; /* of struct function_match, by name */
	size_t name_count;
	bool is_glob;
};

/*
 * `text` is [FILE:]FUNCTION. A file that it gives by its path is added to `images`. Returns 0 if
 * there is a match, or else a negative errno. Finish `out` either way.
 */
int functions_find(struct buffer *images, pid_t pid, const char *option, const char *text,
		   struct function_matches *out, struct error *error);
void function_matches_finish(struct function_matches *matches);
