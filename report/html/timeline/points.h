/* What happens at an instant, over the whole run. When there are too many, neighbours merge. */
#pragma once

#include "base/decimal.h"
#include "report/html/part.h"

#define NOTE_TEXT_MAX 120
#define NOTE_FAMILIES 64

enum note_kind {
	NOTE_MARKER, /* or a native mark */
	NOTE_MESSAGE,
	NOTE_LOSS,
	NOTE_KINDS, /* stands for none */
};

struct note {
	uint64_t time_ns;
	uint64_t count; /* itself, and later notes of its family that were merged into it */
	uint8_t family; /* texts that differ only in their digits share one */
	char text[NOTE_TEXT_MAX + 1];
};

struct notes {
	struct buffer all;
	uint64_t gap_ns;
	uint32_t latest[NOTE_FAMILIES]; /* an index plus 1 */
};

struct counters {
	uint64_t from_ns; /* of the readings before this, only the last is kept */
	struct buffer all;
	struct map by_name; /* from its hash to an index plus 1 */
	uint64_t left_out;  /* updates of counters that there was no room for */
	bool failed;
};

/* The kind of note that an event is. `text` lasts as long as the event and the analyzer. */
enum note_kind note_read(struct analyzer *analyzer, const struct event *event,
			 struct strview *text);
void notes_add(struct notes *notes, uint64_t time_ns, struct strview text);

void counters_add(struct counters *counters, uint64_t now_ns, struct strview name,
		  struct decimal reading);

/* Returns about how many bytes it wrote. */
size_t counters_write(struct counters *counters, struct json *json);
void counters_finish(struct counters *counters);
