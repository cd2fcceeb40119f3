/* A bounded table of names. Each entry is a caller's struct that starts with `struct name`. */
#pragma once

#include <endian.h>
#include <string.h>

#include "base/buffer.h"
#include "base/map.h"
#include "base/region.h"

#define STRVIEW_PADDING 8

/* A string with a size and no NUL. At least STRVIEW_PADDING more bytes can be read after it. */
struct strview {
	const char *bytes;
	size_t size;
};

/* This adds no padding: pad the text yourself if the view is to be hashed or compared. */
static inline struct strview strview_of(const char *text)
{
	return (struct strview){text, strlen(text)};
}

/* Of a string literal, with its padding. */
#define STRVIEW_LITERAL(text) ((struct strview){text "\0\0\0\0\0\0\0", sizeof(text) - 1})

/* Takes the prefix off the text, if the text has it. */
static inline bool strview_take_prefix(struct strview *text, const char *prefix)
{
	const size_t size = strlen(prefix);

	if (text->size < size || memcmp(text->bytes, prefix, size) != 0)
		return false;
	*text = (struct strview){text->bytes + size, text->size - size};
	return true;
}

#define NAMES_OTHERS "(other names)"

struct name {
	struct strview text, category;
	struct name *same_hash;
	uint32_t index;
};

struct names {
	size_t entry_size, count_limit, bytes_limit;
	size_t bytes;
	struct region entries;
	struct map by_hash;
	struct buffer by_index; /* of struct name * */

	/* Past either limit, one entry stands for all new names. */
	struct name *overflow;
	struct map folded; /* their hashes, up to a bound */
};

static ALWAYS_INLINE uint64_t strview_word(struct strview view, size_t at)
{
	uint64_t word;

	memcpy(&word, view.bytes + at, sizeof(word));
	word = le64toh(word);
	return view.size - at < 8 ? word << 8 * (8 - (view.size - at)) : word;
}

static ALWAYS_INLINE uint64_t strview_hash(struct strview view, uint64_t seed)
{
	uint64_t hash = seed + view.size;

	for (size_t at = 0; at < view.size; at += 8)
		hash = hash_mix(hash ^ strview_word(view, at));
	return hash;
}

static ALWAYS_INLINE bool strview_equals(struct strview a, struct strview b)
{
	if (a.size != b.size)
		return false;
	for (size_t at = 0; at < a.size; at += 8) {
		if (strview_word(a, at) != strview_word(b, at))
			return false;
	}
	return true;
}

static ALWAYS_INLINE uint64_t name_hash(struct strview text, struct strview category)
{
	return strview_hash(text, strview_hash(category, 0));
}

static ALWAYS_INLINE struct name *names_find(const struct names *names, struct strview text,
					     struct strview category)
{
	struct name *name = map_get(&names->by_hash, name_hash(text, category));

	while (name &&
	       !(strview_equals(name->text, text) && strview_equals(name->category, category)))
		name = name->same_hash;
	return name;
}

/* Adds a zeroed entry, or returns `overflow` if the table is full. NULL when memory runs out. */
struct name *names_add(struct names *names, struct strview text, struct strview category);

/* Counts the name with this hash under `overflow`, even if there is room. Returns `overflow`. */
struct name *names_fold(struct names *names, uint64_t hash);

struct name *names_intern(struct names *names, struct strview text, struct strview category);

static inline size_t names_count(const struct names *names)
{
	return BUFFER_COUNT(&names->by_index, struct name *);
}

static inline struct name *names_at(const struct names *names, size_t index)
{
	return BUFFER_ITEMS(&names->by_index, struct name *)[index];
}

void names_finish(struct names *names);

/* A copy, to free(), that ends in NUL and can be read past as a strview can. */
struct strview strview_copy(struct strview view);

/* The string at the front of `rest`, up to a NUL or the end. It is taken off `rest`. */
struct strview strview_take_string(struct strview *rest);
