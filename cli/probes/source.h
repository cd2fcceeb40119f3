/* The source of events that probes make. */
#pragma once

#include <stdatomic.h>

#include "cli/probes/family.h"
#include "cli/probes/matcher.h"
#include "collector/source.h"
#include "live/settings.h"

struct probe_source {
	struct source source;

	/* Whoever creates it fills these in. It owns them. */
	struct places places;
	struct kernel *kernel;
	struct family *family;
	const atomic_bool *interrupted; /* once set, it ends as if its processes had */
	struct settings settings;       /* of its session */
	char program[256], name[300];

	struct matcher matcher;
	struct buffer waiting; /* of struct probe_record: those past the watermark */
	uint64_t origin_ns;
	uint32_t lost; /* as in a record: so many have been told of */
	bool told_of_births, told_of_misses;
};

/* NULL when memory runs out. */
struct probe_source *probe_source_create(void);
