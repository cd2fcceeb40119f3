#include "analyzer/spans/sites.h"

#include <stdio.h>
#include <stdlib.h>

#include "analyzer/spans/labels.h"

#define HEAT_OF_CALL_NS NS_PER_US
#define HEAT_LEAST_NS (100 * NS_PER_US)
#define HEAT_DOUBLINGS 16

/* No source of ours reaches these limits. All sites from OTHER_SITES on count as one. */
#define OTHER_SITES 300000
#define SITE_BYTES_MAX (56u << 20)

static void site_destroy(struct site *site)
{
	if (!site)
		return;
	free((void *)site->storage.bytes);
	free(site);
}

/* A site keeps its first definition: a recording repeats them for those who join late. */
static struct site *site_define(struct analyzer *analyzer, uint32_t number, uint32_t line,
				struct strview strings)
{
	static const char others[] = "(other sites)";

	if (number >= OTHER_SITES || analyzer->site_bytes + strings.size > SITE_BYTES_MAX) {
		number = min_u64(number, OTHER_SITES);
		line = 0;
		strings = (struct strview){others, strlen(others)};
	}

	struct site **sites = buffer_extend_to(&analyzer->sites, (number + 1) * sizeof(*sites));

	if (!analyzer_got(analyzer, sites))
		return NULL;
	if (sites[number])
		return sites[number];

	struct site *site = analyzer_got(analyzer, calloc(1, sizeof(*site)));

	if (!site)
		return NULL;
	analyzer->site_bytes += strings.size;
	site->storage = strings = strview_copy(strings);
	site->view.name = strview_take_string(&strings);
	site->view.category = strview_take_string(&strings);
	site->view.file = strview_take_string(&strings);
	site->view.number = number;
	site->view.line = line;
	site->hash = name_hash(site->view.name, site->view.category);
	return sites[number] = site;
}

void sites_on_definition(struct analyzer *analyzer, struct site_fields site)
{
	site_define(analyzer, site.id, site.line, site.strings);
}

struct site *sites_get(struct analyzer *analyzer, uint32_t number)
{
	struct site *site = sites_find(analyzer, number);
	char name[32];

	if (site)
		return site;
	return site_define(
		analyzer, number, 0,
		(struct strview){name, snprintf(name, sizeof(name), "(site %u)", number)});
}

/*
 * The time that a site must spend in spans to get a label of its own. It doubles again and again as
 * the reserved labels are used, so that some are left for sites that get hot later.
 */
static uint64_t heat_needed_ns(const struct analyzer *analyzer)
{
	const struct limits *limits = &analyzer->limits;
	const size_t left = limits->names - analyzer->labels.by_hash.count;

	if (!left)
		return UINT64_MAX;
	if (left > limits->names_reserved)
		return 0;
	return HEAT_LEAST_NS << (limits->names_reserved - left) * HEAT_DOUBLINGS /
					limits->names_reserved;
}

static void site_label(struct analyzer *analyzer, struct site *site)
{
	if (site->heat_ns >= heat_needed_ns(analyzer) ||
	    names_find(&analyzer->labels, site->view.name, site->view.category))
		site->key = labels_get(analyzer, site->view.name, site->view.category, 0);
	else
		site->key = (struct span_key){
			analyzer_got(analyzer, names_fold(&analyzer->labels, site->hash)),
			site->hash};
	site->labels_seen = names_count(&analyzer->labels);
	if (site->key.label && !site->key.label->site && !site->key.subscript)
		site->key.label->site = site;
}

struct site *sites_resolve(struct analyzer *analyzer, uint32_t number)
{
	struct site *site = sites_get(analyzer, number);

	if (site && (!site->key.label || site->labels_seen != names_count(&analyzer->labels)))
		site_label(analyzer, site);
	return site && site->key.label ? site : NULL;
}

void site_warm(struct analyzer *analyzer, struct site *site, uint64_t length_ns)
{
	site->heat_ns += length_ns + HEAT_OF_CALL_NS;
	if (site->heat_ns >= heat_needed_ns(analyzer))
		site_label(analyzer, site);
}

void sites_finish(struct analyzer *analyzer)
{
	for (size_t i = 0; i < BUFFER_COUNT(&analyzer->sites, struct site *); i++)
		site_destroy(BUFFER_ITEMS(&analyzer->sites, struct site *)[i]);
	buffer_finish(&analyzer->sites);
}
