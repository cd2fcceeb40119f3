/* A heap profile's bands as JSON. Both functions return 0 or a negative errno. */
#pragma once

#include "report/html/heap/censuses.h"
#include "report/html/part.h"

/* For the page: the bands that matter, in a bounded number of columns, packed. */
int bands_write(struct censuses *censuses, const struct heap_chart_opts *opts,
		struct analyzer *analyzer, struct json *json);

/* For programs: every band and every census. */
int bands_export(struct censuses *censuses, struct analyzer *analyzer, struct json *json);
