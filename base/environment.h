/*
 * The variables and the working folder that settings are read from. The library copies them when it
 * is loaded, and parses them only if the program is traced. Without a copy, these give the present.
 */
#pragma once

#include <limits.h>
#include <stdbool.h>

/* Copies the folder, LOGS_DIRECTORY and each EVTAP_ variable. Returns false if they don't fit. */
bool environment_copy(void);

/* As secure_getenv(), for one of those variables. */
const char *environment_get(const char *name);

/* As getcwd(). */
char *environment_get_folder(char folder[PATH_MAX]);
