/* Closing the descriptors that a process or a thread has inherited. Safe in a signal handler. */
#pragma once

/* Closes `first` and every higher one. Returns 0 or a negative errno. */
int descriptors_close_from(int first);

/* Gives the calling thread an empty table of its own. Returns 0 or a negative errno. */
int descriptors_unshare(void);
