#include "analyzer/spans/ghc_phases.h"

#include "analyzer/spans/attributes.h"
#include "analyzer/spans/spans.h"

#define STARTED "GHC:started: "
#define FINISHED "GHC:finished: "
#define ALLOCATED "GHC:allocs:"
#define MODULE "module"

bool ghc_phases_is_message(struct strview text)
{
	return strview_take_prefix(&text, STARTED) || strview_take_prefix(&text, FINISHED);
}

bool marker_is_of_ghc_phase(struct strview text)
{
	return ghc_phases_is_message(text) || strview_take_prefix(&text, ALLOCATED);
}

/* Takes " [Main]" off the end of the text, and returns what was in the brackets. */
static struct strview take_subject(struct strview *text)
{
	const char *end = text->bytes + text->size;
	const char *open =
		text->size && end[-1] == ']' ? memmem(text->bytes, text->size, " [", 2) : NULL;

	if (!open || open == text->bytes)
		return (struct strview){0};
	text->size = open - text->bytes;
	return (struct strview){open + 2, end - open - 3};
}

/* Other subjects are files, such as "Main.hi", and words such as "expr". */
static bool is_module(struct strview name)
{
	for (size_t i = 0; i < name.size; i++) {
		const uint8_t letter = name.bytes[i];

		if ((!i || name.bytes[i - 1] == '.') && letter < 0x80 &&
		    (letter < 'A' || letter > 'Z'))
			return false;
	}
	return name.size;
}

static void set_subject(struct analyzer *analyzer, struct span *span, struct strview subject)
{
	/* "loading interface" names no module, and is work for the phase round it. */
	const struct strview module =
		is_module(subject) ? subject
		: span->below && !span->thread->unknown_thread
			? attribute_find(span_attributes(span->below), strview_of(MODULE)).value
			: (struct strview){0};

	if (module.size)
		attributes_set_on(analyzer, span, (struct attribute){strview_of(MODULE), module});
	if (subject.size && !is_module(subject))
		attributes_set_on(analyzer, span,
				  (struct attribute){strview_of("subject"), subject});
}

bool ghc_phases_on_message(struct analyzer *analyzer, struct traced_thread *thread,
			   struct strview text)
{
	const bool starts = strview_take_prefix(&text, STARTED);

	if (!starts && !strview_take_prefix(&text, FINISHED))
		return false;

	struct strview phase = text;
	const struct strview subject = take_subject(&phase);
	const struct span_key key = labels_get(analyzer, analyzer->opts.by_detail ? text : phase,
					       STRVIEW_LITERAL("ghc"), 0);

	if (key.label && !starts) {
		spans_stop(analyzer, thread, key);
	} else if (key.label && spans_make_room(analyzer)) {
		spans_open(analyzer, thread, key);
		set_subject(analyzer, thread->top, subject);
	}
	return true;
}
