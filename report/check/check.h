/* Tests a log against the thread and GC state machines, and for unmatched spans and damage. */
#pragma once

#include <stdio.h>

#include "eventlog/event.h"

struct check;

struct check_opts {
	size_t listed; /* how many of the earliest findings of each kind are kept */
};

enum verdict {
	VERDICT_HEALTHY,
	VERDICT_FAULTY,
	VERDICT_INCOMPLETE, /* cut or damaged, and perhaps faulty too */
};

int check_create(const struct check_opts *opts, struct check **out);
void check_destroy(struct check *check);

/* Both return 0 or -ENOMEM. A batch must have its offsets. */
int check_feed(struct check *check, const struct event_batch *batch);
int check_end(struct check *check, uint64_t file_size);

/* After check_end(). */
enum verdict check_verdict(const struct check *check);
void check_print(FILE *out, const struct check *check, const char *file_name);
