/* Writes a snapshot's files. */
#pragma once

#include "live/snapshot_folder.h"
#include "report/html/page.h"

/* Adds an eventlog's next bytes. Returns 1 if more follow, 0 with the last, or a negative errno. */
struct event_supply {
	void *context;
	int (*next)(void *context, struct buffer *bytes);
};

struct snapshot_files_opts {
	enum snapshot_cause cause;
	const struct event_supply *events; /* NULL for no eventlog */
	bool has_page;                     /* snapshot_files_add_page() will follow */
	uint64_t least_number;
};

/*
 * Writes the picture and the totals or neither, whole, for their owner alone, and never over
 * another file or through a link. K follows the highest one there, and is at least `least_number`.
 * They appear even if the eventlog cannot be written.
 */
int snapshot_files_write(int folder, const struct snapshot *snapshot,
			 const struct snapshot_files_opts *opts, struct snapshot_files *out);

/* Adds the page to those files, in the same way. */
int snapshot_files_add_page(int folder, struct page *page, struct snapshot_files *files);
