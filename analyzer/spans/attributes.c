#include "analyzer/spans/attributes.h"

#include <stdlib.h>

#include "analyzer/spans/charges.h"
#include "analyzer/spans/outer.h"
#include "analyzer/spans/sites.h"
#include "analyzer/threads/threads.h"
#include "base/text.h"

#define ERROR_BURST_NS (5 * NS_PER_S)
#define ERROR_BURST_LEAST 3
#define ERROR_BURST_ONE_IN 4

void attributes_set_on(struct analyzer *analyzer, struct span *span, struct attribute attribute)
{
	if (!span->attributes && (span->attributes = analyzer->spare_attributes))
		analyzer->spare_attributes = span->attributes->next_spare;
	if (!span->attributes &&
	    !(span->attributes = analyzer_got(analyzer, calloc(1, sizeof(*span->attributes)))))
		return;
	span->attributes->has_error |= attribute_is_error(&attribute);
	span->attributes->dropped += !attribute_put(&span->attributes->packed, attribute);
}

void attributes_set(struct analyzer *analyzer, const struct traced_thread *thread,
		    struct attribute attribute)
{
	if (thread && !thread->unknown_thread && thread_newest_span(thread))
		attributes_set_on(analyzer, thread_newest_span(thread), attribute);
}

bool attributes_set_all(struct analyzer *analyzer, struct span *span, struct strview text)
{
	size_t at = 0;

	for (struct attribute next; at < text.size;) {
		const struct strview one = {text.bytes + at,
					    strnlen(text.bytes + at, text.size - at)};

		if (!attribute_parse(one, '@', &next))
			break;
		attributes_set_on(analyzer, span, next);
		at += one.size + 1;
	}
	return at;
}

void attributes_on_event(struct analyzer *analyzer, struct attribute_fields event)
{
	const struct site *site = sites_get(analyzer, event.site);
	struct units room;

	if (site)
		attributes_set(analyzer, threads_find_recent(analyzer, event.thread, true),
			       attribute_of_event(event, site->view.name, &room));
}

static uint64_t count_so_far(const struct analyzer *analyzer, const struct label *label)
{
	const struct tally_row *total =
		map_get(&analyzer->totals.rows[DELTA_SPAN], label->name.index);

	return label->figures[SPAN_COUNT] +
	       (total && total->figures != label->figures ? total->figures[SPAN_COUNT] : 0);
}

/* A burst is of the spans that end within ERROR_BURST_NS from an error. */
static void count_error(struct analyzer *analyzer, struct label *label, struct strview text)
{
	struct error_burst *burst = &label->burst;
	const uint64_t count = count_so_far(analyzer, label);

	if (!burst->errors || analyzer->now_ns - burst->start_ns > ERROR_BURST_NS)
		*burst = (struct error_burst){analyzer->now_ns, count - 1};
	label_count(analyzer, label, SPAN_ERRORS);
	if (++burst->errors >= ERROR_BURST_LEAST &&
	    burst->errors * ERROR_BURST_ONE_IN >= (uint32_t)(count - burst->count_before))
		label->figures[SPAN_BURST_ERRORS] =
			max_u64(label->figures[SPAN_BURST_ERRORS], burst->errors);
	if (text.size && !label->last_error)
		label->last_error = region_allocate(&analyzer->error_texts, LAST_ERROR_SIZE);
	if (text.size && label->last_error)
		*(char *)mempcpy(label->last_error, text.bytes,
				 text_cut(text.bytes, text.size, LAST_ERROR_SIZE - 1)) = '\0';
}

void attributes_on_close(struct analyzer *analyzer, struct span *span, bool is_counted)
{
	struct span_attributes *attributes = span->attributes;

	if (is_counted && span_has_failed(span))
		count_error(
			analyzer, span->label,
			attribute_find(span_attributes(span), strview_of(ATTRIBUTE_ERROR)).value);
	if (!attributes)
		return;
	attributes->packed.size = attributes->dropped = attributes->has_error = 0;
	attributes->next_spare = analyzer->spare_attributes;
	analyzer->spare_attributes = attributes;
	span->attributes = NULL;
}

void attributes_finish(struct analyzer *analyzer)
{
	for (struct span_attributes *next; (next = analyzer->spare_attributes); free(next)) {
		analyzer->spare_attributes = next->next_spare;
		buffer_finish(&next->packed);
	}
	region_finish(&analyzer->error_texts);
}
