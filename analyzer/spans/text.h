/* Reads the messages that start and stop spans: a prefix, an optional subscript, then the label. */
#pragma once

#include "eventlog/event.h"

#define SHORT_NAME_WORDS 3
#define ID_TEXT_SIZE 40

struct label;

struct span_key {
	struct label *label;
	uint64_t subscript;
};

/* A name that is compared as a few words, with no loop. */
struct short_name {
	uint64_t words[SHORT_NAME_WORDS]; /* zeros follow the text */
	size_t size;                      /* plus 1, so that a zeroed one equals no text */
};

struct prefix {
	struct strview text;
	uint64_t first_word, mask;
	size_t sure_from; /* the least size for prefix_surely_begins() */
	uint32_t peeked;  /* span_syntax_peek() of a message with this prefix */
};

struct span_syntax {
	struct prefix start, stop;
	size_t differ_at; /* the place of a letter in which they differ, or 0 */
};

/* Returns 0 or -ENOMEM. */
int span_syntax_init(struct span_syntax *syntax, const char *start, const char *stop);
void span_syntax_finish(struct span_syntax *syntax);

/* Compares only the first word. */
static ALWAYS_INLINE bool prefix_may_begin(const struct prefix *prefix, const char *text)
{
	return (load_word(text) & prefix->mask) == prefix->first_word;
}

/* An event's type, and in a message the letter that tells a start from a stop. */
static ALWAYS_INLINE uint32_t span_syntax_peek(const struct span_syntax *syntax,
					       const struct event *event)
{
	return event->type | event->payload[syntax->differ_at] << 16;
}

/* Always false for a prefix that is long, or if one prefix begins with the other. */
static ALWAYS_INLINE bool prefix_surely_begins(const struct prefix *prefix, struct strview text)
{
	return prefix_may_begin(prefix, text.bytes) && text.size >= prefix->sure_from;
}

static ALWAYS_INLINE struct strview prefix_skip(const struct prefix *prefix, struct strview text)
{
	return (struct strview){text.bytes + prefix->text.size, text.size - prefix->text.size};
}

/* The prefix of an event's text, or NULL. Where it has both, the longer wins. */
const struct prefix *span_text_prefix(const struct span_syntax *syntax, struct strview text);

/*
 * Takes a subscript that is no signed number off the text: a UUID or a hex id. Returns it as it
 * was written, or nothing. One that has over 64 bits gives a hash as its value.
 */
struct strview span_text_take_id(struct strview *text, uint64_t *subscript);

/* False if the text surely has no signed subscript. */
static inline bool span_text_may_have_subscript(struct strview text)
{
	return (uint8_t)*text.bytes <= '9';
}

/*
 * Takes the usual kind of subscript off an event's text: up to seven digits, which are read all at
 * once, and one space. If it returns false, use span_text_split().
 */
static ALWAYS_INLINE bool span_text_take_digits(struct strview *text, uint64_t *subscript)
{
	const uint64_t ones = UINT64_MAX / 0xff;
	uint64_t digits = le64toh(load_word(text->bytes)) ^ '0' * ones;
	const uint64_t not_digits = ((digits + (0x80 - 10) * ones) | digits) & 0x80 * ones;
	const size_t count = not_digits ? __builtin_ctzll(not_digits) / 8 : 0;

	if (unlikely(!count || count + 1 >= text->size || text->bytes[count] != ' ' ||
		     (int8_t)text->bytes[count + 1] <= ' '))
		return false;
	digits <<= 64 - 8 * count;
	digits = (digits * 10 + (digits >> 8)) & UINT64_C(0x00ff00ff00ff00ff);
	digits = (digits * 100 + (digits >> 16)) & UINT64_C(0x0000ffff0000ffff);
	*subscript = (uint32_t)(digits * 10000 + (digits >> 32));
	*text = (struct strview){text->bytes + count + 1, text->size - count - 1};
	return true;
}

static inline bool is_short_name(struct strview text)
{
	return text.size <= 8 * SHORT_NAME_WORDS;
}

/* Of a short text in an event, which may be read past its end. */
static ALWAYS_INLINE struct short_name short_name_of(struct strview text)
{
	static const int64_t masks[2 * SHORT_NAME_WORDS] = {-1, -1, -1};
	const char *mask = (const char *)&masks[SHORT_NAME_WORDS] - text.size;

	return (struct short_name){{load_word(text.bytes) & load_word(mask),
				    load_word(text.bytes + 8) & load_word(mask + 8),
				    load_word(text.bytes + 16) & load_word(mask + 16)},
				   text.size + 1};
}

static ALWAYS_INLINE bool short_name_equals(const struct short_name *a, struct short_name b)
{
	return !((a->words[0] ^ b.words[0]) | (a->words[1] ^ b.words[1]) |
		 (a->words[2] ^ b.words[2]) | (a->size ^ b.size));
}
