#include "report/chrome/chrome.h"

#include <stdlib.h>

#include "base/units.h"
#include "eventlog/attributes.h"
#include "report/chrome/state.h"
#include "report/text/describe.h"

/* Starts the line of a slice that is not a span. The caller adds the name. */
static ALWAYS_INLINE char *begin_slice(struct chrome_writer *writer, struct chrome_track track,
				       uint64_t start_ns, uint64_t end_ns, size_t name_bytes)
{
	char *at = line_begin(&writer->lines, 'X', track, start_ns, name_bytes);

	return at ? PUT(put_microseconds(PUT(at, "\"dur\":"), end_ns - start_ns),
			",\"cat\":\"" CHROME_RUNTIME "\",\"name\":\"")
		  : NULL;
}

/* A damaged log can have a capability do two things at once. The later is then cut. */
static ALWAYS_INLINE char *begin_cap_slice(struct chrome_writer *writer, uint64_t now_ns,
					   uint16_t cap, uint64_t start_ns, size_t name_bytes)
{
	struct chrome_track track = {GROUP_CAPS, CAP_TRACKS + cap};
	uint16_t slot = cap + 1;
	uint64_t *until_ns =
		buffer_extend_to(&writer->caps_busy_until, (slot + 1) * sizeof(uint64_t));

	writer->lines.held.failed |= !until_ns;
	if (!until_ns)
		return NULL;
	if (unlikely(!until_ns[slot]))
		name_track(writer, track,
			   strview_of(slot ? phrase("capability %u", cap).text : "collector"));
	start_ns = max_u64(start_ns, until_ns[slot]);
	until_ns[slot] = now_ns;
	return begin_slice(writer, track, start_ns, now_ns, name_bytes);
}

static void put_running(struct chrome_writer *writer, uint64_t now_ns,
			const struct thread_view *thread, uint64_t start_ns)
{
	struct strview label = thread->label;
	char *at = begin_cap_slice(writer, now_ns, thread->cap, start_ns,
				   ESCAPED_BYTES_MAX * label.size);

	if (!at)
		return;
	at = put_number(PUT(at, "thread "), thread->id);
	if (label.size) {
		begin_name(writer, " ", label);
		at = put_strview(at, text_of(writer));
	}
	line_end(&writer->lines, PUT(at, "\""));
}

static void on_thread_changing(void *context, uint64_t now_ns, const struct thread_view *thread,
			       enum thread_state next)
{
	static const char *const states[] = {"running", "runnable", "blocked", "foreign call"};
	struct chrome_writer *writer = context;
	uint64_t start_ns = thread->since_ns;

	if (thread->state > THREAD_FOREIGN || !clip(writer, now_ns, &start_ns) ||
	    start_ns == now_ns)
		return;
	if (thread->state == THREAD_RUNNING && !thread->native)
		put_running(writer, now_ns, thread, start_ns);

	enum wait_reason reason =
		thread->state == THREAD_BLOCKED
			? analyzer_reason_for(writer->analyzer, thread,
					      next == THREAD_RUNNABLE ? writer->event->cap
								      : CAP_NONE)
			: WAIT_REASON_UNKNOWN;
	char *at = begin_slice(writer, track_of(writer, thread, true), start_ns, now_ns, 0);

	if (!at)
		return;
	at = stpcpy(at, states[thread->state]);
	if (reason != WAIT_REASON_UNKNOWN)
		at = stpcpy(PUT(at, ": "), describe_reason(reason));
	line_end(&writer->lines, PUT(at, "\""));
}

/* A track that does not exist yet gets the label when it is created. */
static void on_thread_labelled(void *context, uint64_t now_ns UNUSED, uint32_t id, bool native,
			       struct strview label)
{
	struct chrome_writer *writer = context;
	struct thread_view thread;
	bool is_alive =
		analyzer_find_thread(writer->analyzer, id, native, &thread) == THREAD_IS_ALIVE;

	for (int of_states = false; of_states <= true; of_states++) {
		struct chrome_track track = {group_of(native, of_states), id};

		if (is_alive ? (*thread.note & 1 << track.group) != 0 : of_states)
			name_track(writer, track, label);
	}
}

