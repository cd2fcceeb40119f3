/* Starting a program with the library in it. */
#pragma once

/*
 * Sets up our environment for the program to inherit. Returns an exit status, and has complained
 * unless that is 0.
 */
int launch_prepare(void);

/*
 * Becomes the program, and says so if the preload cannot reach it; or if it is a static GHC
 * program, stands in for it. Returns an exit status, as does the next.
 */
int launch_exec(char **argv);

/* Becomes the program; or complains, and returns 126 or 127 as a shell would. */
int launch_become(const char *program, char **argv);

/* Fills in the library's folder, which has PATH_MAX bytes. Returns an exit status. */
int launch_find_library(char *folder);
