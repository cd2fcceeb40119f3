#include "analyzer/spans/labels.h"

#include "analyzer/triggers.h"

#define DETAILED_NAME_BYTES 4096
#define PREFETCH_LAG 16 /* spans between asking for a slot of the map and reading it */

void label_find_roles(struct analyzer *analyzer, struct label *label)
{
	const char *window = analyzer->opts.window;
	struct strview name = label->name.text;

	label->is_window =
		window && name.size == strlen(window) && !memcmp(name.bytes, window, name.size);
	label->slow_from_ns = 0;
	if (analyzer->triggers)
		triggers_on_label(analyzer, label);
}

struct span_key labels_get(struct analyzer *analyzer, struct strview name, struct strview category,
			   uint64_t subscript)
{
	struct name *found = names_find(&analyzer->labels, name, category);

	if (likely(found))
		return (struct span_key){(struct label *)found, subscript};

	struct label *label = analyzer_got(analyzer, names_add(&analyzer->labels, name, category));

	if (label && &label->name == analyzer->labels.overflow)
		subscript ^= name_hash(name, category);
	else if (label)
		label_find_roles(analyzer, label);
	return (struct span_key){label, subscript};
}

struct span_key labels_get_for_message(struct analyzer *analyzer, struct strview name,
				       uint64_t subscript)
{
	struct span_key key = labels_get(analyzer, name, (struct strview){0}, subscript);

	if (key.label && &key.label->name != analyzer->labels.overflow && is_short_name(name)) {
		key.label->short_name = short_name_of(name);

		uint64_t hash = short_name_hash(key.label->short_name);

		analyzer->recent_labels[hash >> (64 - RECENT_BITS)] =
			(struct map_slot){hash, key.label};
	}
	return key;
}

void labels_prefetch(const struct analyzer *analyzer, const struct event_batch *batch)
{
	const struct map *map = &analyzer->labels.by_hash;
	uint64_t hashes[PREFETCH_LAG] = {0};
	size_t count = 0;

	event_batch_for_each (event, batch) {
		struct strview text = as_user_message(event).text;
		const struct prefix *prefix;
		uint64_t subscript, *hash = &hashes[count % PREFETCH_LAG];

		if (event->type != EVENT_USER_MESSAGE ||
		    !(prefix = span_text_take_prefix(&analyzer->syntax, &text)) || !prefix->starts)
			continue;

		const void *label = map_get(map, *hash);

		if (label)
			label_prefetch(label);
		*hash = name_hash(span_text_split(text, &subscript), (struct strview){0});
		__builtin_prefetch(map_home(map, *hash));
		count++;
	}
}

void label_enter_interval(struct analyzer *analyzer, struct label *label)
{
	label->in_interval = analyzer_got(
		analyzer, buffer_append(&analyzer->labels_in_interval, &label, sizeof(label)));
}

struct label *label_with_detail(struct analyzer *analyzer, const struct site *site,
				struct strview detail)
{
	char name[DETAILED_NAME_BYTES + STRVIEW_PADDING];
	size_t stem = min_u64(site->view.name.size, DETAILED_NAME_BYTES / 2);
	char *end = mempcpy(mempcpy(name, site->view.name.bytes, stem), " ", 1);

	end = mempcpy(end, detail.bytes, min_u64(detail.size, DETAILED_NAME_BYTES / 2 - 1));
	memset(end, 0, STRVIEW_PADDING);
	return labels_get(analyzer, (struct strview){name, end - name}, site->view.category, 0)
		.label;
}