static void on_cap_collected(void *context, uint64_t now_ns, uint16_t cap, uint64_t start_ns)
{
	struct chrome_writer *writer = context;
	char *at;

	if (clip(writer, now_ns, &start_ns) && start_ns < now_ns &&
	    (at = begin_cap_slice(writer, now_ns, cap, start_ns, 0)))
		line_end(&writer->lines, PUT(at, "GC\""));
}

static void on_pause_changed(void *context, uint64_t now_ns, const struct pause_view *pause)
{
	const struct chrome_track track = {GROUP_CAPS, PAUSE_TRACK};
	struct chrome_writer *writer = context;
	uint64_t start_ns = pause->requested_ns;

	if (pause->end_ns == TIME_NEVER || !clip(writer, now_ns, &start_ns))
		return;
	if (!writer->has_pauses)
		name_track(writer, track, strview_of("GC pauses"));
	writer->has_pauses = true;

	char *at = begin_slice(writer, track, start_ns, now_ns, 0);

	if (at)
		line_end(&writer->lines, PUT(at, "GC pause\""));
}

static void put_counter(struct chrome_writer *writer, uint64_t now_ns, struct strview name,
			uint64_t value, unsigned places)
{
	char end[2 * DIGITS_MAX + 32];

	*PUT(stpcpy(PUT(end, "\",\"args\":{\"value\":"),
		    units_plain_decimal((int64_t)value, places).text),
	     "}") = '\0';
	add_literal(begin_name(writer, "\"name\":\"", name), end);
	put_text(writer, 'C', (struct chrome_track){GROUP_PROGRAM, GROUP_PROGRAM}, now_ns);
}

/* A mark with no thread is drawn across all tracks. */
static void put_mark(struct chrome_writer *writer, uint64_t now_ns,
		     const struct thread_view *thread, struct strview name, const char *category)
{
	struct chrome_track track = thread ? track_of(writer, thread, false)
					   : (struct chrome_track){GROUP_PROGRAM, GROUP_PROGRAM};
	struct buffer *text = begin_name(writer, "\"name\":\"", name);

	add_literal(text, thread ? "\",\"s\":\"t\",\"cat\":\"" : "\",\"s\":\"g\",\"cat\":\"");
	add_literal(text, category);
	add_literal(text, "\"");
	put_text(writer, 'i', track, now_ns);
}

static void on_mark(struct chrome_writer *writer, uint64_t now_ns, struct mark_fields mark)
{
	struct thread_view thread;
	bool is_alive = analyzer_find_thread(writer->analyzer, mark.thread, true, &thread) ==
			THREAD_IS_ALIVE;

	put_mark(writer, now_ns, is_alive ? &thread : NULL,
		 analyzer_site_name(writer->analyzer, mark.site), "mark");
}

static void on_message(struct chrome_writer *writer, uint64_t now_ns, const struct event *event)
{
	const bool native = event->type == EVENT_TEXT;
	struct strview text = native ? as_text(event).text : as_user_message(event).text;
	struct thread_view thread;
	struct strview name;
	int64_t value;

	if (analyzer_is_span_message(writer->analyzer, text))
		return;
	if (counter_parse(text, &name, &value))
		put_counter(writer, now_ns, name, value, 0);
	if (message_sets_value(text))
		return;

	struct cap_view cap = analyzer_cap(writer->analyzer, event->cap);
	bool is_known =
		(native || cap.has_thread) &&
		analyzer_find_thread(writer->analyzer, native ? as_text(event).thread : cap.thread,
				     native, &thread) == THREAD_IS_ALIVE;

	put_mark(writer, now_ns, is_known ? &thread : NULL, text, CHROME_MESSAGE);
}

