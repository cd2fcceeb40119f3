/*
 * A signal does not say whether it was sent to one process or to its whole group. So we keep an
 * idle helper process in our group: if it got the signal too, the group did. It ends when we do.
 */
#pragma once

#include <stdbool.h>

/* The helper blocks the same signals as the caller. Returns a socket to it, or -1. */
int group_signal_start(void);

/* Whether the whole group got this signal. Ask once for each signal that came. */
bool group_signal_came(int socket_fd, int number);
