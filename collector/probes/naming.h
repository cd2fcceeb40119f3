/* Makes a span's name and attributes of the values that were read at its start. */
#pragma once

#include "base/names.h"
#include "collector/probes/places.h"
#include "collector/stream.h"

#define NAMING_VALUE_MAX 1000
#define NAMING_DETAIL_SIZE (PROBE_VALUES_MAX * (NAMING_VALUE_MAX + 40))

/* Zeroed means that it could not be read. */
struct read_value {
	enum probe_value_form form;
	uint64_t number;
	struct strview text; /* from malloc() */
};

/* Zero it, and set `reveals`. */
struct naming {
	bool reveals;
	struct names names;
	struct map routes;
};

/* How a span starts. */
struct span_title {
	uint32_t site; /* as events have it: those that values name follow the probes' own */
	size_t detail_size;
	char detail[NAMING_DETAIL_SIZE]; /* its attributes, each as @KEY=VALUE, with NULs between */
};

/* Defines the site in the stream if it is new. Returns 0 or -ENOMEM. */
int naming_make_title(struct naming *naming, const struct probe_site *site,
		      const struct read_value *values, struct stream *stream, uint64_t now_ns,
		      struct span_title *title);

int naming_define_site(struct stream *stream, uint64_t now_ns, uint32_t number, const char *name,
		       const char *category);
void naming_finish(struct naming *naming);
