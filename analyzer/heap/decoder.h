/*
 * Turns the events of a heap profile, of any breakdown, into samples. They go to the sink in
 * analyzer_opts, the last of them by analyzer_end(). Ask for the bands' names after that, as a
 * definition may come after its use.
 */
#pragma once

#include "analyzer/heap/definitions.h"
#include "snapshot/heap_sample.h"

struct analyzer;

/* Bytes from the trace. Any but the name may be empty. */
struct heap_band_text {
	struct strview name;   /* a label, the innermost cost centre, or an info table's binding */
	struct strview module; /* these two of a cost centre or an info table */
	struct strview place;
	struct strview table, closure_type, type; /* of an info table; the second is a number */
	struct strview stack;                     /* "leaf/caller/...", of a cost-centre stack */
};

enum heap_breakdown heap_breakdown(const struct analyzer *analyzer);

/* Past the limit, one band named NAMES_OTHERS stands for all new ones. */
size_t heap_band_count(const struct analyzer *analyzer);

/* The texts last until the next call of either function. */
struct heap_band_text heap_band_describe(struct analyzer *analyzer, uint32_t band);

/* Its label, module and place. The name is empty if it was not defined. */
struct heap_band_text heap_cost_centre_describe(struct analyzer *analyzer, uint32_t id);

/* All empty if it was not defined. */
struct heap_band_text heap_info_table_describe(struct analyzer *analyzer, uint64_t address);

/* False if the band is no stack; else gives its cost centres, big-endian, the innermost first. */
bool heap_band_stack(const struct analyzer *analyzer, uint32_t band, struct strview *ids);

/* The rest is the analyzer's own. */

#define BAND_CELLS 24

struct band {
	struct name name;     /* a label, or with a category a stack's ids */
	uint32_t slot;        /* in `values`, if the entry there is of this band */
	uint32_t seen_in;     /* the sample that gave latest_bytes, counting from 1 */
	uint64_t first_bytes; /* in the first sample of all */
	uint64_t latest_bytes, peak_bytes;
	float cells[BAND_CELLS]; /* each adds up samples_per_cell samples */
};

struct heap_profile {
	/* decoder.c */
	struct strview begin; /* the payload of EVENT_HEAP_PROFILE_BEGIN */
	struct names bands;
	struct definitions definitions;
	struct buffer values; /* of the sample under way */
	struct buffer stack_text;
	uint64_t sample_ns;
	bool in_sample, marks_ends;

	/* growth.c */
	uint32_t sample_count, samples_per_cell;
	uint64_t first_ns, latest_ns;
	double cell_times[BAND_CELLS]; /* added up as a band's cells are */
	struct buffer picked;          /* of band numbers; empty after each sample */
};

void heap_init(struct analyzer *analyzer);
void heap_finish(struct analyzer *analyzer);
void heap_on_event(struct analyzer *analyzer, const struct event *event);
void heap_end(struct analyzer *analyzer);

/* Appends the events that a recording which starts now would lack. */
void heap_write_checkpoint(struct analyzer *analyzer, struct buffer *events);
