/* Writes what an analyzer sees as Chrome's Trace Event JSON. */
#pragma once

#include <stdio.h>

#include "analyzer/analyzer.h"
#include "collector/chrome/reader.h"

struct chrome_writer;

/* Whatever lasts less than `granularity_ns` is left out. Returns 0 or -ENOMEM. */
int chrome_writer_create(FILE *out, uint64_t granularity_ns, struct analyzer_opts opts,
			 struct chrome_writer **out_writer);
void chrome_writer_destroy(struct chrome_writer *writer);

/* The analyzer to feed. It belongs to the writer. */
struct analyzer *chrome_writer_analyzer(const struct chrome_writer *writer);

/* The first failure so far, as a negative errno; or 0. */
int chrome_writer_error(const struct chrome_writer *writer);

/* No event follows. Returns the same. */
int chrome_writer_end(struct chrome_writer *writer);
