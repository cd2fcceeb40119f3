/*
 * Turns Chrome traces into events in time order, one trace after the other. It takes bytes, and
 * touches no file but the sorters' own. Each int is 0 or a negative errno.
 */
#pragma once

#include "eventlog/event.h"

/* In a trace that evtap wrote, the category of capabilities' work, thread states and GC. */
#define CHROME_RUNTIME "evtap.runtime"

/* The category of messages, such as those of traceEvent. */
#define CHROME_MESSAGE "evtap.message"

/* The values of a span's "unfinished". */
#define CHROME_OPEN "open"
#define CHROME_ABANDONED "abandoned"

struct chrome_reader;

/* `take` gets the events. Its failure is passed on. */
int chrome_reader_create(int (*take)(void *context, const struct event_batch *batch), void *context,
			 const char *program, struct chrome_reader **out);
void chrome_reader_destroy(struct chrome_reader *reader);

/* Starts a trace. `member` is its name if it is one of a folder, and must last; or else NULL. */
int chrome_reader_begin(struct chrome_reader *reader, const char *member);

/*
 * After -ENOMSG the bytes were no trace, and another may begin. -EBADMSG is for bad JSON. A cut and
 * an event that makes no sense are no errors: they come as EVENT_LOST.
 */
int chrome_reader_feed(struct chrome_reader *reader, const char *bytes, size_t size);
int chrome_reader_end(struct chrome_reader *reader);

/* After -EBADMSG: counts the trace as damage, so that another may begin. */
void chrome_reader_leave_out(struct chrome_reader *reader, uint64_t file_size);

/* After the last trace: gives the notices of what was skipped. */
int chrome_reader_conclude(struct chrome_reader *reader);

/* After -EBADMSG: what is wrong, and at which byte. */
const char *chrome_reader_fault(const struct chrome_reader *reader);
