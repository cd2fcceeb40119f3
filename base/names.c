#include "base/names.h"

#include <stdlib.h>

#define FOLDED_COUNTED_MAX 100000

static struct strview place(char *at, struct strview view)
{
	if (view.size)
		memcpy(at, view.bytes, view.size);
	return (struct strview){at, view.size};
}

static struct name *entry_create(struct names *names, struct strview text, struct strview category)
{
	struct name *name = region_allocate(
		&names->entries, names->entry_size + text.size + category.size + STRVIEW_PADDING);

	if (!name || !buffer_append(&names->by_index, &name, sizeof(name)))
		return NULL;
	name->index = names_count(names) - 1;
	name->text = place((char *)name + names->entry_size, text);
	name->category = place((char *)name + names->entry_size + text.size, category);
	names->bytes += text.size + category.size;
	return name;
}

struct name *names_fold(struct names *names, uint64_t hash)
{
	static const char others[] = NAMES_OTHERS;

	if (!names->overflow)
		names->overflow = entry_create(names, (struct strview){others, strlen(others)},
					       (struct strview){0});
	if (names->folded.count < FOLDED_COUNTED_MAX && !map_put(&names->folded, hash, names))
		return NULL;
	return names->overflow;
}

struct name *names_add(struct names *names, struct strview text, struct strview category)
{
	uint64_t hash = name_hash(text, category);

	if (names->by_hash.count >= names->count_limit || names->bytes >= names->bytes_limit)
		return names_fold(names, hash);
	map_remove(&names->folded, hash);

	struct name *name = entry_create(names, text, category);

	if (!name)
		return NULL;
	name->same_hash = map_get(&names->by_hash, hash);
	return map_put(&names->by_hash, hash, name) ? name : NULL;
}

struct name *names_intern(struct names *names, struct strview text, struct strview category)
{
	struct name *name = names_find(names, text, category);

	return name ? name : names_add(names, text, category);
}

void names_finish(struct names *names)
{
	region_finish(&names->entries);
	buffer_finish(&names->by_index);
	map_finish(&names->by_hash);
	map_finish(&names->folded);
}

struct strview strview_copy(struct strview view)
{
	char *copy = calloc(1, view.size + STRVIEW_PADDING);

	return copy ? place(copy, view) : (struct strview){0};
}

struct strview strview_take_string(struct strview *rest)
{
	struct strview string = {rest->bytes, rest->size ? strnlen(rest->bytes, rest->size) : 0};
	size_t taken = min_u64(string.size + 1, rest->size);

	if (taken)
		*rest = (struct strview){rest->bytes + taken, rest->size - taken};
	return string;
}
