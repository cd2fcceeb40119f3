#include "report/text/event_wording.h"

#include <pthread.h>
#include <stdatomic.h>

#include "eventlog/types.h"

/* What follows the colon in {field:style}. A digit may follow that, to pick a string. */
static const char style_names[STYLES][12] = {
	[STYLE_U32] = "number",
	[STYLE_LATER] = "later",
	[STYLE_HEX] = "hex",
	[STYLE_COUNTER] = "decimal",
	[STYLE_LINE] = "line",
	[STYLE_INTERNED] = "interned",
	[STYLE_BINARY] = "binary",
	[STYLE_ARGUMENTS] = "arguments",
	[STYLE_FILTERS] = "filters",
	[STYLE_STACK] = "stack",
	[STYLE_FRAMES] = "frames",
	[STYLE_ATTRIBUTE] = "attribute",
	[STYLE_CAF] = "caf",
	[STYLE_TICKY_TABLE] = "table",
	[STYLE_CENSUS] = "census",
	[STYLE_STOP_STATUS] = "stop",
	[STYLE_CAPSET_KIND] = "capset",
	[STYLE_BREAKDOWN] = "breakdown",
	[STYLE_MESSAGE_TAG] = "tag",
	[STYLE_LOSS_CAUSE] = "loss",
	[STYLE_THREAD_STATE] = "state",
	[STYLE_WAKER] = "waker",
	[STYLE_NATIVE_WAIT] = "wait",
};

/* NOLINTBEGIN(bugprone-macro-parentheses): parts of a sum */
#define COUNT_PHRASES(NAME, name, number, description, wording, fields) fields 1 +
#define SOME_PHRASES(kind, name) 2 + /* a field may be shown in parts */
/* NOLINTEND(bugprone-macro-parentheses) */

static struct event_phrase phrases[EVENT_SCHEMA(COUNT_PHRASES, SOME_PHRASES) 0];
static const struct event_phrase *wordings[EVENT_TYPES];
static atomic_bool parsed;

static bool starts_with_word(const char *text, const char *word, size_t length)
{
	return !strncmp(text, word, length) && (!text[length] || text[length] == ' ');
}

static enum phrase_style plain_style(const struct event_field *field)
{
	if (field->kind == FIELD_SITE)
		return STYLE_SITE;
	if (field->kind == FIELD_I64)
		return STYLE_I64;
	return field->bytes ? STYLE_U8 + __builtin_ctz(field->bytes) : STYLE_TEXT;
}

/* Reads "field}" or "field:style}". `names` are those of the type's fields, each before a space. */
static const char *parse_field(struct event_phrase *phrase, const char *text, uint16_t type,
			       const char *names)
{
	const struct event_field *field = event_fields[type];
	size_t length = strcspn(text, ":}");

	for (; !starts_with_word(names, text, length); names = strchr(names, ' ') + 1)
		phrase->at += field++->bytes;
	phrase->width = field->bytes;
	phrase->style = plain_style(field);
	text += length;
	if (*text == ':') {
		length = strcspn(++text, "0123456789}");
		for (phrase->style = length ? STYLE_U32 : STYLE_STRING;
		     !starts_with_word(style_names[phrase->style], text, length);)
			phrase->style++;
		phrase->nth = text[length] == '}' ? 0 : text[length] - '0';
	}
	return strchr(text, '}') + 1;
}

static struct event_phrase *parse(struct event_phrase *phrase, uint16_t type, const char *text,
				  const char *names)
{
	wordings[type] = text ? phrase : NULL;
	for (; text; phrase++) {
		phrase->length = strcspn(text, "{");
		memcpy(phrase->words, text, phrase->length);
		text += phrase->length;
		text = *text ? parse_field(phrase, text + 1, type, names) : NULL;
	}
	return phrase;
}

static void parse_all(void)
{
	struct event_phrase *next = phrases;

#define FIELD_NAME(kind, name) #name " "
#define PARSE(NAME, name, number, description, wording, names)                                     \
	next = parse(next, EVENT_##NAME, wording, names "");
	EVENT_SCHEMA(PARSE, FIELD_NAME)
	/* Pairs with the load below: whoever sees this set sees the phrases. */
	atomic_store_explicit(&parsed, true, memory_order_release);
}

const struct event_phrase *event_wording(uint16_t type)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	if (unlikely(!atomic_load_explicit(&parsed, memory_order_acquire)))
		pthread_once(&once, parse_all);
	return type < EVENT_TYPES ? wordings[type] : NULL;
}
