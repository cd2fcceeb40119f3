/* Starting a program with the library in it. */
#pragma once

#include <stdbool.h>

/* Finds the file that execvp() will choose. `path` has PATH_MAX bytes. */
bool launch_find_program(const char *program, char *path);

/*
 * Sets up our environment for the program to inherit. Returns an exit status, and has complained
 * unless that is 0.
 */
int launch_prepare(void);

/*
 * Executes the program, with a warning if the library cannot be preloaded into it. A static GHC
 * program runs as our child instead. Returns an exit status.
 */
int launch_exec(char **argv);

/* Executes the program. If that fails, complains and returns 126 or 127 as a shell would. */
int launch_become(const char *program, char **argv);

/* Fills in the library's folder, which has PATH_MAX bytes. Returns an exit status. */
int launch_find_library(char *folder);
