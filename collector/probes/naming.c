#include "collector/probes/naming.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"
#include "collector/requests/names.h"

#define VALUE_NAMES_MAX 1000
#define FULL_NAME_SIZE (PROBE_NAME_SIZE + REQUEST_NAME_MAX + STRVIEW_PADDING)

int naming_define_site(struct stream *stream, uint64_t now_ns, uint32_t number, const char *name,
		       const char *category)
{
	char strings[FULL_NAME_SIZE + PROBE_NAME_SIZE + 2];
	const size_t size =
		1 + snprintf(strings, sizeof(strings), "%s%c%s%c", name, 0, category, 0);

	return stream_add(stream, now_ns, PAYLOAD(site, number, 0, {strings, size}));
}

/* A route starts with a method, which a path alone does not have. */
static void fold_path(struct naming *naming, struct strview path, bool is_cut,
		      struct name_text *text)
{
	static const char method[] = "GET ";
	const size_t skipped = strlen(method);
	char line[sizeof(method) + PROBE_TEXT_SIZE + STRVIEW_PADDING] = "";

	memcpy(stpcpy(line, method), path.bytes, path.size);
	route_name(&naming->routes,
		   (struct route){.line = {line, skipped + path.size}, .is_cut = is_cut}, true,
		   text);
	text->size -= skipped;
	memmove(text->bytes, text->bytes + skipped, text->size);
}

/* The text ends in NUL. */
static void show(struct naming *naming, enum value_type type, const struct read_value *value,
		 struct name_text *text)
{
	const bool is_cut = value->form == PROBE_VALUE_CUT;

	text->size = 0;
	if (type >= VALUE_SQL ? !value->text.bytes : value->form == PROBE_VALUE_UNREAD)
		NAME_TEXT_ADD(text, "(unreadable)");
	else if (type == VALUE_SQL)
		sql_name(value->text, is_cut, text);
	else if (type == VALUE_PATH)
		fold_path(naming, value->text, is_cut, text);
	else if (type == VALUE_TEXT)
		name_text_add(text, value->text.bytes,
			      text_cut(value->text.bytes, value->text.size, REQUEST_NAME_MAX));
	else
		text->size = snprintf(text->bytes, REQUEST_NAME_MAX,
				      type == VALUE_HEX                   ? "0x%" PRIx64
				      : value->form == PROBE_VALUE_SIGNED ? "%" PRId64
									  : "%" PRIu64,
				      value->number);
	text->bytes[text->size] = '\0';
}

static void add_attribute(struct span_title *title, const char *key, const char *text,
			  bool is_string)
{
	const char *quote = is_string ? "\"" : "";

	title->detail_size += title->detail_size > 0; /* the NUL of the one before */
	title->detail_size +=
		sprintf(title->detail + title->detail_size, "@%s=%s%.*s%s", key, quote,
			(int)text_cut(text, strlen(text), NAMING_VALUE_MAX), text, quote);
}

/* The probe's own name is the category, so that its rows can be added up again. */
static int find_site(struct naming *naming, const struct probe_site *site, const char *value,
		     struct stream *stream, uint64_t now_ns, uint32_t *number)
{
	const size_t count = names_count(&naming->names);
	const struct strview category = strview_of(site->name); /* the struct goes on after it */
	char text[FULL_NAME_SIZE];

	if (!count)
		naming->names = (struct names){sizeof(struct name), SIZE_MAX, SIZE_MAX};
	if (site->values.shown->type == VALUE_SQL)
		snprintf(text, sizeof(text), "%s", value);
	else
		snprintf(text, sizeof(text), "%s %s", site->name, value);

	const struct name *name = names_find(&naming->names, strview_of(text), category);

	if (!name && count >= VALUE_NAMES_MAX)
		snprintf(text, sizeof(text), "%s (other values)", site->name);
	if (!name && !(name = names_intern(&naming->names, strview_of(text), category)))
		return -ENOMEM;
	*number = PROBE_SITES_MAX + name->index;
	return name->index < count ? 0
				   : naming_define_site(stream, now_ns, *number, text, site->name);
}

int naming_make_title(struct naming *naming, const struct probe_site *site,
		      const struct read_value *values, struct stream *stream, uint64_t now_ns,
		      struct span_title *title)
{
	int err = 0;

	for (unsigned i = 0; !err && i < site->values.count; i++) {
		const struct value *wanted = &site->values.shown[i];
		const bool is_whole = naming->reveals && values[i].text.bytes;
		struct name_text text;

		if (!*wanted->key || !is_whole)
			show(naming, wanted->type, &values[i], &text);
		if (*wanted->key) {
			add_attribute(title, wanted->key,
				      is_whole ? values[i].text.bytes : text.bytes,
				      value_is_string(wanted));
			continue;
		}
		err = find_site(naming, site, text.bytes, stream, now_ns, &title->site);
		if (is_whole && wanted->type != VALUE_TEXT)
			add_attribute(title, value_type_names[wanted->type], values[i].text.bytes,
				      true);
	}
	return err;
}

void naming_finish(struct naming *naming)
{
	names_finish(&naming->names);
	routes_finish(&naming->routes);
}
