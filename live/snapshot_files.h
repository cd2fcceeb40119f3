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

/* Why a snapshot is written. evtap deletes old ones of each cause but the first. */
enum snapshot_cause {
	CAUSE_ASKED,   /* by the signal or a command */
	CAUSE_ROUTINE, /* a period or a span */
	CAUSE_TRIGGER,
	CAUSE_EXIT,
	CAUSE_CRASH,
	SNAPSHOT_CAUSES,
};

struct snapshot_files_opts {
	enum snapshot_cause cause;
	const struct event_supply *events; /* NULL for no eventlog */
	bool has_page;                     /* snapshot_files_add_page() will follow */
	uint64_t least_number;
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
 * They appear even if the eventlog cannot be written.
 */
int snapshot_files_write(int folder, const struct snapshot *snapshot,
			 const struct snapshot_files_opts *opts, struct snapshot_files *out);

/* Adds the page to those files, in the same way. */
int snapshot_files_add_page(int folder, struct page *page, struct snapshot_files *files);

/* The functions below are about the snapshots of the program that `snapshot` is of. */
struct snapshot_id {
	uint32_t pid;
	uint64_t number;
};

struct snapshot_status {
	uint64_t unix_ns; /* when it was written */
	uint64_t event_bytes;
	bool has_events, has_page;
};

/* Appends a struct snapshot_id for each file that is named like a picture. */
void snapshot_files_list(int folder, const struct snapshot *snapshot, struct buffer *ids);

/* False unless evtap wrote that snapshot as this user, and for this cause. */
bool snapshot_files_examine(int folder, const struct snapshot *snapshot, struct snapshot_id id,
			    enum snapshot_cause cause, struct snapshot_status *out);

/* If that is true, removes the files that evtap wrote, or only the eventlog and the page. */
void snapshot_files_remove(int folder, const struct snapshot *snapshot, struct snapshot_id id,
			   enum snapshot_cause cause, bool only_events);
