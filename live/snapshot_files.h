/* A snapshot on disk: PROG.PID.K.timed.svg, .totals.txt, .eventlog and .html. */
#pragma once

#include <limits.h>

#include "base/buffer.h"
#include "report/html/page.h"

/* Adds an eventlog's next bytes. Returns 1 if more follow, 0 with the last, or a negative errno. */
struct event_supply {
	void *context;
	int (*next)(void *context, struct buffer *bytes);
};

/* Names within the folder. */
struct snapshot_files {
	uint64_t number; /* K */
	char svg[NAME_MAX + 1], text[NAME_MAX + 1], events[NAME_MAX + 1], page[NAME_MAX + 1];
	uint64_t event_bytes; /* of the eventlog and the page; 0 if there is neither */
	int events_err;       /* why not, if there was to be one */
};

/*
 * Opens a folder for the functions below, and makes it if its parent exists. Returns a descriptor
 * to close(), or a negative errno.
 */
int snapshot_folder_open(const char *path);

/*
 * Writes the picture and the totals or neither, whole, for their owner alone, and never over
 * another file or through a link. K follows the highest one there, and is at least `least_number`.
 * They appear even if the eventlog cannot be written. `events` may be NULL.
 */
int snapshot_files_write(int folder, const struct snapshot *snapshot,
			 const struct event_supply *events, uint64_t least_number,
			 struct snapshot_files *out);

/* Adds the page to those files, in the same way. */
int snapshot_files_add_page(int folder, struct page *page, struct snapshot_files *files);

/* Removes the files `number` of the process that `snapshot` is of, or only its eventlog and page.
 */
void snapshot_files_remove(int folder, const struct snapshot *snapshot, uint64_t number,
			   bool only_events);
