#include "collector/chrome/reader.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/map.h"
#include "collector/chrome/counters.h"
#include "collector/chrome/parser.h"
#include "collector/chrome/skipped.h"
#include "eventlog/attributes.h"

/* The manual states these. */
#define MOST_SITES 262144
#define SITES_BYTES (48 << 20)
#define MOST_THREADS 131072
#define THREADS_BYTES (8 << 20)

#define TEXT_BYTES (2 * CHROME_TEXT_MAX + 128)

/* A later trace of a folder may need places that the first did not. */
#define LEAST_PLACES_IN_FOLDER 3

struct chrome_site {
	struct name name; /* the category is followed by a NUL and the place */
	bool is_counter;
	unsigned places;
};

struct chrome_thread {
	struct name name;     /* its tid, with its pid as the category */
	struct strview label; /* or NULL */
	uint32_t id;
	bool is_declared;
};

struct chrome_reader {
	struct chrome_timeline timeline;
	struct names sites;
	uint64_t skipped[SKIP_KINDS];
	uint32_t made_up_ids;

	/* Of the present trace. */
	struct chrome_parser *parser;
	const char *member;
	uint64_t skipped_here[SKIP_KINDS];
	struct chrome_counters counters;
	struct names threads;
	struct map threads_by_id;
	struct chrome_thread *last_thread;
	struct item source; /* clang's `b`, until its `e` */
	char source_detail[ITEM_TEXT_MAX];
	bool in_source;
	char joined[ITEM_TEXT_MAX]; /* a span's detail and attributes */
	uint64_t bad_events, bad_bytes, first_bad_offset;
};

static bool is(struct strview text, const char *word)
{
	return text.size == strlen(word) && !memcmp(text.bytes, word, text.size);
}

static void *check_allocation(struct chrome_reader *reader, void *allocated)
{
	if (unlikely(!allocated))
		reader->timeline.error = -ENOMEM;
	return allocated;
}

/* A thread keeps the trace's tid if that could be the kernel's, and no other thread can have it. */
static bool give_id(struct chrome_reader *reader, struct chrome_thread *thread)
{
	char text[16], *end;

	snprintf(text, sizeof(text), "%.*s", (int)thread->name.text.size, thread->name.text.bytes);

	const unsigned long tid = strtoul(text, &end, 10);
	const bool keeps_tid = !reader->member && !*end && tid && tid < MADE_UP_TID &&
			       !map_get(&reader->threads_by_id, tid);

	thread->id = keeps_tid ? tid : MADE_UP_TID + reader->made_up_ids++;
	return map_put(&reader->threads_by_id, thread->id, thread);
}

static struct chrome_thread *thread_of(struct chrome_reader *reader,
				       const struct chrome_event *event)
{
	struct strview tid = event->texts[CHROME_TID], pid = event->texts[CHROME_PID];
	struct chrome_thread *thread = reader->last_thread;

	if (thread && strview_equals(thread->name.text, tid) &&
	    strview_equals(thread->name.category, pid))
		return thread;
	thread = (struct chrome_thread *)names_intern(&reader->threads, tid, pid);
	if (thread && !thread->id && !give_id(reader, thread))
		thread = NULL;
	return reader->last_thread = check_allocation(reader, thread);
}

static void declare_thread(struct chrome_timeline *timeline, uint32_t id)
{
	struct chrome_reader *reader = container_of(timeline, struct chrome_reader, timeline);
	struct chrome_thread *thread = map_get(&reader->threads_by_id, id);
	struct strview tid = thread->name.text;
	char label[TEXT_BYTES];

	if (likely(thread->is_declared))
		return;
	thread->is_declared = true;
	if (reader->member || thread->label.size)
		snprintf(label, sizeof(label), "%s",
			 reader->member ? reader->member : thread->label.bytes);
	else if (id >= MADE_UP_TID)
		snprintf(label, sizeof(label), "tid %.*s", (int)tid.size, tid.bytes);
	else
		*label = '\0';
	timeline_put(timeline, PAYLOAD(native_thread, id, strview_of(label)));
}

