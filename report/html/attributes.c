/* The attributes of the longest spans, for web/attributes.js. Failed spans are preferred. */
#include "eventlog/attributes.h"

#include <stdlib.h>

#include "base/text.h"
#include "report/html/part.h"

#define KEPT_BYTES (512 << 10)
#define LINE_BYTES 320
#define VALUE_BYTES 160
#define FAILURE_WEIGHT 1024

struct kept_span {
	uint64_t end_ns, length_ns, weight;
	uint32_t label, thread;
	bool has_failed;
	char *line;
};

struct kept_attributes {
	struct part_input input;
	struct buffer spans;
	size_t bytes;
	uint64_t least_weight, left_out;
	bool failed;
};

static size_t size_of(const struct kept_span *span)
{
	return sizeof(*span) + strlen(span->line);
}

static char *append(char *at, const char *end, struct strview text, size_t most)
{
	const size_t size = text_cut(text.bytes, text.size, min_u64(most, end > at ? end - at : 0));

	for (size_t i = 0; i < size; i++)
		*at++ = (char)(text.bytes[i] ?: ' ');
	return size < text.size ? stpcpy(at, "...") : at;
}

/* A long value loses its middle, as paths differ at their ends. */
static char *append_value(char *at, const char *end, struct strview value)
{
	if (value.size <= VALUE_BYTES)
		return append(at, end, value, VALUE_BYTES);

	const size_t tail = text_cut(value.bytes, value.size, value.size - VALUE_BYTES / 2);

	at = append(at, end, value, VALUE_BYTES / 2);
	return at >= end ? at
			 : append(at, end, (struct strview){value.bytes + tail, value.size - tail},
				  VALUE_BYTES);
}

/* "error=timed out, rows=12". The error is first, so that it is never cut off. */
static char *make_line(struct strview packed)
{
	char line[LINE_BYTES + 16], *at = line, *const end = line + LINE_BYTES;

	for (int errors = true; errors >= false; errors--) {
		struct strview rest = packed;

		for (struct attribute next; at < end && attribute_next(&rest, &next);) {
			if (attribute_is_error(&next) != errors)
				continue;
			at = append(stpcpy(at, at == line ? "" : ", "), end, next.name,
				    VALUE_BYTES);
			at = append_value(stpcpy(at, "="), end, next.value);
		}
	}
	return strndup(line, at - line);
}

static void drop_lightest(struct kept_attributes *kept)
{
	struct kept_span *all = BUFFER_ITEMS(&kept->spans, struct kept_span);
	size_t count = 0;

	kept->least_weight += kept->least_weight / 4 + 1;
	buffer_for_each (struct kept_span, span, &kept->spans) {
		if (span->weight >= kept->least_weight) {
			all[count++] = *span;
			continue;
		}
		kept->bytes -= size_of(span);
		kept->left_out++;
		free(span->line);
	}
	kept->spans.size = count * sizeof(*all);
}

static NOINLINE void keep(struct kept_attributes *kept, uint64_t now_ns,
			  const struct span_view *view)
{
	const uint64_t length_ns = now_ns - view->start_ns;
	struct kept_span span = {
		.end_ns = now_ns,
		.length_ns = length_ns,
		.weight = min_u64(length_ns + 1, UINT64_MAX / 2 / FAILURE_WEIGHT) *
			  (view->has_failed ? FAILURE_WEIGHT : 1),
		.label = view->label->index,
		.thread = view->thread.is_unknown ? 0 : view->thread.id,
		.has_failed = view->has_failed,
	};

	if (span.weight < kept->least_weight) {
		kept->left_out++;
		return;
	}
	span.line = make_line(view->attributes);
	if (!span.line || !buffer_append(&kept->spans, &span, sizeof(span))) {
		free(span.line);
		kept->failed = true;
		return;
	}
	for (kept->bytes += size_of(&span); kept->bytes > KEPT_BYTES;)
		drop_lightest(kept);
}

static void on_span_ended(void *context, uint64_t now_ns, const struct span_view *span,
			  enum span_end end UNUSED)
{
	struct kept_attributes *kept = context;

	if (unlikely(span->attributes.size || span->has_failed) &&
	    now_ns >= kept->input.opts->first_ns)
		keep(kept, now_ns, span);
}

static int attributes_write(void *state, struct json *json)
{
	const struct kept_attributes *kept = state;
	struct buffer packed = {0};

	json_figure(json, "leftOut", kept->left_out);
	json_begin(json, "lines", "[");
	buffer_for_each (const struct kept_span, span, &kept->spans) {
		json_string(json, NULL, span->line);
		PACKED_ADD(&packed, span->label, span->thread, span->end_ns, span->length_ns,
			   span->has_failed);
	}
	json_end(json, ']');
	return json_packed_finish(json, "spans", &packed) || kept->failed ? -ENOMEM : 0;
}

static void kept_attributes_finish(void *state)
{
	struct kept_attributes *kept = state;

	buffer_for_each (struct kept_span, span, &kept->spans)
		free(span->line);
	buffer_finish(&kept->spans);
}

const struct page_part attributes_part = {
	.name = "attributes",
	.state_size = sizeof(struct kept_attributes),
	.finish = kept_attributes_finish,
	.observer = {.span_ended = on_span_ended},
	.write = attributes_write,
};
