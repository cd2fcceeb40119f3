/* The heap view: the runtime's readings of its size, the markers, and the heap profile. */
#include <errno.h>
#include <stdlib.h>

#include "report/html/cells.h"
#include "report/html/heap/bands.h"

#define DEFAULT_BANDS 15
#define MOST_READINGS 1500
#define MOST_MARKERS 1000
#define MARKER_BYTES 100

enum {
	CURVE_SIZE,
	CURVE_BLOCKS,
	CURVE_LIVE,
	CURVES
};

struct memory_reading {
	uint64_t time_ns, bytes;
};

/* The lowest and the highest reading of one cell of time. */
struct extremes {
	struct memory_reading low, high;
};

struct curve {
	struct cells cells;
	uint64_t count;
};

struct marker {
	uint64_t time_ns;
	uint32_t size;
	char text[MARKER_BYTES + 1];
};

struct heap_view {
	struct part_input input;
	struct censuses censuses;
	struct curve curves[CURVES];
	struct cells markers;
	uint64_t marker_count;
};

static void merge_extremes(void *earlier, const void *later)
{
	struct extremes *kept = earlier;
	const struct extremes *other = later;

	if (other->low.bytes < kept->low.bytes)
		kept->low = other->low;
	if (other->high.bytes >= kept->high.bytes)
		kept->high = other->high;
}

static void keep_earlier(void *earlier UNUSED, const void *later UNUSED)
{
}

static void add_reading(struct curve *curve, uint64_t time_ns, uint64_t bytes)
{
	static const struct cell_type type = {sizeof(struct extremes), MOST_READINGS,
					      merge_extremes};
	const struct memory_reading reading = {time_ns, bytes};

	cells_add(&curve->cells, &type, &(struct extremes){reading, reading});
	curve->count++;
}

static void add_marker(struct heap_view *view, const struct event *event)
{
	static const struct cell_type type = {sizeof(struct marker), MOST_MARKERS, keep_earlier};
	struct strview text = as_user_message(event).text;

	if (!trace_filter_passes(&view->input.opts->traces, event->type == EVENT_USER_MARKER, text))
		return;

	struct marker marker = {event->time_ns, min_u64(text.size, sizeof(marker.text))};

	memcpy(marker.text, text.bytes, marker.size);
	cells_add(&view->markers, &type, &marker);
	view->marker_count++;
}

static bool wants(const struct page_opts *opts, uint16_t type)
{
	if (type == EVENT_USER_MESSAGE || type == EVENT_LOG_MESSAGE)
		return opts->traces.with_messages;
	return type == EVENT_HEAP_SIZE || type == EVENT_BLOCKS_SIZE || type == EVENT_HEAP_LIVE ||
	       type == EVENT_USER_MARKER;
}

static void on_event(void *state, uint64_t now_ns UNUSED, const struct event *event)
{
	struct heap_view *view = state;

	if (event->time_ns < view->input.opts->from_ns || !event_is_whole(event))
		return;
	if (event->type == EVENT_HEAP_SIZE)
		add_reading(&view->curves[CURVE_SIZE], event->time_ns, as_heap_size(event).bytes);
	else if (event->type == EVENT_BLOCKS_SIZE)
		add_reading(&view->curves[CURVE_BLOCKS], event->time_ns,
			    as_blocks_size(event).bytes);
	else if (event->type == EVENT_HEAP_LIVE)
		add_reading(&view->curves[CURVE_LIVE], event->time_ns, as_heap_live(event).bytes);
	else
		add_marker(view, event);
}

static void on_census(void *state, uint64_t now_ns UNUSED, const struct heap_sample *sample)
{
	censuses_add(&((struct heap_view *)state)->censuses, sample);
}

static void put_readings(struct json *json, const char *key, const struct cells *cells, bool times)
{
	json_begin(json, key, "[");
	buffer_for_each (const struct extremes, item, &cells->items) {
		bool rises = item->low.time_ns < item->high.time_ns;
		struct memory_reading first = rises ? item->low : item->high;
		struct memory_reading second = rises ? item->high : item->low;

		json_figure(json, NULL, times ? first.time_ns : first.bytes);
		if (first.time_ns != second.time_ns || first.bytes != second.bytes)
			json_figure(json, NULL, times ? second.time_ns : second.bytes);
	}
	json_end(json, ']');
}

static int put_curve(struct json *json, const char *key, const struct curve *curve)
{
	json_begin(json, key, "{");
	json_figure(json, "count", curve->count);
	put_readings(json, "time_ns", &curve->cells, true);
	put_readings(json, "bytes", &curve->cells, false);
	json_end(json, '}');
	return curve->cells.items.failed ? -ENOMEM : 0;
}

/* What the page and the export have in common. */
static int put_common(struct heap_view *view, struct json *json)
{
	static const char *const curve_keys[CURVES] = {"heap_size", "blocks_size", "live"};
	static const char *const flags[HEAP_BREAKDOWNS] = {NULL,  "-hc", "-hm", "-hd", "-hy",
							   "-hr", "-hb", "-hT", "-hi", "-he"};
	const char *flag = flags[heap_breakdown(view->input.analyzer)];
	int err = view->markers.items.failed ? -ENOMEM : 0;

	json_string_if(json, flag, "breakdown", flag);
	for (size_t i = 0; !err && i < CURVES; i++)
		err = put_curve(json, curve_keys[i], &view->curves[i]);
	json_figure(json, "marker_count", view->marker_count);
	json_begin(json, "markers", "[");
	buffer_for_each (const struct marker, marker, &view->markers.items) {
		json_begin(json, NULL, "{");
		json_figure(json, "time_ns", marker->time_ns);
		json_strview_within(json, "text", (struct strview){marker->text, marker->size},
				    MARKER_BYTES);
		json_end(json, '}');
	}
	json_end(json, ']');
	return err;
}

static int heap_write(void *state, struct json *json)
{
	struct heap_view *view = state;
	struct heap_chart_opts chart = view->input.opts->heap;
	int err = put_common(view, json);

	chart.bands = chart.bands ? chart.bands : DEFAULT_BANDS;
	json_begin(json, "options", "{");
	json_figure(json, "bands", chart.bands);
	json_figure(json, "rows", chart.table_rows);
	json_string(json, "order", chart.order ? chart.order : "size");
	json_bool(json, "reversed", chart.reversed);
	json_figure(json, "top", chart.top_bytes);
	json_string(json, "colours", chart.colours ? chart.colours : "");
	json_end(json, '}');
	return err ? err : bands_write(&view->censuses, &chart, view->input.analyzer, json);
}

int heap_export(void *state, struct json *json)
{
	struct heap_view *view = state;
	int err = put_common(view, json);

	return err ? err : bands_export(&view->censuses, view->input.analyzer, json);
}

static void view_finish(void *state)
{
	struct heap_view *view = state;

	censuses_finish(&view->censuses);
	for (size_t i = 0; i < CURVES; i++)
		buffer_finish(&view->curves[i].cells.items);
	buffer_finish(&view->markers.items);
}

const struct page_part heap_part = {
	.name = "heap",
	.state_size = sizeof(struct heap_view),
	.finish = view_finish,
	.observer = {.event = on_event, .heap_sampled = on_census},
	.wants = wants,
	.write = heap_write,
};
