/*
 * What an earlier run recorded is renamed, never written over. Only one earlier run stays, so a
 * program in a restart loop does not fill the disk.
 */
#pragma once

#include "live/settings.h"

#define RECORD_OLD_SUFFIX ".old"

/* Renames FILE to FILE.old, and says so. Returns 0 if `path` is now free, or a negative errno. */
int old_recordings_move(const char *path, say_function *say);

/*
 * The same for the recordings of descendants: deletes each FILE.old.PID, and renames each FILE.PID
 * that was last written before `run_unix_ns`. It touches only evtap's recordings of that very pid.
 */
void old_recordings_move_descendants(const char *path, uint64_t run_unix_ns, say_function *say);
