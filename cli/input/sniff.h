/* Tells what a file is from its first bytes. */
#pragma once

#include <stddef.h>

enum input_kind {
	INPUT_OTHER = 0,
	INPUT_EVENTLOG = 1 << 0,
	INPUT_TOTALS = 1 << 1,       /* what `evtap totals --json` prints */
	INPUT_HEAP_PROFILE = 1 << 2, /* a .hp file */
	/* input_open() makes an eventlog of these three. */
	INPUT_CHROME = 1 << 3,
	INPUT_FOLDER = 1 << 4,
	INPUT_NINJA_LOG = 1 << 5,
	INPUT_TIME_PROFILE = 1 << 6, /* what +RTS -pj writes */
	INPUT_EVENTS = INPUT_EVENTLOG | INPUT_HEAP_PROFILE | INPUT_TIME_PROFILE,
};

#define SNIFF_BYTES 512

struct sniffed {
	enum input_kind kind;
	const char *what;   /* such as "a zip archive" */
	const char *remedy; /* or NULL */
};

struct sniffed sniff(const char *bytes, size_t size);
