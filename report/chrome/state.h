/* What the parts of the Chrome trace's writer share: its tracks, and a buffer for text. */
#pragma once

#include <errno.h>

#include "analyzer/analyzer.h"
#include "report/chrome/lines.h"
#include "report/text/describe.h"

/* The trace's "processes". A thread's spans and its states do not nest, so they lie apart. */
enum track_group {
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
	struct chrome_lines lines;
	struct analyzer *analyzer;
	uint64_t granularity_ns, from_ns;
	uint64_t first_ns;         /* of the trace; TIME_NEVER until the first event */
	const struct event *event; /* the current one */
	unsigned used_groups;
	bool has_pauses;
	uint64_t async_count;

	/* A span's head is the JSON from its name to the last fixed member of "args". */
	struct buffer label_heads; /* of struct strview *, by the label's index; NULL until used */
	struct map own_heads;      /* the same by span id, where it differs from the label's */
	struct buffer caps_busy_until; /* of uint64_t, by number plus 1; 0 while it has no track */
	struct buffer text;
};

static inline void add_literal(struct buffer *text, const char *words)
{
	buffer_append(text, words, strlen(words));
}

/* Replaces `text` with a key and a name. The caller adds the closing quote. */
static inline struct buffer *begin_name(struct chrome_writer *writer, const char *key,
					struct strview name)
{
	writer->text.size = 0;
	add_literal(&writer->text, key);
	lines_escape(&writer->lines, &writer->text, name);
	return &writer->text;
}

static inline struct strview text_of(struct chrome_writer *writer)
{
	writer->lines.held.failed |= writer->text.failed;
	return (struct strview){writer->text.bytes ? (char *)writer->text.bytes : "",
				writer->text.size};
}

static inline void put_text(struct chrome_writer *writer, char phase, struct chrome_track track,
			    uint64_t time_ns)
{
	char *at = line_begin(&writer->lines, phase, track, time_ns, writer->text.size);

	writer->used_groups |= 1 << track.group;
	if (at)
		line_end(&writer->lines, put_strview(at, text_of(writer)));
}

static inline void name_track(struct chrome_writer *writer, struct chrome_track track,
			      struct strview name)
{
	add_literal(begin_name(writer, "\"name\":\"thread_name\",\"args\":{\"name\":\"", name),
		    "\"}");
	put_text(writer, 'M', track, 0);
}

static inline enum track_group group_of(bool native, bool of_states)
{
	return of_states ? (native ? GROUP_NATIVE_STATES : GROUP_STATES)
			 : (native ? GROUP_PROGRAM : GROUP_HASKELL);
}

/* A thread's note has a bit for each group in which it has been named. */
static ALWAYS_INLINE struct chrome_track track_of(struct chrome_writer *writer,
						  const struct thread_view *thread, bool of_states)
{
	struct chrome_track track = {group_of(thread->native, of_states), thread->id};

	if (unlikely(thread->is_unknown))
		track = (struct chrome_track){GROUP_NO_THREAD, CAP_TRACKS + thread->cap};
	if (likely(*thread->note & 1 << track.group))
		return track;
	*thread->note |= 1 << track.group;
	name_track(writer, track,
		   thread->is_unknown   ? strview_of(phrase("capability %u", thread->cap).text)
		   : thread->label.size ? thread->label
					: strview_of("thread"));
	return track;
}

/* Moves the start up to that of the trace. False if what ends now is not to be written. */
static ALWAYS_INLINE bool clip(const struct chrome_writer *writer, uint64_t now_ns,
			       uint64_t *start_ns)
{
	*start_ns = max_u64(*start_ns, writer->first_ns);
	return now_ns >= *start_ns && now_ns - *start_ns >= writer->granularity_ns;
}

/* The observer's calls for spans, in spans.c. */
void chrome_on_span_opened(void *context, uint64_t now_ns, const struct span_view *span);
void chrome_on_span_ended(void *context, uint64_t now_ns, const struct span_view *span,
			  enum span_end end);
