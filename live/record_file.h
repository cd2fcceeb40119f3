/* A recording's file, and the thread that writes it, so that a slow disk holds up nobody else. */
#pragma once

#include "live/recorder.h"
#include "live/settings.h"

struct record_file;

/*
 * Opens where a recording goes. A file is made anew, for its owner alone, and never through a link;
 * a FIFO or a device is used as it is. Returns a descriptor or a negative errno.
 */
int record_file_open(const char *path);

/* The thread opens the file. It says so once if that or a write fails, and then writes no more. */
int record_file_create(const char *path, say_function *say, struct record_file **out);

/* Hands over what the recorder has, unless the thread is still busy. */
void record_file_offer(struct record_file *file, struct recorder *recorder);

/* Ends the recording, and waits until it is written. */
void record_file_destroy(struct record_file *file, struct recorder *recorder);
