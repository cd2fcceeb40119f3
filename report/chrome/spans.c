/* The spans of a Chrome trace. */
#include <stdlib.h>

#include "collector/chrome/parser.h"
#include "eventlog/attributes.h"
#include "report/chrome/chrome.h"
#include "report/chrome/state.h"

static void add_place(struct chrome_writer *writer, const struct site_view *site)
{
	add_literal(&writer->text, "\"loc\":\"");
	lines_escape(&writer->lines, &writer->text, site->file);
	add_literal(&writer->text, site->line ? phrase(":%u\"", site->line).text : "\"");
}

/* Returns one block to free(), or NULL when memory runs out. */
static struct strview *make_head(struct chrome_writer *writer, const struct name *label,
				 const struct site_view *site, struct strview detail)
{
	struct buffer *text = begin_name(writer, "\"name\":\"", label->text);
	bool has_place = site && site->file.size;

	add_literal(text, "\",\"cat\":\"");
	lines_escape(&writer->lines, text, label->category);
	add_literal(text, "\",");
	if (has_place) {
		add_place(writer, site);
		add_literal(text, ",");
	}
	add_literal(text, "\"args\":{");
	if (has_place)
		add_place(writer, site);
	if (detail.size) {
		add_literal(text, has_place ? ",\"detail\":\"" : "\"detail\":\"");
		lines_escape(&writer->lines, text, detail);
		add_literal(text, "\"");
	}

	struct strview made = text_of(writer), *head = malloc(sizeof(*head) + made.size);

	if (head)
		*head = (struct strview){memcpy(head + 1, made.bytes, made.size), made.size};
	writer->lines.held.failed |= !head;
	return head;
}

static ALWAYS_INLINE const struct strview *head_of(struct chrome_writer *writer,
						   const struct name *label)
{
	struct strview **heads = BUFFER_ITEMS(&writer->label_heads, struct strview *);

	if (likely(label->index < BUFFER_COUNT(&writer->label_heads, void *) &&
		   heads[label->index]))
		return heads[label->index];
	heads = buffer_extend_to(&writer->label_heads, (label->index + 1) * sizeof(void *));
	writer->lines.held.failed |= !heads;
	if (!heads)
		return NULL;
	return heads[label->index] =
		       make_head(writer, label, analyzer_label_site(writer->analyzer, label),
				 (struct strview){0});
}

void chrome_on_span_opened(void *context, uint64_t now_ns UNUSED, const struct span_view *span)
{
	struct chrome_writer *writer = context;
	const struct event *event = writer->event;

	if (event->type != EVENT_SPAN_BEGIN && event->type != EVENT_DETAILED_BEGIN)
		return;

	const struct site_view *site =
		analyzer_get_site(writer->analyzer, as_span_begin(event).site);
	struct strview detail = event->type == EVENT_SPAN_BEGIN ? (struct strview){0}
								: as_detailed_begin(event).detail;

	if (likely(site == analyzer_label_site(writer->analyzer, span->label) && !detail.size))
		return;

	struct strview *own = make_head(writer, span->label, site, detail);

	if (own && !map_put(&writer->own_heads, span->id, own)) {
		free(own);
		writer->lines.error = -ENOMEM;
	}
}

static void add_attribute(struct chrome_writer *writer, struct attribute attribute)
{
	struct buffer *text = &writer->text;

	add_literal(text, text->size && text->bytes[text->size - 1] == '{' ? "\"" : ",\"");
	add_literal(text, chrome_is_reserved(attribute.name) ? "@" : "");
	lines_escape(&writer->lines, text, attribute.name);
	add_literal(text, attribute.is_number ? "\":" : "\":\"");
	lines_escape(&writer->lines, text, attribute.value);
	add_literal(text, attribute.is_number ? "" : "\"");
}

