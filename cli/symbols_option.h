/* --symbols FILE, which names the functions of a stripped program. */
#pragma once

#include "cli/command.h"
#include "snapshot/snapshot.h"

extern const struct command_option symbols_option;

/* Both return an exit status. The second refuses a file that has turned out to be of another build.
 */
int symbols_option_take(const char *path);
int symbols_option_check(void);

/* Replaces a live target's snapshot, if more of its functions can be named here. */
void symbols_option_rename(struct snapshot **snapshot);
