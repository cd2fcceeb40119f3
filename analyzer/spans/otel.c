#include "analyzer/spans/otel.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "analyzer/gauges.h"
#include "analyzer/spans/attributes.h"
#include "analyzer/spans/context.h"
#include "analyzer/spans/otel_table.h"
#include "analyzer/spans/outer.h"
#include "analyzer/spans/spans.h"
#include "base/text.h"

#define INSTRUMENTS_MAX 1024
#define INSTRUMENT_NAME_MAX 255
#define NUMERAL_MAX 15 /* a longer tag is an id, which a reader of JSON would round */

struct instrument {
	uint64_t id, value;
	bool adds;
	struct strview name;
};

#define CATEGORY STRVIEW_LITERAL("opentelemetry")

static uint64_t *trace_id_of(struct span *span)
{
	return &span->request.trace_id[1];
}

static void set_id(struct analyzer *analyzer, struct span *span, uint64_t id)
{
	otel_forget_id(analyzer, span);
	span->otel->id = id;
	span->otel->flags |= OTEL_HAS_ID;
	analyzer_check(analyzer, map_put(&analyzer->otel.by_id, id, span) ? 0 : -ENOMEM);
}

/* No open span has the serial number. */
static bool enter(struct analyzer *analyzer, struct span *span, struct otel_span otel)
{
	if (!(span->otel = analyzer_got(analyzer, malloc(sizeof(otel)))))
		return false;
	*span->otel = otel;
	span->request = (struct request_facts){0};
	if (otel.flags & OTEL_HAS_SERIAL && !map_put(&analyzer->otel.by_serial, otel.serial, span))
		analyzer->error = -ENOMEM;
	return true;
}

/* The nearest span of this package, from `span` outwards; or NULL. */
static struct span *find_nearest(struct span *span)
{
	for (size_t depth = 0; span && depth < OUTER_DEPTH_MAX; span = span_under(span), depth++) {
		if (span->otel)
			return span;
	}
	return NULL;
}

static struct span *find_span(const struct analyzer *analyzer, struct traced_thread *thread,
			      const struct otel_message *message)
{
	if (message->has_serial)
		return map_get(&analyzer->otel.by_serial, message->serial);

	struct span *span = message->kind == OTEL_BEGIN ? NULL : find_nearest(thread->top);

	return span && span->thread == thread ? span : NULL;
}

static void begin(struct analyzer *analyzer, struct traced_thread *thread,
		  const struct otel_message *message)
{
	const struct span_key key = labels_get(analyzer, message->name, CATEGORY, 0);

	if (!key.label || !spans_make_room(analyzer))
		return;

	struct span *outer =
		thread->unknown_thread ? NULL : find_nearest(thread_newest_span(thread));

	spans_open(analyzer, thread, key);
	if (enter(analyzer, thread->top,
		  (struct otel_span){message->serial,
				     .flags = message->has_serial * OTEL_HAS_SERIAL}) &&
	    outer)
		*trace_id_of(thread->top) = *trace_id_of(outer);
}

static void end(struct analyzer *analyzer, struct traced_thread *thread, struct span *span)
{
	if (span->thread != thread)
		span_prepare_hand_over(analyzer, span, thread);
	spans_end(analyzer, span, SPAN_END_STOPPED);
}

/* Only a begin has the name. */
static void count_unmatched(struct analyzer *analyzer, struct traced_thread *thread,
			    uint64_t serial)
{
	const struct span_key key =
		labels_get(analyzer, STRVIEW_LITERAL("(unknown span)"), CATEGORY, serial);

	if (key.label)
		spans_stop(analyzer, thread, key);
}

static bool text_is(struct strview text, const char *word)
{
	return strview_take_prefix(&text, word) && !text.size;
}

/* For an exception, the package sets `error` to "true", and then `error.message`. */
static void set_tag(struct analyzer *analyzer, struct span *span, struct strview name,
		    struct strview value)
{
	if (text_is(name, "error.message") && span_has_failed(span))
		name = strview_of(ATTRIBUTE_ERROR);

	const bool is_error = text_is(name, ATTRIBUTE_ERROR);

	if (name.size && !(is_error && text_is(value, "false")))
		attributes_set_on(analyzer, span,
				  (struct attribute){name, value,
						     !is_error && value.size <= NUMERAL_MAX &&
							     is_numeral(value)});
}

static void add_event(struct analyzer *analyzer, struct span *span, struct strview name,
		      struct strview value)
{
	char text[2 * SPAN_CONTEXT_MESSAGE_BYTES];

	snprintf(text, sizeof(text), "%.*s%s%.*s", (int)name.size, name.bytes,
		 name.size && value.size ? ": " : "", (int)value.size, value.bytes);
	if (!analyzer->opts.matching_only)
		span_context_on_message(analyzer, span, strview_of(text));
}

/* A span is inside the one below it on its thread, if there is one, whatever its parent is. */
static bool can_adopt(const struct span *parent, const struct span *span)
{
	return !span->below && parent->thread != span->thread && !span->thread->unknown_thread &&
	       !parent->thread->unknown_thread && span->thread->state != THREAD_FINISHED &&
	       parent->start_ns <= span->start_ns &&
	       !thread_is_child_of(parent->thread, span->thread);
}

