#include "analyzer/report/chrome.h"

#include <stdlib.h>

#include "analyzer/native.h"
#include "analyzer/report/chrome_lines.h"
#include "analyzer/report/describe.h"
#include "analyzer/threads.h"
#include "analyzer/waits.h"

/* The trace's "processes". A thread's spans and its states do not nest, so they lie apart. */
enum group {
	GROUP_PROGRAM = 1, /* native threads' spans, and counters */
	GROUP_HASKELL,
	GROUP_CAPS,
	GROUP_STATES,
	GROUP_NATIVE_STATES,
	GROUP_NO_THREAD,
	GROUPS,
};

/* Viewers take thread 0 for the kernel's, and one with its process's id for the main thread. */
#define CAP_TRACKS 1000
#define PAUSE_TRACK (CAP_TRACKS - 1)

struct chrome_writer {
	struct lines lines;
	uint64_t granularity_ns;
	const struct event *event; /* that the analyzer is taking */
	unsigned used_groups;
	bool has_pauses;
	uint64_t async_count;

	/* A span's head is its members up to the inside of "args". */
	struct buffer heads; /* each a u32 length, then the bytes. A label's note is past the u32 */
	struct map own_heads; /* by span, a struct slice: of those that differ from their label's */
	struct buffer caps_busy_until; /* of uint64_t, by number plus 1; 0 while it has no track */
	struct buffer text;
};

static struct slice string(const char *text)
{
	return (struct slice){text, strlen(text)};
}

static void add(struct buffer *text, const char *words)
{
	buffer_append(text, words, strlen(words));
}

/* Starts `text` anew, with a name that is still to be closed. */
static struct buffer *begin_name(struct chrome_writer *writer, const char *key, struct slice name)
{
	writer->text.size = 0;
	add(&writer->text, key);
	lines_escape(&writer->lines, &writer->text, name);
	return &writer->text;
}

static struct slice text_of(struct chrome_writer *writer)
{
	writer->lines.held.failed |= writer->text.failed;
	return (struct slice){writer->text.bytes ? (char *)writer->text.bytes : "",
			      writer->text.size};
}

static void put_text(struct chrome_writer *writer, char phase, struct track track, uint64_t time_ns)
{
	char *at = line_begin(&writer->lines, phase, track, time_ns, writer->text.size);

	writer->used_groups |= 1 << track.group;
	if (at)
		line_end(&writer->lines, put_slice(at, text_of(writer)));
}

static void name_track(struct chrome_writer *writer, struct track track, struct slice name)
{
	add(begin_name(writer, "\"name\":\"thread_name\",\"args\":{\"name\":\"", name), "\"}");
	put_text(writer, 'M', track, 0);
}

static enum group group_of(bool native, bool of_states)
{
	return of_states ? (native ? GROUP_NATIVE_STATES : GROUP_STATES)
			 : (native ? GROUP_PROGRAM : GROUP_HASKELL);
}

/* A thread's note has a bit for each group in which it has been named. */
static ALWAYS_INLINE struct track track_of(struct chrome_writer *writer,
					   const struct traced_thread *thread, bool of_states)
{
	struct track track = {group_of(thread->native, of_states), thread->id};

	if (unlikely(thread->stand_in))
		track = (struct track){GROUP_NO_THREAD,
				       CAP_TRACKS +
					       container_of(thread, struct cap, stand_in)->number};
	if (likely(thread->note & 1 << track.group))
		return track;
	((struct traced_thread *)thread)->note |= 1 << track.group;
	name_track(writer, track,
		   thread->stand_in ? string(phrase("capability %u", track.id - CAP_TRACKS).text)
		   : thread->name   ? thread->name->text
				    : string("thread"));
	return track;
}

/* Moves the start up to that of the stretch. False if what ends now is not to be written. */
static ALWAYS_INLINE bool clip(const struct chrome_writer *writer, const struct analyzer *analyzer,
			       uint64_t *start_ns)
{
	*start_ns = max_u64(*start_ns, max_u64(analyzer->opts.from_ns, analyzer->start_ns));
	return analyzer->now_ns >= *start_ns &&
	       analyzer->now_ns - *start_ns >= writer->granularity_ns;
}

