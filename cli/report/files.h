/* A file that appears whole or not at all. One is written at a time. */
#pragma once

#include <stdio.h>

#include "cli/input/input.h"

/*
 * Opens a hidden file in the folder of `path`, which a fatal signal removes. It is as private as
 * the input that it is made from. NULL with errno.
 */
FILE *temporary_open(const char *path, const struct input *input);

/* Renames it to `name`, or removes it if that is NULL. Returns 0 or a negative errno. */
int temporary_close(FILE *file, const char *name);

/* Fails if the name asks for a compression that cannot be done. Returns an exit status. */
int output_check_name(const char *path);

/*
 * Has `fill` write one result of `input`, and prints its name. `path` may be "-", or NULL for the
 * input's own with `suffix` after it. `fill` returns 0 or a negative errno, or -ECANCELED if it
 * has already reported the failure. A name such as x.zst is compressed. Returns an exit status.
 */
int output_write(const char *path, const struct input *input, const char *suffix,
		 int (*fill)(FILE *out, void *context), void *context);
