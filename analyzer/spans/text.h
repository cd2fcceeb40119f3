/* Reads the messages that start and stop spans: a prefix, an optional subscript, then the label. */
#pragma once

#include "base/names.h"

#include "base/bytes.h"

#define MEMO_BITS 8
#define MEMO_WORDS 3

struct label;

struct span_key {
	struct label *label;
	uint64_t subscript;
};

/* What a short text after a prefix was last found to mean. */
struct text_memo {
	uint64_t words[MEMO_WORDS];
	size_t size;
	struct span_key key;
};

struct prefix {
	struct strview text;
	uint64_t first_word, mask;
	bool starts;
};

struct span_syntax {
	struct prefix prefixes[2]; /* the longer first: where one begins with the other, it wins */
	struct text_memo memos[1 << MEMO_BITS];
};

/* Returns 0 or -ENOMEM. */
int span_syntax_init(struct span_syntax *syntax, const char *start, const char *stop);
void span_syntax_finish(struct span_syntax *syntax);

static ALWAYS_INLINE bool prefix_begins(const struct prefix *prefix, struct strview text)
{
	size_t size = prefix->text.size;

	return (load_word(text.bytes) & prefix->mask) == prefix->first_word && text.size >= size &&
	       (likely(size <= 8) || !memcmp(text.bytes, prefix->text.bytes, size));
}

/* The prefix of an event's text, which is taken off it; or NULL. */
static ALWAYS_INLINE const struct prefix *span_text_take_prefix(const struct span_syntax *syntax,
								struct strview *text)
{
	const struct prefix *prefix = syntax->prefixes;

	if (!prefix_begins(prefix, *text) && !prefix_begins(++prefix, *text))
		return NULL;
	text->bytes += prefix->text.size;
	text->size -= prefix->text.size;
	return prefix;
}

/* The memo for an event's text. A new one has no label yet, and a long text's is always new. */
static ALWAYS_INLINE struct text_memo *span_text_memo(struct span_syntax *syntax,
						      struct strview text)
{
	static const int64_t masks[2 * MEMO_WORDS] = {-1, -1, -1};

	if (unlikely(text.size > 8 * MEMO_WORDS)) {
		syntax->memos[0] = (struct text_memo){.size = text.size};
		return syntax->memos;
	}

	const char *mask = (const char *)&masks[MEMO_WORDS] - text.size;
	uint64_t a = load_word(text.bytes) & load_word(mask);
	uint64_t b = load_word(text.bytes + 8) & load_word(mask + 8);
	uint64_t c = load_word(text.bytes + 16) & load_word(mask + 16);
	struct text_memo *memo =
		&syntax->memos[(a + 3 * b + 5 * c) * HASH_FACTOR >> (64 - MEMO_BITS)];

	if ((memo->words[0] ^ a) | (memo->words[1] ^ b) | (memo->words[2] ^ c) |
	    (memo->size ^ text.size))
		*memo = (struct text_memo){{a, b, c}, text.size};
	return memo;
}
