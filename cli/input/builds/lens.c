#include "cli/input/builds/lens.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/macros.h"
#include "cli/input/builds/templates.h"

#define NAME_BYTES 2048
#define MOST_ROWS 262144
#define ROWS_BYTES (48 << 20)
#define MOST_OPEN 65536

struct open_build_span {
	uint64_t start_ns;
	uint32_t thread, site;
	const struct name *row; /* NULL if the span is left out */
};

struct build_lens {
	const char *paid_for;
	char paid_template[NAME_BYTES];
	struct map headers, templates; /* the sites of such spans; any value */
	struct map files;              /* by thread: its row */
	struct names rows;             /* each is a site of the new events */
	struct buffer open, events;
	size_t count;
	bool failed;
};

static void put(struct build_lens *lens, const struct event *cause, struct payload payload)
{
	event_add(&lens->events, cause->time_ns, CAP_NONE, payload);
	lens->count++;
}

static void copy_text(char copy[NAME_BYTES], struct strview text)
{
	snprintf(copy, NAME_BYTES, "%.*s", (int)text.size, text.bytes);
}

static struct name *row_named(struct build_lens *lens, const struct event *cause, const char *name)
{
	char strings[NAME_BYTES + STRVIEW_PADDING] = "";
	const size_t count = names_count(&lens->rows);

	copy_text(strings, strview_of(name));

	struct name *row =
		names_intern(&lens->rows, strview_of(strings), (struct strview){strings, 0});

	lens->failed |= !row;
	if (row && row->index == count) {
		memset(strings, 0, sizeof(strings));
		copy_text(strings, row->text);
		/* The category and the file are empty. */
		put(lens, cause, PAYLOAD(site, row->index, 0, {strings, strlen(strings) + 3}));
	}
	return row;
}

static void note_site(struct build_lens *lens, struct site_fields site)
{
	char name[NAME_BYTES];

	copy_text(name, site.strings);
	if (!strcmp(name, "Source"))
		lens->failed |= !map_put(&lens->headers, site.id, lens);
	if (!strcmp(name, "InstantiateClass") || !strcmp(name, "InstantiateFunction"))
		lens->failed |= !map_put(&lens->templates, site.id, lens);
}

/* In a folder, a thread has the name of its trace. */
static void note_file(struct build_lens *lens, const struct event *event)
{
	char name[NAME_BYTES];

	copy_text(name, as_native_thread(event).name);

	char *suffix = strrchr(name, '.');

	if (suffix && !strcmp(suffix, ".json"))
		*suffix = '\0';

	struct name *row = row_named(lens, event, name);

	lens->failed |= row && !map_put(&lens->files, as_native_thread(event).thread, row);
}

static bool is_end_of_path(const char *path, const char *end)
{
	const size_t size = strlen(path), end_size = strlen(end);

	return size >= end_size && !strcmp(path + size - end_size, end) &&
	       (size == end_size || path[size - end_size - 1] == '/');
}

/* `std::vector` stands for `std::vector<...>` and its members too. */
static bool is_within(const char *name, const char *outer)
{
	const size_t size = strlen(outer);

	return !strncmp(name, outer, size) &&
	       (!name[size] || name[size] == ':' || !strncmp(name + size, "<.", 2));
}

static const struct name *row_of(struct build_lens *lens, const struct event *event)
{
	const struct detailed_begin_fields begin = as_detailed_begin(event);
	char detail[NAME_BYTES], folded[NAME_BYTES];

	copy_text(detail, begin.detail);
	if (!map_get(&lens->templates, begin.site))
		return lens->paid_for && is_end_of_path(detail, lens->paid_for)
			       ? map_get(&lens->files, begin.thread)
			       : NULL;
	template_fold(detail, folded, sizeof(folded));
	if (!lens->paid_for)
		return row_named(lens, event, folded);
	return is_within(folded, lens->paid_template) ? map_get(&lens->files, begin.thread) : NULL;
}

