/*
 * A signal does not say whether it was sent to one process or to its whole group. The witness is an
 * idle member of our group, which nobody has a reason to signal by itself. It ends when we do.
 */
#pragma once

#include <stdbool.h>

/* It blocks the signals that the caller does. Returns the line to it, or -1. */
int witness_start(void);

/* Whether the witness has had this signal too. Ask once for each signal that came. */
bool witness_saw(int line, int number);
