/* Reads the JSON time profile that GHC writes under +RTS -pj, into events. It does no I/O. */
#pragma once

#include "eventlog/event.h"

struct pj_reader;

int pj_reader_create(struct pj_reader **out);
void pj_reader_destroy(struct pj_reader *reader);

/*
 * Appends to `events`, laid out as a batch. A `size` of 0 ends the file, and a cut comes as
 * EVENT_LOST. Returns 0, -ENOMEM or -EBADMSG.
 */
int pj_reader_feed(struct pj_reader *reader, const char *bytes, size_t size, struct buffer *events);

/* After -EBADMSG: what is wrong, and at which byte. */
const char *pj_reader_fault(const struct pj_reader *reader);
