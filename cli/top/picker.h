#pragma once

#include <sys/types.h>

/*
 * Gives the only traced process, or lets the user choose among several; 0 if they quit instead.
 * Returns an exit status, and has complained unless that is 0.
 */
int pick_process(pid_t *pid);
