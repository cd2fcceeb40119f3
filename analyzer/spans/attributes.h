/* The attributes of open spans, and the count of the spans that fail. */
#pragma once

#include "analyzer/state.h"
#include "eventlog/attributes.h"

struct span_attributes {
	struct span_attributes *next_spare;
	struct buffer packed;
	uint32_t dropped;
	bool has_error;
};

/* For the newest span that the thread works for, if it has one. `thread` may be NULL. */
void attributes_set(struct analyzer *analyzer, const struct traced_thread *thread,
		    struct attribute attribute);
void attributes_set_on(struct analyzer *analyzer, struct span *span, struct attribute attribute);

/* From text forms with NULs between them. False if the text does not start with one. */
bool attributes_set_all(struct analyzer *analyzer, struct span *span, struct strview text);

void attributes_on_event(struct analyzer *analyzer, struct attribute_fields event);

static inline struct strview span_attributes(const struct span *span)
{
	const struct buffer *packed = span->attributes ? &span->attributes->packed : NULL;

	return packed ? (struct strview){(const char *)packed->bytes, packed->size}
		      : (struct strview){0};
}

static inline bool span_has_failed(const struct span *span)
{
	return (span->attributes && span->attributes->has_error) ||
	       (span->request_id && span->request.flags & REQUEST_FAILED);
}

/* The span ends, and has attributes or is a request. It `is_counted` if its label has counted it.
 */
void attributes_on_close(struct analyzer *analyzer, struct span *span, bool is_counted);

void attributes_finish(struct analyzer *analyzer);
