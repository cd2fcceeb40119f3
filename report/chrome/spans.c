/* The spans of a Chrome trace. */
#include <stdlib.h>

#include "analyzer/spans/sites.h"
#include "report/chrome/chrome.h"
#include "report/chrome/state.h"

static void add_place(struct chrome_writer *writer, const struct site *site)
{
	add_words(&writer->text, "\"loc\":\"");
	lines_escape(&writer->lines, &writer->text, site->file);
	add_words(&writer->text, site->line ? phrase(":%u\"", site->line).text : "\"");
}

static struct strview make_head(struct chrome_writer *writer, const struct label *label,
				const struct site *site, struct strview detail)
{
	struct buffer *text = begin_name(writer, "\"name\":\"", label->name.text);
	bool has_place = site && site->file.size;

	add_words(text, "\",\"cat\":\"");
	lines_escape(&writer->lines, text, label->name.category);
	add_words(text, "\",");
	if (has_place) {
		add_place(writer, site);
		add_words(text, ",");
	}
	add_words(text, "\"args\":{");
	if (has_place)
		add_place(writer, site);
	if (detail.size) {
		add_words(text, has_place ? ",\"detail\":\"" : "\"detail\":\"");
		lines_escape(&writer->lines, text, detail);
		add_words(text, "\"");
	}
	return text_of(writer);
}

static ALWAYS_INLINE struct strview head_of(struct chrome_writer *writer, struct label *label)
{
	uint32_t size;

	if (unlikely(!label->note)) {
		struct strview head = make_head(writer, label, label->site, (struct strview){0});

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
	return (struct strview){(char *)writer->heads.bytes + label->note, size};
}

void chrome_on_span_opened(void *context, const struct analyzer *analyzer, const struct span *span)
{
	struct chrome_writer *writer = context;
	const struct event *event = writer->event;

	if (event->type != EVENT_SPAN_BEGIN && event->type != EVENT_DETAILED_BEGIN)
		return;

	const struct site *site = sites_get_labelled((struct analyzer *)analyzer, event);
	struct strview detail =
		event_text(event, event->type == EVENT_SPAN_BEGIN ? event->size : 16);

	if (likely(site == span->label->site && !detail.size))
		return;

	struct strview head = make_head(writer, span->label, site, detail);
	struct strview *own = malloc(sizeof(*own) + head.size);

	if (own && map_put(&writer->own_heads, (uintptr_t)span, own)) {
		*own = (struct strview){memcpy(own + 1, head.bytes, head.size), head.size};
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
	return thread->unknown_thread
		       ? container_of(thread, struct cap, unknown_thread)->number != event->cap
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
		      uint64_t time_ns, struct strview head, uint64_t subscript, enum span_end end)
{
	char *at = line_begin(&writer->lines, phase, track, time_ns, head.size);

	if (!at)
		return;
	at = PUT(put_digits(PUT(at, "\"id2\":{\"local\":\""), writer->async_count), "\"},");
	line_end(&writer->lines, put_args(put_strview(at, head), subscript, end));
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
void chrome_on_span_ended(void *context, const struct analyzer *analyzer, const struct span *span,
			  enum span_end end)
{
	struct chrome_writer *writer = context;
	struct strview *own =
		writer->own_heads.count ? map_get(&writer->own_heads, (uintptr_t)span) : NULL;
	uint64_t start_ns = span->start_ns;

	if (clip(writer, analyzer, &start_ns)) {
		struct track track = track_of(writer, span->thread, false);
		struct strview head = own ? *own : head_of(writer, span->label);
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
				 put_args(put_strview(PUT(at, ","), head), subscript, end));
		}
	}
	if (own) {
		map_remove(&writer->own_heads, (uintptr_t)span);
		free(own);
	}
}
