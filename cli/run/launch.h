/* Starting a program with the library in it. */
#pragma once

/*
 * Sets up our environment for the program to inherit, and says so if the preload cannot reach it.
 * Returns an exit status, and has complained unless that is 0.
 */
int launch_prepare(const char *program);

/* Becomes the program; or complains, and returns 126 or 127 as a shell would. */
int launch_exec(char **argv);
