/* The counters of one trace. Their names and their decimal places are settled once all are known.
 */
#pragma once

#include "base/decimal.h"
#include "collector/chrome/parser.h"

#define COUNTER_NAME_BYTES (4 * CHROME_TEXT_MAX)

struct chrome_counter {
	struct name name; /* with its pid as the category */
	uint64_t largest; /* of its values' whole parts, without their signs */
	unsigned places;  /* the most that a value has */
	bool has_site;    /* this and the site are the reader's to set */
	uint32_t site;
};

struct chrome_counters {
	struct names all;
	struct names stems; /* says which names are in several processes */
};

void chrome_counters_init(struct chrome_counters *counters);
void chrome_counters_finish(struct chrome_counters *counters);

/* Notes one value of the event. Returns its counter, or NULL when memory runs out. */
struct chrome_counter *chrome_counters_note(struct chrome_counters *counters,
					    const struct chrome_event *event, struct strview key,
					    struct decimal value);

/* Its name, with its pid if another process has a counter of that name. */
struct strview chrome_counter_title(const struct chrome_counters *counters,
				    const struct chrome_counter *counter,
				    char title[COUNTER_NAME_BYTES]);

/* As many of the `wanted` places as its largest value leaves room for. */
unsigned chrome_counter_places(const struct chrome_counter *counter, unsigned wanted);