static void on_event(void *context, uint64_t now_ns, const struct event *event)
{
	struct chrome_writer *writer = context;

	writer->event = event;
	if (unlikely(writer->first_ns == TIME_NEVER))
		writer->first_ns =
			max_u64(writer->from_ns, analyzer_run(writer->analyzer).start_ns);
	if (now_ns < writer->from_ns || !event_is_whole(event))
		return;
	switch (event->type) {
	case EVENT_HEAP_SIZE:
		put_counter(writer, now_ns, strview_of("heap size"), as_heap_size(event).bytes, 0);
		break;
	case EVENT_HEAP_LIVE:
		put_counter(writer, now_ns, strview_of("heap live"), as_heap_live(event).bytes, 0);
		break;
	case EVENT_RESIDENT:
		put_counter(writer, now_ns, strview_of("resident memory"), as_resident(event).bytes,
			    0);
		break;
	case EVENT_COUNTER:
		put_counter(writer, now_ns,
			    analyzer_site_name(writer->analyzer, as_counter(event).site),
			    as_counter(event).value, as_counter(event).places);
		break;
	case EVENT_MARK:
		on_mark(writer, now_ns, as_mark(event));
		break;
	case EVENT_USER_MARKER:
		if (!marker_is_of_ghc_phase(as_user_marker(event).text))
			put_mark(writer, now_ns, NULL, as_user_marker(event).text, "mark");
		break;
	case EVENT_USER_MESSAGE:
	case EVENT_TEXT:
		on_message(writer, now_ns, event);
		break;
	case EVENT_LOST:
		if (as_lost(event).events || as_lost(event).bytes)
			put_mark(writer, now_ns, NULL, strview_of("events were lost"),
				 CHROME_RUNTIME);
		break;
	default:
		break;
	}
}

int chrome_writer_create(FILE *out, uint64_t granularity_ns, struct analyzer_opts opts,
			 struct chrome_writer **out_writer)
{
	struct chrome_writer *writer = *out_writer = calloc(1, sizeof(*writer));

	if (!writer)
		return -ENOMEM;
	writer->lines.out = out;
	writer->granularity_ns = granularity_ns;
	writer->from_ns = opts.from_ns;
	writer->first_ns = TIME_NEVER;
	add_literal(&writer->lines.held,
		    "{\"evtap\":\"1\",\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n");
	opts.observer = (struct observer){
		.context = writer,
		.event = on_event,
		.span_opened = chrome_on_span_opened,
		.span_ended = chrome_on_span_ended,
		.thread_changing = on_thread_changing,
		.thread_labelled = on_thread_labelled,
		.cap_collected = on_cap_collected,
		.pause_changed = on_pause_changed,
	};
	return analyzer_create(&opts, &writer->analyzer);
}

void chrome_writer_destroy(struct chrome_writer *writer)
{
	void *own;

	if (!writer)
		return;
	analyzer_destroy(writer->analyzer);
	for (size_t at = 0; (own = map_next(&writer->own_heads, &at));)
		free(own);
	map_finish(&writer->own_heads);
	for (size_t i = 0; i < BUFFER_COUNT(&writer->label_heads, void *); i++)
		free(BUFFER_ITEMS(&writer->label_heads, void *)[i]);
	buffer_finish(&writer->label_heads);
	buffer_finish(&writer->caps_busy_until);
	buffer_finish(&writer->text);
	lines_finish(&writer->lines);
	free(writer);
}

struct analyzer *chrome_writer_analyzer(const struct chrome_writer *writer)
{
	return writer->analyzer;
}

int chrome_writer_error(const struct chrome_writer *writer)
{
	return writer->lines.error;
}

int chrome_writer_end(struct chrome_writer *writer)
{
	static const char *const names[GROUPS] = {
		[GROUP_PROGRAM] = "program",
		[GROUP_HASKELL] = "Spans of Haskell threads",
		[GROUP_CAPS] = "Capabilities",
		[GROUP_STATES] = "States of Haskell threads",
		[GROUP_NATIVE_STATES] = "States of native threads",
		[GROUP_NO_THREAD] = "Spans of unknown threads",
	};
	int err = analyzer_end(writer->analyzer);
	struct strview program = analyzer_run(writer->analyzer).program;

	if (err)
		return err;
	for (enum track_group group = GROUP_HASKELL; group < GROUPS; group++) {
		if (!(writer->used_groups & 1 << group))
			continue;
		add_literal(begin_name(writer, "\"name\":\"process_name\",\"args\":{\"name\":\"",
				       strview_of(names[group])),
			    "\"}");
		put_text(writer, 'M', (struct chrome_track){group, group}, 0);
	}
	/* The last line has no comma. */
	add_literal(
		begin_name(writer,
			   "{\"ph\":\"M\",\"pid\":1,\"tid\":1,\"ts\":0,\"name\":\"process_name\","
			   "\"args\":{\"name\":\"",
			   program.size ? program : strview_of(names[GROUP_PROGRAM])),
		"\"}}\n]}\n");
	buffer_append(&writer->lines.held, text_of(writer).bytes, writer->text.size);
	lines_flush(&writer->lines);
	return writer->lines.error;
}
