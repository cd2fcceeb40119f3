/* Writes a file on a second thread, while the caller makes the next bytes. Ints are negative
 * errnos. */
#pragma once

#include <stddef.h>

struct write_behind;

int write_behind_create(int fd, struct write_behind **out);
int write_behind_add(struct write_behind *writer, const void *bytes, size_t size);

/* Waits until all is written, and frees the writer. */
int write_behind_end(struct write_behind *writer);