static void add_place(struct chrome_writer *writer, const struct site *site)
{
	add(&writer->text, "\"loc\":\"");
	lines_escape(&writer->lines, &writer->text, site->file);
	add(&writer->text, site->line ? phrase(":%u\"", site->line).text : "\"");
}

static struct slice make_head(struct chrome_writer *writer, const struct label *label,
			      const struct site *site, struct slice detail)
{
	struct buffer *text = begin_name(writer, "\"name\":\"", label->name.text);
	bool has_place = site && site->file.size;

	add(text, "\",\"cat\":\"");
	lines_escape(&writer->lines, text, label->name.category);
	add(text, "\",");
	if (has_place) {
		add_place(writer, site);
		add(text, ",");
	}
	add(text, "\"args\":{");
	if (has_place)
		add_place(writer, site);
	if (detail.size) {
		add(text, has_place ? ",\"detail\":\"" : "\"detail\":\"");
		lines_escape(&writer->lines, text, detail);
		add(text, "\"");
	}
	return text_of(writer);
}

static ALWAYS_INLINE struct slice head_of(struct chrome_writer *writer, struct label *label)
{
	uint32_t size;

	if (unlikely(!label->note)) {
		struct slice head = make_head(writer, label, label->site, (struct slice){0});

		size = head.size;
		if (!buffer_reserve(&writer->heads, sizeof(size) + size)) {
			writer->lines.error = -ENOMEM;
			return head;
		}
		buffer_append(&writer->heads, &size, sizeof(size));
		label->note = writer->heads.size;
		buffer_append(&writer->heads, head.bytes, size);
	}
	memcpy(&size, writer->heads.bytes + label->note - sizeof(size), sizeof(size));
	return (struct slice){(char *)writer->heads.bytes + label->note, size};
}

static void on_span_opened(void *context, const struct analyzer *analyzer, const struct span *span)
{
	struct chrome_writer *writer = context;
	const struct event *event = writer->event;

	if (event->type != EVENT_SPAN_BEGIN && event->type != EVENT_DETAILED_BEGIN)
		return;

	const struct site *site = sites_get_labelled((struct analyzer *)analyzer, event);
	struct slice detail = event_text(event, event->type == EVENT_SPAN_BEGIN ? event->size : 16);

	if (likely(site == span->label->site && !detail.size))
		return;

	struct slice head = make_head(writer, span->label, site, detail);
	struct slice *own = malloc(sizeof(*own) + head.size);

	if (own && map_put(&writer->own_heads, (uintptr_t)span, own)) {
		*own = (struct slice){memcpy(own + 1, head.bytes, head.size), head.size};
	} else {
		free(own);
		writer->lines.error = -ENOMEM;
	}
}

/* Whether the event that stops it is another thread's. */
static ALWAYS_INLINE bool changed_threads(const struct event *event, const struct span *span)
{
	const struct traced_thread *thread = span->thread;

	if (event->type == EVENT_TEXT)
		return !thread->native || thread->id != load_be32(event->payload);
	if (event->type != EVENT_USER_MESSAGE)
		return false;
	return thread->stand_in ? container_of(thread, struct cap, stand_in)->number != event->cap
				: thread->native || thread->state != THREAD_RUNNING ||
					  thread->cap->number != event->cap;
}

/* Adds to "args", and closes it. */
static ALWAYS_INLINE char *put_args(char *at, uint64_t subscript, enum span_end end)
{
	if (subscript)
		at = put_signed(PUT(at[-1] == '{' ? at : PUT(at, ","), "\"subscript\":"),
				(int64_t)subscript);
	if (unlikely(end != SPAN_END_STOPPED)) {
		at = PUT(at[-1] == '{' ? at : PUT(at, ","), "\"unfinished\":\"");
		at = stpcpy(at,
			    end == SPAN_END_ABANDONED ? CHROME_ABANDONED "\"" : CHROME_OPEN "\"");
	}
	return PUT(at, "}");
}

static void put_async(struct chrome_writer *writer, char phase, struct track track,
		      uint64_t time_ns, struct slice head, uint64_t subscript, enum span_end end)
{
	char *at = line_begin(&writer->lines, phase, track, time_ns, head.size);

	if (!at)
		return;
	at = PUT(put_digits(PUT(at, "\"id2\":{\"local\":\""), writer->async_count), "\"},");
	line_end(&writer->lines, put_args(put_slice(at, head), subscript, end));
}

