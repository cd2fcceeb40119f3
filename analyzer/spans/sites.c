#include "analyzer/spans/sites.h"

#include <stdio.h>
#include <stdlib.h>

#include "analyzer/notify.h"
#include "analyzer/spans/spans.h"

#define HEAT_OF_CALL_NS NS_PER_US
#define HEAT_LEAST_NS (100 * NS_PER_US)
#define HEAT_DOUBLINGS 16

/* Both are more than any source of ours defines. Higher numbers all stand for this one. */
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

void sites_on_definition(struct analyzer *analyzer, const struct event *event)
{
	site_define(analyzer, load_be32(event->payload), load_be32(event->payload + 4),
		    event_text(event, 8));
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

/* How hot a site must be to get a name. That doubles as the reserve goes, so some is long left. */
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

static struct gauge *gauge_named(struct analyzer *analyzer, enum gauge_kind kind,
				 struct strview name)
{
	return analyzer_got(analyzer,
			    names_intern(&analyzer->gauges[kind], name, (struct strview){0}));
}

static struct gauge *gauge_of(struct analyzer *analyzer, enum gauge_kind kind,
			      const struct event *event)
{
	struct site *site = sites_get(analyzer, load_be32(event->payload + 4));

	if (site && !site->gauges[kind])
		site->gauges[kind] = gauge_named(analyzer, kind, site->view.name);
	return site ? site->gauges[kind] : NULL;
}

static void gauge_add(struct analyzer *analyzer, enum gauge_kind kind, struct gauge *gauge,
		      const uint64_t *figures)
{
	if (!gauge)
		return;
	if (!gauge->in_interval)
		gauge->in_interval =
			analyzer_got(analyzer, buffer_append(&analyzer->gauges_in_interval[kind],
							     &gauge, sizeof(gauge)));
	delta_add_figures(DELTA_COUNTER + kind, gauge->figures, figures);
}

static void set_counter(struct analyzer *analyzer, struct gauge *gauge, uint64_t value)
{
	const uint64_t figures[] = {
		[COUNTER_UPDATES] = 1,
		[COUNTER_MAX] = value ^ COUNTER_BIAS,
		[COUNTER_INVERTED_MIN] = ~(value ^ COUNTER_BIAS),
		[COUNTER_LAST_HIGH] = (value >> 32) + 1,
		[COUNTER_LAST_LOW] = (value & UINT32_MAX) + 1,
	};

	gauge_add(analyzer, GAUGE_COUNTER, gauge, figures);
}

void gauges_on_counter(struct analyzer *analyzer, const struct event *event)
{
	set_counter(analyzer, gauge_of(analyzer, GAUGE_COUNTER, event),
		    load_be64(event->payload + 8));
}

void gauges_on_resident(struct analyzer *analyzer, uint64_t bytes)
{
	static const char name[16 + STRVIEW_PADDING] = COUNTER_RESIDENT;

	set_counter(analyzer,
		    gauge_named(analyzer, GAUGE_COUNTER, (struct strview){name, strlen(name)}),
		    bytes);
	trends_note(analyzer, TREND_RESIDENT, bytes);
}

static void add_mark(struct analyzer *analyzer, struct gauge *gauge)
{
	const uint64_t figures[] = {[MARK_COUNT] = 1, [MARK_LAST_NS] = analyzer->now_ns};

	gauge_add(analyzer, GAUGE_MARK, gauge, figures);
	if (gauge)
		OBSERVE(analyzer, marked, &gauge->name);
}

void gauges_on_mark(struct analyzer *analyzer, const struct event *event)
{
	add_mark(analyzer, gauge_of(analyzer, GAUGE_MARK, event));
}

void gauges_on_marker(struct analyzer *analyzer, struct strview text)
{
	add_mark(analyzer, gauge_named(analyzer, GAUGE_MARK, text));
}

void gauges_drain(struct analyzer *analyzer)
{
	for (enum gauge_kind kind = GAUGE_COUNTER; kind <= GAUGE_MARK; kind++) {
		struct buffer *in_interval = &analyzer->gauges_in_interval[kind];

		for (size_t i = 0; i < BUFFER_COUNT(in_interval, struct gauge *); i++) {
			struct gauge *gauge = BUFFER_ITEMS(in_interval, struct gauge *)[i];

			delta_drain(&analyzer->deltas, DELTA_COUNTER + kind, gauge->name.index,
				    gauge->figures, (struct strview){0}, NULL);
			gauge->in_interval = false;
		}
		in_interval->size = 0;
	}
}

void native_finish(struct analyzer *analyzer)
{
	for (size_t i = 0; i < BUFFER_COUNT(&analyzer->sites, struct site *); i++)
		site_destroy(BUFFER_ITEMS(&analyzer->sites, struct site *)[i]);
	buffer_finish(&analyzer->sites);
	for (enum gauge_kind kind = GAUGE_COUNTER; kind <= GAUGE_MARK; kind++) {
		names_finish(&analyzer->gauges[kind]);
		buffer_finish(&analyzer->gauges_in_interval[kind]);
	}
}
