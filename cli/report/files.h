/* A file that appears whole or not at all. One is written at a time. */
#pragma once

#include <stdio.h>

/* Opens a hidden file in the current folder, which a fatal signal removes. NULL with errno. */
FILE *draft_open(void);

/* Gives it its name; or removes it, if that is NULL. Returns 0 or a negative errno. */
int draft_close(FILE *draft, const char *name);