static void set_parent(struct analyzer *analyzer, struct span *span,
		       const struct otel_message *message)
{
	struct span *parent = map_get(&analyzer->otel.by_id, message->span_id);
	const struct units id = units_format("%016" PRIx64, message->span_id);

	*trace_id_of(span) = message->trace_id;
	set_tag(analyzer, span, strview_of("parent_id"), strview_of(id.text));
	if (!parent || analyzer->opts.matching_only || parent == span->thread->works_for ||
	    !can_adopt(parent, span))
		return;
	otel_leave_outer(analyzer, span->thread);
	span_add_child(analyzer, parent, span->thread);
	span->outermost = parent->outermost;
	span->otel->flags |= OTEL_IS_ADOPTED;
}

static void on_span_message(struct analyzer *analyzer, struct traced_thread *thread,
			    const struct otel_message *message)
{
	struct span *span = find_span(analyzer, thread, message);

	if (message->kind == OTEL_BEGIN) {
		if (span)
			spans_end(analyzer, span, SPAN_END_ABANDONED);
		begin(analyzer, thread, message);
	} else if (!span) {
		if (message->kind == OTEL_END)
			count_unmatched(analyzer, thread, message->serial);
	} else if (message->kind == OTEL_END) {
		end(analyzer, thread, span);
	} else if (message->kind == OTEL_TAG) {
		set_tag(analyzer, span, message->name, message->value);
	} else if (message->kind == OTEL_EVENT) {
		add_event(analyzer, span, message->name, message->value);
	} else if (message->kind == OTEL_PARENT) {
		set_parent(analyzer, span, message);
	} else if (message->kind == OTEL_TRACE_ID) {
		*trace_id_of(span) = message->trace_id;
	} else {
		set_id(analyzer, span, message->span_id);
	}
}

static void instrument_destroy(struct instrument *instrument)
{
	if (instrument)
		free((void *)instrument->name.bytes);
	free(instrument);
}

void otel_on_instrument(struct analyzer *analyzer, struct carried_instrument_fields declared)
{
	struct map *all = &analyzer->otel.instruments;
	struct instrument *old = map_get(all, declared.id);

	if (!old && all->count == INSTRUMENTS_MAX)
		return;

	struct instrument *instrument = malloc(sizeof(*instrument));

	declared.name.size = text_cut(declared.name.bytes, declared.name.size, INSTRUMENT_NAME_MAX);
	if (instrument)
		*instrument = (struct instrument){declared.id, declared.value, declared.adds,
						  strview_copy(declared.name)};
	if (instrument && instrument->name.bytes && map_put(all, declared.id, instrument)) {
		instrument_destroy(old);
	} else {
		instrument_destroy(instrument);
		analyzer->error = -ENOMEM;
	}
}

static void on_metric(struct analyzer *analyzer, const struct otel_message *message)
{
	struct instrument *instrument = map_get(&analyzer->otel.instruments, message->serial);

	if (!instrument) {
		analyzer->otel.unnamed_metrics++;
		return;
	}
	instrument->value = message->amount + (instrument->adds ? instrument->value : 0);
	gauges_set_counter(analyzer, instrument->name, (int64_t)instrument->value);
}

bool otel_on_message(struct analyzer *analyzer, struct traced_thread *thread,
		     struct otel_message message)
{
	if (message.kind == OTEL_DAMAGED)
		analyzer->otel.damaged_messages++;
	else if (message.kind == OTEL_METRIC)
		on_metric(analyzer, &message);
	else if (message.kind == OTEL_INSTRUMENT)
		otel_on_instrument(analyzer,
				   (struct carried_instrument_fields){message.serial, 0,
								      message.adds, message.name});
	else if (message.kind != OTEL_FOREIGN)
		on_span_message(analyzer, thread, &message);
	return message.kind != OTEL_FOREIGN;
}

void otel_put_span(const struct analyzer *analyzer, struct buffer *events, const struct span *span)
{
	if (span->otel)
		event_add(events, analyzer->now_ns, CAP_NONE,
			  PAYLOAD(carried_otel_span, span->otel->serial, span->otel->id,
				  span->request.trace_id[1], span->otel->flags));
}

void otel_put_instruments(const struct analyzer *analyzer, struct buffer *events)
{
	const struct instrument *instrument;

	for (size_t at = 0; (instrument = map_next(&analyzer->otel.instruments, &at));)
		event_add(events, analyzer->now_ns, CAP_NONE,
			  PAYLOAD(carried_instrument, instrument->id, instrument->value,
				  instrument->adds, instrument->name));
}

void otel_on_carried_span(struct analyzer *analyzer, struct span *span,
			  struct carried_otel_span_fields carried)
{
	/* A STOP could end a span with no category by a quick path, with no otel_on_close(). */
	if (!span || span->otel || span->request_id || span->thread->native ||
	    (!span->label->name.category.size && &span->label->name != analyzer->labels.overflow) ||
	    (carried.flags & OTEL_HAS_SERIAL &&
	     map_get(&analyzer->otel.by_serial, carried.serial)) ||
	    !enter(analyzer, span, (struct otel_span){carried.serial, .flags = carried.flags}))
		return;
	*trace_id_of(span) = carried.trace_id;
	if (carried.flags & OTEL_HAS_ID)
		set_id(analyzer, span, carried.id);
}

void otel_finish(struct analyzer *analyzer)
{
	struct instrument *instrument;

	for (size_t at = 0; (instrument = map_next(&analyzer->otel.instruments, &at));)
		instrument_destroy(instrument);
	map_finish(&analyzer->otel.instruments);
	map_finish(&analyzer->otel.by_serial);
	map_finish(&analyzer->otel.by_id);
}
