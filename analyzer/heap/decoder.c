#include "analyzer/heap/decoder.h"

#include "analyzer/heap/growth.h"
#include "analyzer/notify.h"

/* The manual states these. */
#define LIVE_BANDS 8192
#define LIVE_BAND_BYTES (1u << 20)
#define FILE_BANDS 110000
#define FILE_BAND_BYTES (8u << 20)
#define CHECKPOINT_BYTES (1u << 20) /* of definitions that a late recording repeats */

void heap_init(struct analyzer *analyzer)
{
	bool live = analyzer->opts.live;

	analyzer->heap.bands = (struct names){sizeof(struct band), live ? LIVE_BANDS : FILE_BANDS,
					      live ? LIVE_BAND_BYTES : FILE_BAND_BYTES};
	analyzer->heap.definitions.may_spill = !live;
	analyzer->heap.samples_per_cell = 1;
}

void heap_finish(struct analyzer *analyzer)
{
	struct heap_profile *heap = &analyzer->heap;

	buffer_finish(&heap->begin);
	names_finish(&heap->bands);
	definitions_finish(&heap->definitions);
	buffer_finish(&heap->values);
	buffer_finish(&heap->stack_text);
	buffer_finish(&heap->picked);
}

static void end_sample(struct analyzer *analyzer)
{
	struct heap_profile *heap = &analyzer->heap;
	const struct heap_sample sample = {heap->sample_ns,
					   BUFFER_ITEMS(&heap->values, struct heap_value),
					   BUFFER_COUNT(&heap->values, struct heap_value)};

	/* A heap is never empty, so a census with no bands was not logged: skip it. */
	if (heap->in_sample && sample.count && sample.time_ns >= analyzer->opts.from_ns &&
	    (!analyzer->opts.to_ns || sample.time_ns < analyzer->opts.to_ns)) {
		growth_add(heap, &sample);
		OBSERVE(analyzer, heap_sampled, &sample);
	}
	heap->in_sample = false;
}

/* Before GHC 8.10 nothing marks a sample's end. Since then, one with no end is not whole. */
void heap_end(struct analyzer *analyzer)
{
	analyzer->heap.in_sample &= !analyzer->heap.marks_ends;
	end_sample(analyzer);
}

static void begin_sample(struct analyzer *analyzer, uint64_t time_ns)
{
	heap_end(analyzer);
	analyzer->heap.in_sample = true;
	analyzer->heap.sample_ns = time_ns;
	analyzer->heap.values.size = 0;
}

static void add_value(struct analyzer *analyzer, const struct event *event)
{
	struct heap_profile *heap = &analyzer->heap;
	struct strview key = as_heap_sample_label(event).label, category = {0};

	if (!heap->in_sample || !key.size)
		return;
	if (event->type == EVENT_HEAP_SAMPLE_STACK) {
		key = event_stack(as_heap_sample_stack(event).stack,
				  as_heap_sample_stack(event).depth);
		category = STRVIEW_LITERAL("s");
	} else {
		key.size = strnlen(key.bytes, key.size);
	}

	struct band *band = analyzer_got(analyzer, names_intern(&heap->bands, key, category));
	struct heap_value *values = BUFFER_ITEMS(&heap->values, struct heap_value);
	size_t count = BUFFER_COUNT(&heap->values, struct heap_value);

	if (!band)
		return;

	struct heap_value value = {band->name.index, as_heap_sample_label(event).bytes};

	if (band->slot < count && values[band->slot].band == value.band) {
		values[band->slot].bytes += value.bytes;
	} else {
		band->slot = count;
		analyzer_got(analyzer, buffer_append(&heap->values, &value, sizeof(value)));
	}
}

void heap_on_event(struct analyzer *analyzer, const struct event *event)
{
	struct heap_profile *heap = &analyzer->heap;

	switch (event->type) {
	case EVENT_HEAP_PROFILE_BEGIN:
		if (!heap->begin.size)
			analyzer_got(analyzer, event_append(&heap->begin, *event, event->payload));
		analyzer->awaits_exit |= heap_breakdown(analyzer) == HEAP_BY_BIOGRAPHY;
		break;
	case EVENT_LOST:
		/* Part of this census may be missing, or its end and the next one's start. */
		heap->in_sample &= as_lost(event).cause == LOSS_RING_FULL;
		break;
	case EVENT_COST_CENTRE:
	case EVENT_INFO_TABLE:
		if (event_is_whole(event) && definitions_add(&heap->definitions, event) == -ENOMEM)
			analyzer->error = -ENOMEM;
		break;
	case EVENT_HEAP_SAMPLE_BEGIN:
		begin_sample(analyzer, event->time_ns);
		break;
	case EVENT_HEAP_BIO_SAMPLE_BEGIN:
		begin_sample(analyzer, EVENT_HAS(event, heap_bio_sample_begin, time_ns)
					       ? as_heap_bio_sample_begin(event).time_ns
					       : event->time_ns);
		break;
	case EVENT_HEAP_SAMPLE_STACK:
	case EVENT_HEAP_SAMPLE_LABEL:
		add_value(analyzer, event);
		break;
	case EVENT_HEAP_SAMPLE_END:
		heap->marks_ends = true;
		end_sample(analyzer);
		break;
	default:
		break;
	}
}

static void repeat(const struct analyzer *analyzer, struct buffer *events,
		   const struct event *event)
{
	if (event)
		event_append(events,
			     (struct event){analyzer->now_ns, event->type, CAP_NONE, event->size},
			     event->payload);
}

/* For when there are too many definitions: repeats only those that some band uses. */
static void repeat_used(struct analyzer *analyzer, struct buffer *events)
{
	struct heap_profile *heap = &analyzer->heap;
	size_t limit = events->size + CHECKPOINT_BYTES;
	struct map done = {0};

	for (size_t i = 0; i < names_count(&heap->bands) && events->size < limit; i++) {
		const struct name *name = names_at(&heap->bands, i);

		if (!name->category.size)
			repeat(analyzer, events, heap_find_info_table(heap, name));
		for (size_t depth = 0; name->category.size && depth < name->text.size / 4;
		     depth++) {
			uint32_t id = event_stack_frame(name->text, depth);

			if (!map_get(&done, id) && map_put(&done, id, heap))
				repeat(analyzer, events,
				       definitions_find(&heap->definitions, EVENT_COST_CENTRE, id));
		}
	}
	map_finish(&done);
}

void heap_write_checkpoint(struct analyzer *analyzer, struct buffer *events)
{
	const struct heap_profile *heap = &analyzer->heap;
	const struct event_batch all = {heap->definitions.events.bytes,
					heap->definitions.events.size};

	repeat(analyzer, events, (const void *)heap->begin.bytes);
	if (heap->definitions.spilled || all.size > CHECKPOINT_BYTES) {
		repeat_used(analyzer, events);
	} else if (all.size) {
		event_batch_for_each (event, &all)
			repeat(analyzer, events, event);
	}
}
