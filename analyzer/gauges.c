#include "analyzer/gauges.h"

#include <stdlib.h>

#include "analyzer/notify.h"
#include "analyzer/spans/sites.h"
#include "base/decimal.h"
#include "eventlog/attributes.h"

static struct gauge *gauge_named(struct analyzer *analyzer, enum gauge_kind kind,
				 struct strview name)
{
	return analyzer_got(analyzer,
			    names_intern(&analyzer->gauges[kind], name, (struct strview){0}));
}

static struct gauge *gauge_of(struct analyzer *analyzer, enum gauge_kind kind, uint32_t number)
{
	struct site *site = sites_get(analyzer, number);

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

static void set_value(struct analyzer *analyzer, struct gauge *gauge, struct decimal value)
{
	if (!gauge)
		return;
	if (!gauge->has_value)
		gauge->places = min_u64(value.places, DECIMAL_PLACES_MAX);
	gauge->has_value = true;
	set_counter(analyzer, gauge, decimal_digits(value, gauge->places));
}

void gauges_on_counter(struct analyzer *analyzer, struct counter_fields counter)
{
	set_value(analyzer, gauge_of(analyzer, GAUGE_COUNTER, counter.site),
		  (struct decimal){counter.value, counter.places});
}

void gauges_set_counter(struct analyzer *analyzer, struct strview name, int64_t value)
{
	set_value(analyzer, gauge_named(analyzer, GAUGE_COUNTER, name), (struct decimal){value});
}

bool gauges_on_counter_text(struct analyzer *analyzer, struct strview text)
{
	struct strview name;
	int64_t value;

	if (!counter_parse(text, &name, &value))
		return false;
	gauges_set_counter(analyzer, name, value);
	return true;
}

void gauges_on_resident(struct analyzer *analyzer, uint64_t bytes)
{
	set_counter(analyzer,
		    gauge_named(analyzer, GAUGE_COUNTER, STRVIEW_LITERAL(COUNTER_RESIDENT)), bytes);
	trends_note(analyzer, TREND_RESIDENT, bytes);
}

void gauges_on_cpu_time(struct analyzer *analyzer, struct cpu_time_fields reading)
{
	analyzer->run[RUN_CPU_NS] += reading.cpu_ns;
	analyzer->run[RUN_CPU_READ_NS] += reading.length_ns;
	analyzer->run[RUN_CPU_WAIT_NS] += reading.waited_ns;
	analyzer->run[RUN_CPU_WAITS_MISSED] += !reading.has_waits;
}

void gauges_check_cpu_time(struct snapshot *head, const uint64_t *run)
{
	uint64_t read_ns = run[RUN_CPU_READ_NS], traced_ns = snapshot_process_ns(head);
	uint64_t apart_ns = max_u64(read_ns, traced_ns) - min_u64(read_ns, traced_ns);

	if (!read_ns || apart_ns > traced_ns / 20 + 20 * NS_PER_MS)
		head->cpu_ns = FIGURE_NONE;
	if (head->cpu_ns == FIGURE_NONE || run[RUN_CPU_WAITS_MISSED])
		head->cpu_wait_ns = FIGURE_NONE;
}

static void add_mark(struct analyzer *analyzer, struct gauge *gauge)
{
	const uint64_t figures[] = {[MARK_COUNT] = 1, [MARK_LAST_NS] = analyzer->now_ns};

	gauge_add(analyzer, GAUGE_MARK, gauge, figures);
	if (gauge)
		OBSERVE(analyzer, marked, &gauge->name);
}

void gauges_on_mark(struct analyzer *analyzer, uint32_t site)
{
	add_mark(analyzer, gauge_of(analyzer, GAUGE_MARK, site));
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

void gauges_finish(struct analyzer *analyzer)
{
	for (enum gauge_kind kind = GAUGE_COUNTER; kind <= GAUGE_MARK; kind++) {
		names_finish(&analyzer->gauges[kind]);
		buffer_finish(&analyzer->gauges_in_interval[kind]);
	}
}
