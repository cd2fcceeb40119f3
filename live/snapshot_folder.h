/* The snapshots in a folder: PROG.PID.K.timed.svg, .totals.txt, .eventlog and .html. */
#pragma once

#include <limits.h>
#include <sys/types.h>

#include "base/buffer.h"
#include "snapshot/snapshot.h"

#define STEM_SIZE 160
#define LABEL_SIZE 96

/* Why a snapshot is written. evtap deletes old ones of each cause but the first. */
enum snapshot_cause {
	CAUSE_ASKED,   /* by the signal or a command */
	CAUSE_ROUTINE, /* a period or a span */
	CAUSE_TRIGGER,
	CAUSE_EXIT,
	CAUSE_CRASH,
	SNAPSHOT_CAUSES,
};

static inline bool cause_is_last(enum snapshot_cause cause)
{
	return cause == CAUSE_EXIT || cause == CAUSE_CRASH;
}

struct snapshot_id {
	uint32_t pid;
	uint64_t number;
};

struct snapshot_status {
	uint64_t unix_ns; /* when it was written */
	uint64_t event_bytes;
	bool has_events, has_page;
};

/* Names within the folder. */
struct snapshot_files {
	uint64_t number; /* K */
	char svg[NAME_MAX + 1], text[NAME_MAX + 1], events[NAME_MAX + 1], page[NAME_MAX + 1];
	uid_t owner;          /* on NFS, it need not be our own user */
	uint64_t unix_ns;     /* the picture's time of change */
	uint64_t event_bytes; /* of the eventlog and the page; 0 if there is neither */
	int events_err;       /* why not, if there was to be one */
};

/*
 * Opens a folder for the functions below, and makes it if its parent exists. Returns a descriptor
 * to close(), or a negative errno.
 */
int snapshot_folder_open(const char *path);

/* "PROG.". The name is untrusted: it must not make a path, an option or a hidden file. */
void snapshot_make_stem(char stem[STEM_SIZE], const struct snapshot *snapshot);

void snapshot_name_files(struct snapshot_files *files, const char *stem, struct snapshot_id id);

/*
 * The last line of a picture that evtap may delete. It lets a later run tell such a snapshot, and
 * which files belong to it, from those that the user asked for or put there. Returns its length.
 */
size_t snapshot_make_label(char label[LABEL_SIZE], enum snapshot_cause cause, bool has_events,
			   bool has_page);

/* The reverse, for a picture. False if the name is not one that evtap gives. */
bool snapshot_parse_picture(const char *name, char stem[STEM_SIZE], struct snapshot_id *id);

/* Appends the id of each of the program's pictures, or of each of its files of any kind. */
void snapshot_folder_list(int folder, const char *stem, bool only_pictures, struct buffer *ids);

/* The id after that process's highest one, or `least` if that is higher. */
struct snapshot_id snapshot_folder_next_id(int folder, const char *stem, struct snapshot_id least);

/* The snapshots that one user's runs of one program wrote in a folder, for one cause. */
struct snapshot_series {
	int folder;
	enum snapshot_cause cause;
	uid_t owner;
	char stem[STEM_SIZE];
};

/* False unless that snapshot is of the series. */
bool snapshot_series_examine(const struct snapshot_series *series, struct snapshot_id id,
			     struct snapshot_status *out);

/* If it is, removes the files that evtap wrote, or only the eventlog and the page. */
void snapshot_series_remove(const struct snapshot_series *series, struct snapshot_id id,
			    bool only_events);