/*
 * Spans that are innermost on their thread when they end nest with each other, and so do those
 * that are open at the end. But of two that start together, some viewers take the first that is
 * written for the outer one.
 */
static ALWAYS_INLINE bool nests(const struct chrome_writer *writer, const struct analyzer *analyzer,
				const struct span *span, enum span_end end)
{
	uint64_t first_ns = max_u64(analyzer->opts.from_ns, analyzer->start_ns);

	if (span->below && span->start_ns <= max_u64(span->below->start_ns, first_ns))
		return false;
	return end == SPAN_END_STILL_OPEN ||
	       (span == span->thread->top && !changed_threads(writer->event, span));
}

/* One that does not nest becomes an async pair, for which a viewer finds a lane. */
static void on_span_ended(void *context, const struct analyzer *analyzer, const struct span *span,
			  enum span_end end)
{
	struct chrome_writer *writer = context;
	struct slice *own =
		writer->own_heads.count ? map_get(&writer->own_heads, (uintptr_t)span) : NULL;
	uint64_t start_ns = span->start_ns;

	if (clip(writer, analyzer, &start_ns)) {
		struct track track = track_of(writer, span->thread, false);
		struct slice head = own ? *own : head_of(writer, span->label);
		uint64_t subscript =
			&span->label->name == analyzer->labels.overflow ? 0 : span->subscript;
		char *at;

		if (!nests(writer, analyzer, span, end)) {
			writer->async_count++;
			put_async(writer, 'b', track, start_ns, head, subscript, SPAN_END_STOPPED);
			put_async(writer, 'e', track, analyzer->now_ns, head, 0, end);
		} else if ((at = line_begin(&writer->lines, 'X', track, start_ns, head.size))) {
			at = put_microseconds(PUT(at, "\"dur\":"), analyzer->now_ns - start_ns);
			line_end(&writer->lines,
				 put_args(put_slice(PUT(at, ","), head), subscript, end));
		}
	}
	if (own) {
		map_remove(&writer->own_heads, (uintptr_t)span);
		free(own);
	}
}

/* Something that is no span, up to its name. */
static ALWAYS_INLINE char *begin_slice(struct chrome_writer *writer, struct track track,
				       uint64_t start_ns, uint64_t end_ns, size_t name_bytes)
{
	char *at = line_begin(&writer->lines, 'X', track, start_ns, name_bytes);

	return at ? PUT(put_microseconds(PUT(at, "\"dur\":"), end_ns - start_ns),
			",\"cat\":\"" CHROME_RUNTIME "\",\"name\":\"")
		  : NULL;
}

/* A damaged log can have a capability do two things at once. The later is then cut. */
static ALWAYS_INLINE char *begin_cap_slice(struct chrome_writer *writer,
					   const struct analyzer *analyzer, const struct cap *cap,
					   uint64_t start_ns, size_t name_bytes)
{
	struct track track = {GROUP_CAPS, CAP_TRACKS + cap->number};
	uint16_t slot = cap->number + 1;
	uint64_t *until_ns =
		buffer_extend_to(&writer->caps_busy_until, (slot + 1) * sizeof(uint64_t));

	writer->lines.held.failed |= !until_ns;
	if (!until_ns)
		return NULL;
	if (unlikely(!until_ns[slot]))
		name_track(writer, track,
			   string(slot ? phrase("capability %u", cap->number).text : "collector"));
	start_ns = max_u64(start_ns, until_ns[slot]);
	until_ns[slot] = analyzer->now_ns;
	return begin_slice(writer, track, start_ns, analyzer->now_ns, name_bytes);
}

static void put_turn(struct chrome_writer *writer, const struct analyzer *analyzer,
		     const struct traced_thread *thread, uint64_t start_ns)
{
	struct slice label = thread->name ? thread->name->text : (struct slice){0};
	char *at = begin_cap_slice(writer, analyzer, thread->cap, start_ns,
				   ESCAPED_BYTES_MAX * label.size);

	if (!at)
		return;
	at = put_digits(PUT(at, "thread "), thread->id);
	if (label.size) {
		begin_name(writer, " ", label);
		at = put_slice(at, text_of(writer));
	}
	line_end(&writer->lines, PUT(at, "\""));
}

