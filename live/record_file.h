/* The thread that writes a recording's file, so that a slow disk does not delay the collector. */
#pragma once

#include "live/recorder.h"
#include "live/settings.h"

struct record_file;

/*
 * Opens where a recording goes. A file is made anew, for its owner alone, and never through a link;
 * one that is there already is renamed, and the user is told. A FIFO or a device is used as it is.
 * Returns a descriptor or a negative errno.
 */
int record_file_open(const char *path, say_function *say);

/* The thread opens the file. If that or a write fails, it reports the error and writes no more. */
int record_file_create(const char *path, say_function *say, struct record_file **out);

/* Hands over what the recorder has, unless the thread is still busy. */
void record_file_offer(struct record_file *file, struct recorder *recorder);

/* Ends the recording, and waits until it is written. */
void record_file_destroy(struct record_file *file, struct recorder *recorder);