static char *put_string(char *at, struct strview text)
{
	for (size_t i = 0; i < text.size; i++)
		*at++ = (char)(text.bytes[i] ? text.bytes[i] : ' ');
	*at = '\0';
	return at + 1;
}

/* A place is FILE:LINE, perhaps with :COLUMN after it. */
static void define_site(struct chrome_reader *reader, const struct name *site,
			struct strview category, struct strview place)
{
	char strings[COUNTER_NAME_BYTES + TEXT_BYTES];
	char *file = put_string(put_string(strings, site->text), category);
	uint32_t line = 0;

	put_string(file, place);
	for (char *colon; (colon = strrchr(file, ':')) && colon[1] &&
			  !colon[1 + strspn(colon + 1, "0123456789")];) {
		line = strtoul(colon + 1, NULL, 10);
		*colon = '\0';
	}
	timeline_put(&reader->timeline,
		     PAYLOAD(site, site->index, line, {strings, strchr(file, 0) + 1 - strings}));
}

static uint32_t site_of(struct chrome_reader *reader, struct strview name, struct strview category,
			struct strview place)
{
	struct names *sites = &reader->sites;
	size_t count = names_count(sites);
	char joined[TEXT_BYTES];

	/* Only some versions of clang give this category: without it, all builds compare. */
	if (is(category, "Source") && is(name, "Source"))
		category.size = 0;
	/* Once the table is half full, new sites get no place, to leave room for new names. */
	if (is(place, "<no file>") || count > MOST_SITES / 2 || sites->bytes > SITES_BYTES / 2)
		place.size = 0;

	struct strview key = category;

	if (place.size) {
		char *end = mempcpy(put_string(joined, category), place.bytes, place.size);

		memset(end, 0, STRVIEW_PADDING);
		key = (struct strview){joined, end - joined};
	}

	struct name *site = names_find(sites, name, key);

	if (unlikely(!site) && (site = check_allocation(reader, names_add(sites, name, key))) &&
	    site->index == count)
		define_site(reader, site, site == sites->overflow ? (struct strview){0} : category,
			    place);
	return site ? site->index : 0;
}

static void add_counters(struct chrome_reader *reader, const struct chrome_event *event,
			 struct item item)
{
	unsigned unusable = event->key_count;
	struct decimal value;

	for (struct strview rest = event->values; rest.size; unusable--) {
		memcpy(&value, rest.bytes, sizeof(value));
		rest = (struct strview){rest.bytes + sizeof(value), rest.size - sizeof(value)};

		const struct chrome_counter *counter = check_allocation(
			reader, chrome_counters_note(&reader->counters, event,
						     strview_take_string(&rest), value));

		if (!counter)
			return;
		item.kind = ITEM_COUNTER;
		item.site = counter->name.index;
		item.value = value.digits;
		item.places = value.places;
		timeline_add(&reader->timeline, &item, "");
	}
	reader->skipped_here[SKIP_COUNTER_VALUE] += unusable;
}

/* A counter keeps the places that its first trace gave it. */
static void put_counter(struct chrome_timeline *timeline, const struct item *item)
{
	struct chrome_reader *reader = container_of(timeline, struct chrome_reader, timeline);
	struct chrome_counter *counter = (void *)names_at(&reader->counters.all, item->site);
	const struct decimal value = {item->value, item->places};
	char title[COUNTER_NAME_BYTES];

	if (!counter->has_site)
		counter->site =
			site_of(reader, chrome_counter_title(&reader->counters, counter, title),
				(struct strview){"", 0}, (struct strview){"", 0});
	counter->has_site = true;
	if (timeline->error)
		return;

	struct chrome_site *site = (void *)names_at(&reader->sites, counter->site);

	if (!site->is_counter)
		site->places = chrome_counter_places(
			counter,
			max_u64(counter->places, reader->member ? LEAST_PLACES_IN_FOLDER : 0));
	site->is_counter = true;

	const struct decimal kept = {decimal_digits(value, site->places), site->places};

	reader->skipped_here[SKIP_ROUNDED] += decimal_digits(kept, value.places) != value.digits;
	timeline_put(timeline,
		     PAYLOAD(counter, item->thread, counter->site, kept.digits, kept.places));
}