static void on_thread_changing(void *context, const struct analyzer *analyzer,
			       const struct traced_thread *thread, enum thread_state next UNUSED)
{
	static const char *const states[] = {"running", "runnable", "blocked", "foreign call"};
	struct chrome_writer *writer = context;
	uint64_t start_ns = thread->changed_ns;

	if (thread->state > THREAD_FOREIGN || !clip(writer, analyzer, &start_ns) ||
	    start_ns == analyzer->now_ns)
		return;
	if (thread->state == THREAD_RUNNING && !thread->native)
		put_turn(writer, analyzer, thread, start_ns);

	enum wait_reason reason = thread->state == THREAD_BLOCKED
					  ? wait_reason_of(thread->stop_status)
					  : WAIT_REASON_UNKNOWN;
	char *at =
		begin_slice(writer, track_of(writer, thread, true), start_ns, analyzer->now_ns, 0);

	if (!at)
		return;
	at = stpcpy(at, states[thread->state]);
	if (reason != WAIT_REASON_UNKNOWN)
		at = stpcpy(PUT(at, ": "), describe_reason(reason));
	line_end(&writer->lines, PUT(at, "\""));
}

/* A track that is not there yet gets its name when it comes. */
static void on_thread_labelled(void *context, const struct analyzer *analyzer, uint32_t id,
			       bool native, struct slice label)
{
	const struct traced_thread *thread = threads_find(analyzer, id, native);

	for (int of_states = false; of_states <= true; of_states++) {
		struct track track = {group_of(native, of_states), id};

		if (thread ? (thread->note & 1 << track.group) != 0 : of_states)
			name_track(context, track, label);
	}
}

static void on_cap_collected(void *context, const struct analyzer *analyzer, const struct cap *cap)
{
	struct chrome_writer *writer = context;
	uint64_t start_ns = cap->gc_start_ns;
	char *at;

	if (clip(writer, analyzer, &start_ns) && start_ns < analyzer->now_ns &&
	    (at = begin_cap_slice(writer, analyzer, cap, start_ns, 0)))
		line_end(&writer->lines, PUT(at, "GC\""));
}

static void on_pause_changed(void *context, const struct analyzer *analyzer, bool paused)
{
	const struct track track = {GROUP_CAPS, PAUSE_TRACK};
	struct chrome_writer *writer = context;
	uint64_t start_ns = analyzer->pause_start_ns;

	if (paused || !clip(writer, analyzer, &start_ns))
		return;
	if (!writer->has_pauses)
		name_track(writer, track, string("GC pauses"));
	writer->has_pauses = true;

	char *at = begin_slice(writer, track, start_ns, analyzer->now_ns, 0);

	if (at)
		line_end(&writer->lines, PUT(at, "GC pause\""));
}

static void put_counter(struct chrome_writer *writer, const struct analyzer *analyzer,
			struct slice name, const uint8_t *value)
{
	char end[2 * DIGITS_MAX + 32];

	*PUT(put_signed(PUT(end, "\",\"args\":{\"value\":"), (int64_t)load_be64(value)), "}") =
		'\0';
	add(begin_name(writer, "\"name\":\"", name), end);
	put_text(writer, 'C', (struct track){GROUP_PROGRAM, GROUP_PROGRAM}, analyzer->now_ns);
}

/* One with no thread goes across all tracks. */
static void put_mark(struct chrome_writer *writer, const struct analyzer *analyzer,
		     const struct traced_thread *thread, struct slice name, const char *category)
{
	struct track track = thread ? track_of(writer, thread, false)
				    : (struct track){GROUP_PROGRAM, GROUP_PROGRAM};
	struct buffer *text = begin_name(writer, "\"name\":\"", name);

	add(text, thread ? "\",\"s\":\"t\",\"cat\":\"" : "\",\"s\":\"g\",\"cat\":\"");
	add(text, category);
	add(text, "\"");
	put_text(writer, 'i', track, analyzer->now_ns);
}

/* The analyzer is about to look the same site and thread up. */
static NOINLINE void on_gauge(struct chrome_writer *writer, const struct analyzer *analyzer,
			      const struct event *event)
{
	const struct site *site = sites_get((struct analyzer *)analyzer, event);

	if (site && event->type == EVENT_MARK)
		put_mark(writer, analyzer, threads_find(analyzer, load_be32(event->payload), true),
			 site->name, "mark");
	else if (site && event->size >= 16)
		put_counter(writer, analyzer, site->name, event->payload + 8);
}