/* The head, with the span's attributes after it. It lasts until the writer's text changes. */
static NOINLINE struct strview with_attributes(struct chrome_writer *writer, struct strview head,
					       const struct span_view *span)
{
	struct strview packed = span->attributes;
	bool has_error = false;

	writer->text.size = 0;
	buffer_append(&writer->text, head.bytes, head.size);
	for (struct attribute next; attribute_next(&packed, &next);) {
		add_attribute(writer, next);
		has_error |= attribute_is_error(&next);
	}
	if (span->has_failed && !has_error)
		add_attribute(writer, (struct attribute){strview_of(ATTRIBUTE_ERROR),
							 strview_of("the request failed")});
	return text_of(writer);
}

/* Adds to "args", and closes it. `span` may be NULL. */
static ALWAYS_INLINE char *put_args(char *at, const struct span_view *span, enum span_end end)
{
	if (span && span->has_subscript) {
		at = PUT(at[-1] == '{' ? at : PUT(at, ","), "\"subscript\":");
		at = span->id_text ? PUT(stpcpy(PUT(at, "\""), span->id_text), "\"")
				   : put_signed(at, (int64_t)span->subscript);
	}
	if (unlikely(end != SPAN_END_STOPPED)) {
		at = PUT(at[-1] == '{' ? at : PUT(at, ","), "\"unfinished\":\"");
		at = stpcpy(at,
			    end == SPAN_END_ABANDONED ? CHROME_ABANDONED "\"" : CHROME_OPEN "\"");
	}
	return PUT(at, "}");
}

static void put_async(struct chrome_writer *writer, char phase, struct chrome_track track,
		      uint64_t time_ns, struct strview head, const struct span_view *span,
		      enum span_end end)
{
	char *at = line_begin(&writer->lines, phase, track, time_ns, head.size);

	if (!at)
		return;
	at = PUT(put_number(PUT(at, "\"id2\":{\"local\":\""), writer->async_count), "\"},");
	line_end(&writer->lines, put_args(put_strview(at, head), span, end));
}

/*
 * Spans that are innermost on their thread when they end nest with each other, and so do those
 * that are open at the end. But of two that start together, some viewers take the first that is
 * written for the outer one.
 */
static ALWAYS_INLINE bool nests(const struct chrome_writer *writer, const struct span_view *span,
				enum span_end end)
{
	if (span->outer_start_ns != TIME_NEVER &&
	    span->start_ns <= max_u64(span->outer_start_ns, writer->first_ns))
		return false;
	return !span->was_handed && (end == SPAN_END_STILL_OPEN || span->is_innermost);
}

/* A span that does not nest becomes an async pair, which viewers put on a row of its own. */
void chrome_on_span_ended(void *context, uint64_t now_ns, const struct span_view *span,
			  enum span_end end)
{
	struct chrome_writer *writer = context;
	struct strview *own =
		writer->own_heads.count ? map_get(&writer->own_heads, span->id) : NULL;
	uint64_t start_ns = span->start_ns;

	if (clip(writer, now_ns, &start_ns)) {
		struct chrome_track track = track_of(writer, &span->thread, false);
		const struct strview *kept = own ? own : head_of(writer, span->label);
		struct strview head = kept ? *kept : strview_of("");
		const struct strview full = unlikely(span->attributes.size || span->has_failed)
						    ? with_attributes(writer, head, span)
						    : head;
		char *at;

		if (!nests(writer, span, end)) {
			writer->async_count++;
			put_async(writer, 'b', track, start_ns, full, span, SPAN_END_STOPPED);
			put_async(writer, 'e', track, now_ns, head, NULL, end);
		} else if ((at = line_begin(&writer->lines, 'X', track, start_ns, full.size))) {
			at = put_microseconds(PUT(at, "\"dur\":"), now_ns - start_ns);
			line_end(&writer->lines,
				 put_args(put_strview(PUT(at, ","), full), span, end));
		}
	}
	if (own) {
		map_remove(&writer->own_heads, span->id);
		free(own);
	}
}