static void put_attributes(struct chrome_timeline *timeline, uint32_t thread, struct strview packed)
{
	struct chrome_reader *reader = container_of(timeline, struct chrome_reader, timeline);
	char name[ATTRIBUTE_NAME_MAX + STRVIEW_PADDING] = "";
	uint8_t room[8];

	for (struct attribute next; attribute_next(&packed, &next);) {
		const enum attribute_kind kind = attribute_encode(&next, room);

		next.name.bytes = memcpy(name, next.name.bytes, next.name.size);

		const uint32_t site = site_of(reader, next.name, (struct strview){"", 0},
					      (struct strview){"", 0});

		timeline_put(timeline, PAYLOAD(attribute, thread, site, kind, next.value));
	}
}

static uint64_t async_key(const struct chrome_event *event)
{
	const struct strview *texts = event->texts;
	uint64_t key = name_hash(texts[CHROME_ID], texts[CHROME_CATEGORY]);

	if (texts[CHROME_LOCAL_ID].size)
		key = strview_hash(texts[CHROME_LOCAL_ID], strview_hash(texts[CHROME_PID], key));
	return key | UINT64_C(1) << 32; /* never a thread's */
}

/* clang gives all Source spans one id, so they are paired by their order in the file. */
static bool takes_source(struct chrome_reader *reader, const struct chrome_event *event,
			 const struct item *item, const char *text)
{
	struct item *source = &reader->source;

	if (!is(event->texts[CHROME_CATEGORY], "Source") || !is(event->texts[CHROME_ID], "0"))
		return false;

	bool closes = reader->in_source && event->phase == 'e' && item->thread == source->thread &&
		      item->time_ns >= source->time_ns;

	if (closes) {
		source->kind = ITEM_SPAN;
		source->end_ns = item->time_ns;
		timeline_add(&reader->timeline, source, reader->source_detail);
	} else if (reader->in_source) {
		timeline_add_half(&reader->timeline, async_key(event), source,
				  reader->source_detail);
	}
	reader->in_source = event->phase == 'b';
	*source = *item;
	memcpy(reader->source_detail, text, item_text_size(item));
	return closes || reader->in_source;
}

static int64_t subscript_of(const struct chrome_event *event)
{
	struct strview text = event->texts[CHROME_SUBSCRIPT];
	char digits[24];

	if (likely(!text.size) || text.size >= sizeof(digits))
		return 0;
	put_string(digits, text);
	return strtoll(digits, NULL, 10);
}

static void add_span(struct chrome_reader *reader, const struct chrome_event *event,
		     struct item item)
{
	struct strview name = event->texts[CHROME_NAME], detail = event->texts[CHROME_DETAIL];
	struct strview unfinished = event->texts[CHROME_UNFINISHED];
	enum item_kind ending = is(unfinished, CHROME_OPEN)        ? ITEM_OPEN_SPAN
				: is(unfinished, CHROME_ABANDONED) ? ITEM_ABANDONED_SPAN
								   : ITEM_SPAN;
	bool is_end = event->phase == 'E' || event->phase == 'e' || event->phase == 'F';

