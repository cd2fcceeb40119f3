/*
 * A route is a path whose values have become {id}. Most show by their shape. The rest show by their
 * number: the segments that have been seen form a tree, and a node has only so many children.
 */
#include "collector/requests/names.h"

#include "base/digits.h"

#define CHILDREN_MAX 32
#define FIRST_SEGMENTS_MAX 100 /* a service has more of those that are no values */
#define NODES_MAX 8192
#define DEPTH_MAX 12
#define WORD_MAX 40
#define EXTENSION_MAX 5
#define ROOT_OF_PATHS 1
#define ROOT_OF_HOSTS 2

static const char id[8 + STRVIEW_PADDING] = "{id}";

/* A node is only an entry in the map: its key is a hash of its path, and its value this count. */
static size_t children_of(const struct map *routes, uint64_t node)
{
	return (uintptr_t)map_get(routes, node) / 2;
}

static void set_children(struct map *routes, uint64_t node, size_t count)
{
	map_put(routes, node, (void *)(2 * count + 1));
}

static bool is_lower(char letter)
{
	return letter >= 'a' && letter <= 'z';
}

static bool is_upper(char letter)
{
	return letter >= 'A' && letter <= 'Z';
}

static bool is_mark(char letter)
{
	return letter == '-' || letter == '_' || letter == '.' || letter == ':' || letter == '*';
}

static bool is_plain(struct strview word)
{
	for (size_t i = 0; i < word.size; i++) {
		const char letter = word.bytes[i];

		if (!is_digit(letter) && !is_lower(letter) && !is_upper(letter) && !is_mark(letter))
			return false;
	}
	return true;
}

/* Whether it is a number, an id or a token, and no word such as "v1", "oauth2" or "getUserById". */
static bool is_value(struct strview word)
{
	size_t digits = 0, numbers = 0, lower = 0, upper = 0, not_hex = 0;

	for (size_t i = 0; i < word.size; i++) {
		const char letter = word.bytes[i];

		if (likely(is_lower(letter) || is_upper(letter))) {
			lower += is_lower(letter);
			upper += is_upper(letter);
			not_hex += (letter | 0x20) > 'f';
		} else if (is_digit(letter)) {
			digits++;
			numbers += !i || !is_digit(word.bytes[i - 1]);
		} else if (!is_mark(letter)) {
			return true;
		}
	}

	const size_t letters = lower + upper, size = word.size;

	if (digits && (!letters || digits >= 4 || numbers >= 3 || (numbers >= 2 && size >= 8) ||
		       (upper && lower && size >= 8 && 4 * upper >= letters) ||
		       (size >= 16 && letters + digits == size)))
		return true;
	return size > WORD_MAX || (size >= 12 && letters + digits >= 12 && !not_hex) ||
	       (size >= 12 && lower && 3 * upper >= letters) || (size >= 16 && upper == size) ||
	       (size >= 24 && lower == size);
}

/* The size of an ending such as ".json", or 0. */
static size_t extension_size(struct strview segment)
{
	for (size_t size = 1; size <= EXTENSION_MAX && size + 1 < segment.size; size++) {
		const char *at = segment.bytes + segment.size - size;

		if (!is_lower(*at) && !is_digit(*at))
			return 0;
		if (at[-1] == '.')
			return is_lower(*at) ? size + 1 : 0;
	}
	return 0;
}

/* The bytes up to any of `ends`. They are taken off `rest`. */
static ALWAYS_INLINE struct strview take_until(struct strview *rest, char end, char other_end)
{
	size_t size = 0;

	while (size < rest->size && rest->bytes[size] != end && rest->bytes[size] != other_end)
		size++;
	rest->bytes += size;
	rest->size -= size;
	return (struct strview){rest->bytes - size, size};
}

static void skip_one(struct strview *rest)
{
	rest->bytes += !!rest->size;
	rest->size -= !!rest->size;
}

static struct strview take_method(struct strview *line, struct name_text *text)
{
	static const char known[][12 + STRVIEW_PADDING] = {
		"GET",     "POST",   "PUT",      "DELETE", "HEAD",  "PATCH", "OPTIONS",
		"CONNECT", "TRACE",  "PROPFIND", "MKCOL",  "COPY",  "MOVE",  "PROPPATCH",
		"LOCK",    "UNLOCK", "PURGE",    "REPORT", "QUERY", "SEARCH"};
	const struct strview method = take_until(line, ' ', ' ');
	size_t i = 0;