static void on_event(void *context, const struct analyzer *analyzer, const struct event *event)
{
	struct chrome_writer *writer = context;

	writer->event = event;
	if (analyzer->now_ns < analyzer->opts.from_ns)
		return;
	switch (event->type) {
	case EVENT_HEAP_SIZE:
	case EVENT_HEAP_LIVE:
		if (event->size >= 12)
			put_counter(
				writer, analyzer,
				string(event->type == EVENT_HEAP_SIZE ? "heap size" : "heap live"),
				event->payload + 4);
		break;
	case EVENT_RESIDENT:
		if (event->size >= 8)
			put_counter(writer, analyzer, string("resident memory"), event->payload);
		break;
	case EVENT_COUNTER:
	case EVENT_MARK:
		if (event->size >= 8)
			on_gauge(writer, analyzer, event);
		break;
	case EVENT_USER_MARKER:
		put_mark(writer, analyzer, NULL, event_text(event, 0), "mark");
		break;
	case EVENT_LOST:
		if (event->size >= EVENT_LOST_SIZE &&
		    (load_be64(event->payload + 6) || load_be64(event->payload + 14)))
			put_mark(writer, analyzer, NULL, string("events were lost"),
				 CHROME_RUNTIME);
		break;
	default:
		break;
	}
}

int chrome_writer_create(FILE *out, uint64_t granularity_ns, struct chrome_writer **writer)
{
	*writer = calloc(1, sizeof(**writer));
	if (!*writer)
		return -ENOMEM;
	(*writer)->lines.out = out;
	(*writer)->granularity_ns = granularity_ns;
	add(&(*writer)->lines.held,
	    "{\"evtap\":\"1\",\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n");
	return 0;
}

void chrome_writer_destroy(struct chrome_writer *writer)
{
	void *own;

	if (!writer)
		return;
	for (size_t at = 0; (own = map_next(&writer->own_heads, &at));)
		free(own);
	map_finish(&writer->own_heads);
	buffer_finish(&writer->heads);
	buffer_finish(&writer->caps_busy_until);
	buffer_finish(&writer->text);
	lines_finish(&writer->lines);
	free(writer);
}

struct observer chrome_writer_observer(struct chrome_writer *writer)
{
	return (struct observer){
		.context = writer,
		.event = on_event,
		.span_opened = on_span_opened,
		.span_ended = on_span_ended,
		.thread_changing = on_thread_changing,
		.thread_labelled = on_thread_labelled,
		.cap_collected = on_cap_collected,
		.pause_changed = on_pause_changed,
	};
}

int chrome_writer_error(const struct chrome_writer *writer)
{
	return writer->lines.error;
}

int chrome_writer_end(struct chrome_writer *writer, const struct analyzer *analyzer)
{
	static const char *const names[GROUPS] = {
		[GROUP_PROGRAM] = "program",
		[GROUP_HASKELL] = "Spans of Haskell threads",
		[GROUP_CAPS] = "Capabilities",
		[GROUP_STATES] = "States of Haskell threads",
		[GROUP_NATIVE_STATES] = "States of native threads",
		[GROUP_NO_THREAD] = "Spans of unknown threads",
	};

	for (enum group group = GROUP_HASKELL; group < GROUPS; group++) {
		if (!(writer->used_groups & 1 << group))
			continue;
		add(begin_name(writer, "\"name\":\"process_name\",\"args\":{\"name\":\"",
			       string(names[group])),
		    "\"}");
		put_text(writer, 'M', (struct track){group, group}, 0);
	}
	/* The last line has no comma. */
	add(begin_name(writer,
		       "{\"ph\":\"M\",\"pid\":1,\"tid\":1,\"ts\":0,\"name\":\"process_name\","
		       "\"args\":{\"name\":\"",
		       analyzer->program.size ? analyzer->program : string(names[GROUP_PROGRAM])),
	    "\"}}\n]}\n");
	buffer_append(&writer->lines.held, text_of(writer).bytes, writer->text.size);
	lines_flush(&writer->lines);
	return writer->lines.error;
}