static void begin_span(struct build_lens *lens, const struct event *event)
{
	const struct detailed_begin_fields begin = as_detailed_begin(event);

	if ((!map_get(&lens->templates, begin.site) && !map_get(&lens->headers, begin.site)) ||
	    BUFFER_COUNT(&lens->open, struct open_build_span) == MOST_OPEN)
		return;

	const struct open_build_span span = {event->time_ns, begin.thread, begin.site,
					     row_of(lens, event)};

	buffer_append(&lens->open, &span, sizeof(span));
	if (span.row)
		put(lens, event, PAYLOAD(detailed_begin, span.thread, span.row->index, 0, {"", 0}));
}

static void end_span(struct build_lens *lens, const struct event *event)
{
	const struct detailed_end_fields end = as_detailed_end(event);
	struct open_build_span *open = BUFFER_ITEMS(&lens->open, struct open_build_span);
	const size_t count = BUFFER_COUNT(&lens->open, struct open_build_span);

	for (size_t i = count; i-- && open[i].start_ns >= end.start_ns;) {
		if (open[i].thread != end.thread || open[i].site != end.site ||
		    open[i].start_ns != end.start_ns)
			continue;
		if (open[i].row)
			put(lens, event,
			    PAYLOAD(detailed_end, end.thread, open[i].row->index, end.start_ns,
				    end.abandoned));
		memmove(open + i, open + i + 1, (count - i - 1) * sizeof(*open));
		lens->open.size -= sizeof(*open);
		return;
	}
}

static void take_event(struct build_lens *lens, const struct event *event)
{
	switch (event->type) {
	case EVENT_SITE:
		note_site(lens, as_site(event));
		break;
	case EVENT_DETAILED_BEGIN:
		begin_span(lens, event);
		break;
	case EVENT_DETAILED_END:
		end_span(lens, event);
		break;
	case EVENT_NATIVE_THREAD:
		if (lens->paid_for)
			note_file(lens, event);
		__attribute__((fallthrough));
	case EVENT_NATIVE_THREAD_END:
	case EVENT_PROGRAM_ARGS:
	case EVENT_CLOCK:
	case EVENT_LOST:
	case EVENT_NOTICE:
		event_append(&lens->events, *event, event->payload);
		lens->count++;
		break;
	default:
		break;
	}
}

int build_lens_apply(struct build_lens *lens, const struct event_batch *batch,
		     struct event_batch *out)
{
	lens->events.size = lens->count = 0;
	event_batch_for_each (event, batch) {
		if (event_is_whole(event))
			take_event(lens, event);
	}
	*out = (struct event_batch){lens->events.bytes, lens->events.size, lens->count};
	return lens->failed || lens->events.failed || lens->open.failed ? -ENOMEM : 0;
}

int build_lens_create(const struct build_question *question, struct build_lens **out)
{
	struct build_lens *lens = calloc(1, sizeof(*lens));

	if (!lens)
		return -ENOMEM;
	lens->paid_for = question->paid_for;
	template_fold(question->paid_for ?: "", lens->paid_template, sizeof(lens->paid_template));
	lens->rows = (struct names){sizeof(struct name), MOST_ROWS, ROWS_BYTES};
	*out = lens;
	return 0;
}

void build_lens_destroy(struct build_lens *lens)
{
	if (!lens)
		return;
	map_finish(&lens->headers);
	map_finish(&lens->templates);
	map_finish(&lens->files);
	names_finish(&lens->rows);
	buffer_finish(&lens->open);
	buffer_finish(&lens->events);
	free(lens);
}

void build_count_nested_once(struct snapshot *snapshot)
{
	struct span_row *rows = (struct span_row *)snapshot_rows(snapshot, SNAPSHOT_SPANS);

	for (size_t i = 0; i < snapshot_count(snapshot, SNAPSHOT_SPANS); i++)
		rows[i].total_ns = rows[i].active_ns;
}
