#include "analyzer/spans/labels.h"

#include "analyzer/triggers.h"

#define DETAILED_NAME_BYTES 4096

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

		*labels_recent_slot(analyzer, hash) = (struct map_slot){hash, key.label};
	}
	return key;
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