	item.kind = is_end ? ITEM_END : ITEM_OPEN_SPAN;
	item.value = is_end ? ending : subscript_of(event);
	item.detail_size = detail.size;
	item.attributes_size = event->attributes.size;
	if (item.attributes_size) {
		memcpy(mempcpy(reader->joined, detail.bytes, detail.size), event->attributes.bytes,
		       event->attributes.size);
		detail.bytes = reader->joined;
	}
	if (event->phase == 'X') {
		if (event->length_ns != CHROME_NO_TIME) {
			item.end_ns += event->length_ns < 0 ? 0 : event->length_ns;
			reader->skipped_here[SKIP_NEGATIVE_LENGTH] += event->length_ns < 0;
			item.kind = ending;
		}
		timeline_add(&reader->timeline, &item, detail.bytes);
	} else if (event->phase == 'B' || event->phase == 'E') {
		timeline_add_half(&reader->timeline, item.thread, &item, detail.bytes);
	} else {
		item.name_hash = name.size ? strview_hash(name, 0) | 1 : 0;
		if (!takes_source(reader, event, &item, detail.bytes))
			timeline_add_half(&reader->timeline, async_key(event), &item, detail.bytes);
	}
}

static void take_event(void *context, const struct chrome_event *event)
{
	struct chrome_reader *reader = context;
	struct strview name = event->texts[CHROME_NAME];
	struct chrome_thread *thread;
	char phase = event->phase;

	if (phase == 'M' && is(name, "thread_name") && (thread = thread_of(reader, event))) {
		free((void *)thread->label.bytes);
		thread->label = strview_copy(event->texts[CHROME_GIVEN_NAME]);
	}
	if (phase == 'M' || (event->is_sum && name.size > 6 && !memcmp(name.bytes, "Total ", 6)))
		return;
	if (is(event->texts[CHROME_CATEGORY], CHROME_RUNTIME)) {
		reader->skipped_here[SKIP_RUNTIME]++;
		return;
	}
	if (phase == 'i' && is(event->texts[CHROME_CATEGORY], CHROME_MESSAGE)) {
		reader->skipped_here[SKIP_MESSAGE]++;
		return;
	}
	if (phase != 'X' && !strchr("BEbeSFCiInR", phase)) {
		reader->skipped_here[chrome_skip_of_phase(phase)]++;
		return;
	}
	if (!phase || event->time_ns == CHROME_NO_TIME) {
		/* Some writers end the array with {}, to spare themselves the last comma. */
		if ((phase || name.size) && !reader->bad_events++)
			reader->first_bad_offset = event->offset;
		reader->bad_bytes += phase || name.size ? event->size : 0;
		return;
	}
	if (!(thread = thread_of(reader, event)))
		return;

	struct item item = {event->time_ns, event->time_ns, .kind = ITEM_MARK,
			    .thread = thread->id};

	if (phase == 'C') {
		add_counters(reader, event, item);
		return;
	}
	item.site = site_of(reader, name.size ? name : strview_of("(no name)\0\0\0\0\0\0\0"),
			    event->texts[CHROME_CATEGORY], event->texts[CHROME_PLACE]);
	if (phase != 'X' && strchr("iInR", phase))
		timeline_add(&reader->timeline, &item, "");
	else
		add_span(reader, event, item);
}

int chrome_reader_create(int (*take)(void *context, const struct event_batch *batch), void *context,
			 const char *program, struct chrome_reader **out)
{
	struct chrome_reader *reader = calloc(1, sizeof(*reader));

	if (!reader)
		return -ENOMEM;
	reader->timeline = (struct chrome_timeline){take, declare_thread, put_counter, context,
						    put_attributes};
	reader->sites = (struct names){sizeof(struct chrome_site), MOST_SITES, SITES_BYTES};
	timeline_put(&reader->timeline,
		     PAYLOAD(program_args, .arguments = {program, strlen(program) + 1}));
	*out = reader;
	return 0;
}

static void forget_trace(struct chrome_reader *reader)
{
	for (size_t i = 0; i < names_count(&reader->threads); i++)
		free((void *)((struct chrome_thread *)names_at(&reader->threads, i))->label.bytes);
	map_finish(&reader->threads_by_id);
	names_finish(&reader->threads);
	chrome_counters_finish(&reader->counters);
	chrome_parser_destroy(reader->parser);
	reader->parser = NULL;
}