	while (i < ARRAY_SIZE(known) && !strview_equals(method, strview_of(known[i])))
		i++;
	text->size = 0;
	if (i < ARRAY_SIZE(known))
		name_text_add(text, method.bytes, method.size);
	else
		NAME_TEXT_ADD(text, "OTHER");
	NAME_TEXT_ADD(text, " ");
	skip_one(line);
	return method;
}

struct route_walk {
	struct map *routes;
	bool learn, is_sure;
	uint64_t node;
	struct name_text *text;
};

/* The text from `from` on is a segment. Goes to its node, or folds it. */
static void step(struct route_walk *walk, size_t from, size_t children_max)
{
	struct name_text *text = walk->text;
	uint64_t next = strview_hash((struct strview){text->bytes + from, text->size - from},
				     hash_mix(walk->node));

	if (unlikely(!map_get(walk->routes, next))) {
		const size_t children = children_of(walk->routes, walk->node);
		const bool folds = children >= children_max || walk->routes->count >= NODES_MAX;

		walk->is_sure &= folds;
		if (folds) {
			text->size = from;
			name_text_add(text, id, strlen(id));
			next = strview_hash(strview_of(id), hash_mix(walk->node));
		} else if (walk->learn) {
			set_children(walk->routes, walk->node, children + 1);
			set_children(walk->routes, next, 0);
		}
	}
	walk->node = next;
}

static void add_host(struct route_walk *walk, struct strview host)
{
	const size_t from = walk->text->size;

	for (size_t i = 0; i < host.size; i++) {
		const char letter = host.bytes[i];

		if (!is_lower(letter) && !is_upper(letter) && !is_digit(letter) &&
		    !strchr(".-_:[]", letter ?: ' ')) {
			walk->text->size = from;
			host = strview_of(id);
			break;
		}
	}
	name_text_add(walk->text, host.bytes, host.size);
	step(walk, from, FIRST_SEGMENTS_MAX);
}

static void add_segment(struct route_walk *walk, struct strview segment, bool is_cut, size_t depth)
{
	const size_t extension = is_cut ? 0 : extension_size(segment);
	const struct strview stem = {segment.bytes, segment.size - extension};

	NAME_TEXT_ADD(walk->text, "/");

	const size_t from = walk->text->size;

	if (is_cut || is_value(stem)) {
		name_text_add(walk->text, id, strlen(id));
		/* What looks like an ending may be part of the value, as in an address. */
		if (extension && is_plain(stem))
			name_text_add(walk->text, stem.bytes + stem.size, extension);
	} else {
		name_text_add(walk->text, segment.bytes, segment.size);
	}
	step(walk, from, depth ? CHILDREN_MAX : FIRST_SEGMENTS_MAX);
}

bool route_name(struct map *routes, struct route route, bool learn, struct name_text *text)
{
	struct route_walk walk = {routes, learn, true,
				  route.host.size ? ROOT_OF_HOSTS : ROOT_OF_PATHS, text};
	struct strview rest = route.line;

	take_method(&rest, text);

	struct strview path = take_until(&rest, '?', '#');
	const bool is_cut = route.is_cut && !rest.size;

	if (route.host.size)
		add_host(&walk, route.host);
	/* A request to a proxy has a scheme and a host, and perhaps a password, before its path. */
	if (path.size && *path.bytes != '/') {
		take_until(&path, '/', '/');
		if (path.size < 2 || path.bytes[1] != '/') {
			name_text_add(text, "*", !route.host.size);
			return walk.is_sure;
		}
		path = (struct strview){path.bytes + 2, path.size - 2};
		take_until(&path, '/', '/');
	}
	for (size_t depth = 0; !depth || path.size; depth++) {
		if (depth == DEPTH_MAX) {
			NAME_TEXT_ADD(text, "/...");
			break;
		}
		skip_one(&path);

		const struct strview segment = take_until(&path, '/', '/');

		add_segment(&walk, segment, is_cut && !path.size, depth);
	}
	return walk.is_sure;
}

void route_name_missing(struct route route, struct name_text *text)
{
	take_method(&route.line, text);
	NAME_TEXT_ADD(text, "(not found)");
}

void routes_finish(struct map *routes)
{
	map_finish(routes);
}
