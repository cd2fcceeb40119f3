#include "collector/requests/names.h"

#include <stdint.h>

static const struct {
	char served[16 + STRVIEW_PADDING], made[24 + STRVIEW_PADDING], others[24 + STRVIEW_PADDING];
	size_t limit;
} kinds[PROTOCOLS] = {
	[PROTOCOL_HTTP] = {"http", "http client", "(other routes)", 1000},
	[PROTOCOL_POSTGRES] = {"postgresql", "postgresql client", "(other queries)", 1000},
	[PROTOCOL_REDIS] = {"redis", "redis client", "(other commands)", 500},
	[PROTOCOL_PROCESS] = {"process", "process", "(other programs)", 200},
};

static enum protocol protocol_of(unsigned flags)
{
	return (flags & NOTE_PROTOCOL) % PROTOCOLS;
}

static struct strview category_of(unsigned flags)
{
	return strview_of(flags & NOTE_MADE ? kinds[protocol_of(flags)].made
					    : kinds[protocol_of(flags)].served);
}

void request_names_init(struct request_names *names, struct site_table *sites)
{
	*names = (struct request_names){sites, {sizeof(struct request_name), SIZE_MAX, SIZE_MAX}};
}

void request_names_finish(struct request_names *names)
{
	names_finish(&names->all);
	routes_finish(&names->routes);
}

const struct request_name *request_names_find(const struct request_names *names, unsigned flags,
					      const struct name_text *text)
{
	return (const struct request_name *)names_find(
		&names->all, (struct strview){text->bytes, text->size}, category_of(flags));
}

struct strview request_name_strings(const struct request_name *name, char *strings)
{
	char *at = mempcpy(strings, name->name.text.bytes, name->name.text.size);

	*at++ = '\0';
	at = mempcpy(at, name->name.category.bytes, name->name.category.size);
	return (struct strview){strings, (char *)mempcpy(at, "\0", 2) - strings};
}

const struct request_name *request_names_add(struct request_names *names, unsigned flags,
					     const struct name_text *text)
{
	const struct request_name *known = request_names_find(names, flags, text);
	size_t *count = &names->counts[protocol_of(flags)];

	if (likely(known))
		return known;

	const bool is_full = *count >= kinds[protocol_of(flags)].limit;
	struct request_name *name = (struct request_name *)names_intern(
		&names->all,
		is_full ? strview_of(kinds[protocol_of(flags)].others)
			: (struct strview){text->bytes, text->size},
		category_of(flags));
	char room[REQUEST_NAME_MAX + 32];

	if (name && !name->site) {
		const struct strview strings = request_name_strings(name, room);

		name->site =
			site_intern(names->sites, &(struct evtap_site){.strings = strings.bytes,
								       .size = strings.size});
		++*count;
	}
	return name;
}