void chrome_reader_destroy(struct chrome_reader *reader)
{
	if (!reader)
		return;
	forget_trace(reader);
	names_finish(&reader->sites);
	timeline_finish(&reader->timeline);
	free(reader);
}

int chrome_reader_begin(struct chrome_reader *reader, const char *member)
{
	forget_trace(reader);
	reader->member = member;
	reader->threads = (struct names){sizeof(struct chrome_thread), MOST_THREADS, THREADS_BYTES};
	reader->last_thread = NULL;
	reader->in_source = false;
	reader->bad_events = reader->bad_bytes = 0;
	memset(reader->skipped_here, 0, sizeof(reader->skipped_here));
	chrome_counters_init(&reader->counters);
	return chrome_parser_create(
		&(struct chrome_parser_opts){take_event, reader, reader->skipped_here, member},
		&reader->parser);
}

int chrome_reader_feed(struct chrome_reader *reader, const char *bytes, size_t size)
{
	int err = chrome_parser_feed(reader->parser, bytes, size);

	reader->skipped[SKIP_FILE] += err == -ENOMSG;
	return err ? err : reader->timeline.error;
}

static void put_loss(struct chrome_reader *reader, enum loss_cause cause, const char *what)
{
	char notice[TEXT_BYTES];
	bool is_cut = cause == LOSS_CUT;

	timeline_put(&reader->timeline,
		     is_cut ? PAYLOAD(lost, cause)
			    : PAYLOAD(lost, cause, 0, reader->bad_events, reader->bad_bytes));
	snprintf(notice, sizeof(notice), "%s %s", reader->member ? reader->member : "the trace",
		 what);
	if (reader->member || !is_cut)
		timeline_put(&reader->timeline, PAYLOAD(notice, strview_of(notice)));
}

int chrome_reader_end(struct chrome_reader *reader)
{
	struct chrome_timeline *timeline = &reader->timeline;
	int err = chrome_parser_end(reader->parser);
	char what[160];

	reader->skipped[SKIP_FILE] += err == -ENOMSG;
	if (err == -ENOMSG)
		return err;
	if (reader->in_source)
		timeline_add(timeline, &reader->source, reader->source_detail);
	timeline_drain(timeline);
	for (enum chrome_skip kind = 0; kind < SKIP_KINDS; kind++)
		reader->skipped[kind] += reader->skipped_here[kind];
	for (size_t i = 0; reader->member && i < names_count(&reader->threads); i++) {
		const struct chrome_thread *thread = (void *)names_at(&reader->threads, i);

		if (thread->is_declared)
			timeline_put(timeline, PAYLOAD(native_thread_end, thread->id));
	}
	if (reader->bad_events) {
		snprintf(what, sizeof(what),
			 "has %" PRIu64
			 " event%s with no usable \"ph\" or \"ts\", the first at byte %" PRIu64,
			 reader->bad_events, reader->bad_events == 1 ? "" : "s",
			 reader->first_bad_offset);
		put_loss(reader, LOSS_DAMAGE, what);
	}
	if (err)
		put_loss(reader, LOSS_CUT, "is cut short");
	return timeline_flush(timeline);
}

void chrome_reader_leave_out(struct chrome_reader *reader, uint64_t file_size)
{
	char what[TEXT_BYTES / 2];

	timeline_discard(&reader->timeline);
	reader->bad_events = 0;
	reader->bad_bytes = file_size;
	snprintf(what, sizeof(what), "is left out, as it is not valid JSON, %s",
		 chrome_reader_fault(reader));
	put_loss(reader, LOSS_DAMAGE, what);
}

int chrome_reader_conclude(struct chrome_reader *reader)
{
	chrome_skips_put_notices(reader->skipped, &reader->timeline);
	return timeline_flush(&reader->timeline);
}

const char *chrome_reader_fault(const struct chrome_reader *reader)
{
	return chrome_parser_fault(reader->parser);
}
