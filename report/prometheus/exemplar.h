/* One span or pause that a sample counts, as OpenMetrics shows it beside the sample. */
#pragma once

#include <stdio.h>

#include "snapshot/snapshot.h"

#define EXEMPLAR_TEXT_BYTES 64

/* Zeroed if there is none. */
struct exemplar {
	uint64_t trace_id[2];
	uint64_t length_ns;
	uint64_t unix_ns; /* when it ended; 0 if that is not known */
	uint32_t pid;
	bool exists;
	bool is_error; /* `text` says why it failed; otherwise that is its subscript */
	char text[EXEMPLAR_TEXT_BYTES];
};

/* For something of which only the length is known. It is dated at the snapshot's end. */
struct exemplar exemplar_of_process(const struct snapshot *snapshot, uint64_t length_ns);
struct exemplar exemplar_of_instance(const struct snapshot *snapshot,
				     const struct instance_row *row);
struct exemplar exemplar_of_error(const struct snapshot *snapshot, const struct span_row *span);

/* Prometheus refuses an exemplar that is older than its series' last one. */
void exemplar_keep_newer(struct exemplar *kept, const struct exemplar *offered);

/* Appends it to a sample. Its value is its length for a histogram, and 1 for a counter. */
void exemplar_write(FILE *out, const struct exemplar *exemplar, bool of_histogram);
