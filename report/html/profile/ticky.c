/* Ticky-ticky counters: what each is, and its entries and allocation over time. */
#include <errno.h>
#include <stdlib.h>

#include "base/clock.h"
#include "report/html/profile/slots.h"

#define COUNTERS_KEPT 100000
#define COUNTERS_SHOWN 1000
#define SLOTS_BYTES 120000

#define PIECE_BYTES 65536

/* Where the log does not mark the start of a sample, a gap this long between counters does. */
#define SAMPLE_GAP_NS NS_PER_MS

enum {
	ENTRIES,
	ALLOCS,
	ALLOCD,
	COUNTS
};

struct ticky_counter {
	struct name name; /* its id's bytes */
	uint64_t counts[COUNTS];
	double weight; /* its shares of the three counts, added up */
	bool defined;
};

struct ticky {
	struct part_input input;
	struct names counters;
	struct slots slots;
	struct spool definitions; /* an id, then strings; only the end shows which are needed */
	uint64_t sample_ns;       /* when the latest sample of all counters began */
	uint64_t counter_ns;      /* when the latest counter was logged */
	uint64_t earlier_ns;      /* the last sample before the page's period, or 0 */
	bool marks_samples, failed;
};

static struct strview id_bytes(const uint64_t *id)
{
	return (struct strview){(const char *)id, sizeof(*id)};
}

static bool wants(const struct page_opts *opts UNUSED, uint16_t type)
{
	return type == EVENT_TICKY_DEFINITION || type == EVENT_TICKY_SAMPLE ||
	       type == EVENT_TICKY_SAMPLE_BEGIN;
}

/* A sample has what was counted since the one before, so an empty one matters too. */
static void begin_sample(struct ticky *ticky, uint64_t time_ns)
{
	ticky->sample_ns = time_ns;
	if (time_ns < ticky->input.opts->from_ns)
		ticky->earlier_ns = time_ns;
	else
		slots_add(&ticky->slots, time_ns, 0, (uint64_t[COUNTS]){0});
}

static void on_event(void *state, uint64_t now_ns UNUSED, const struct event *event)
{
	struct ticky *ticky = state;

	if (!event_is_whole(event))
		return;
	if (event->type == EVENT_TICKY_DEFINITION) {
		const struct ticky_definition_fields definition = as_ticky_definition(event);

		spool_add(&ticky->definitions, id_bytes(&definition.id), definition.strings);
		return;
	}
	if (event->type == EVENT_TICKY_SAMPLE_BEGIN) {
		ticky->marks_samples = true;
		begin_sample(ticky, event->time_ns);
		return;
	}
	if (!ticky->marks_samples &&
	    (!ticky->counter_ns || event->time_ns - ticky->counter_ns >= SAMPLE_GAP_NS))
		begin_sample(ticky, event->time_ns);
	ticky->counter_ns = event->time_ns;
	if (ticky->sample_ns < ticky->input.opts->from_ns)
		return;

	const struct ticky_sample_fields sample = as_ticky_sample(event);
	const uint64_t counts[COUNTS] = {sample.entries, sample.allocates, sample.allocated};
	struct ticky_counter *counter =
		(void *)names_intern(&ticky->counters, id_bytes(&sample.id), (struct strview){0});

	ticky->failed |= !counter;
	if (!counter)
		return;
	for (size_t i = 0; i < COUNTS; i++)
		counter->counts[i] += counts[i];
	slots_add(&ticky->slots, ticky->sample_ns, counter->name.index, counts);
}

static void ticky_init(void *state)
{
	struct ticky *ticky = state;

	ticky->counters = (struct names){sizeof(struct ticky_counter), COUNTERS_KEPT, SIZE_MAX};
	ticky->slots.width = COUNTS;
}

static int compare_weights(const void *a, const void *b)
{
	const struct ticky_counter *left = *(struct ticky_counter *const *)a,
				   *right = *(struct ticky_counter *const *)b;

	if (left->weight != right->weight)
		return left->weight < right->weight ? 1 : -1;
	return (int)(left->name.index - right->name.index);
}

/* Numbers from 1 the counters with the largest share of any count. The rest stay 0. */
static int choose_rows(const struct names *counters, uint32_t *row_of)
{
	size_t count = names_count(counters);
	struct ticky_counter **ranked = calloc(count + 1, sizeof(void *));
	double totals[COUNTS] = {1, 1, 1};

	if (!ranked)
		return -ENOMEM;
	for (size_t i = 0; i < count; i++) {
		ranked[i] = (void *)names_at(counters, i);
		for (size_t k = 0; k < COUNTS; k++)
			totals[k] += (double)ranked[i]->counts[k];
	}
	for (size_t i = 0; i < count; i++) {
		for (size_t k = 0; k < COUNTS; k++)
			ranked[i]->weight += (double)ranked[i]->counts[k] / totals[k];
	}
	qsort((void *)ranked, count, sizeof(void *), compare_weights);
	for (size_t i = 0, row = 0; i < count && row < COUNTERS_SHOWN; i++) {
		if (&ranked[i]->name != counters->overflow)
			row_of[ranked[i]->name.index] = ++row;
	}
	free((void *)ranked);
	return 0;
}

static void put_definition(struct strview rest, uint32_t row, struct analyzer *analyzer,
			   struct json *json)
{
	json_begin(json, NULL, "{");
	json_figure(json, "row", row);
	json_strview(json, "kinds", strview_take_string(&rest));
	json_strview(json, "name", strview_take_string(&rest));
	if (rest.size >= 8) {
		struct heap_band_text table =
			heap_info_table_describe(analyzer, load_be64((const uint8_t *)rest.bytes));

		rest = (struct strview){rest.bytes + 8, rest.size - 8};
		json_strview(json, "json", strview_take_string(&rest));
		json_strview(json, "type", table.type);
		json_strview(json, "place", table.place);
	}
	json_end(json, '}');
}

static int put_definitions(struct ticky *ticky, const uint32_t *row_of, struct json *json)
{
	struct spool_reader reader = {&ticky->definitions, 0, spool_size(&ticky->definitions),
				      PIECE_BYTES};
	struct strview entry;

	json_begin(json, "definitions", "[");
	while (spool_read(&reader, &entry)) {
		uint64_t id;

		memcpy(&id, entry.bytes, sizeof(id));

		struct ticky_counter *counter =
			(void *)names_find(&ticky->counters, id_bytes(&id), (struct strview){0});

		if (counter && row_of[counter->name.index] && !counter->defined) {
			put_definition(
				(struct strview){entry.bytes + sizeof(id), entry.size - sizeof(id)},
				row_of[counter->name.index], ticky->input.analyzer, json);
			counter->defined = true;
		}
	}
	json_end(json, ']');
	spool_reader_finish(&reader);
	return ticky->definitions.error;
}

static int ticky_write(void *state, struct json *json)
{
	struct ticky *ticky = state;
	size_t count = names_count(&ticky->counters), rows = min_u64(count, COUNTERS_SHOWN);
	uint32_t *row_of = calloc(count + 1, sizeof(*row_of));
	int err = row_of && !ticky->failed ? choose_rows(&ticky->counters, row_of) : -ENOMEM;

	json_figure(json, "counterCount", count);
	json_figure(json, "rowCount", rows);
	json_figure(json, "earlierNs", ticky->earlier_ns);
	if (!err)
		err = put_definitions(ticky, row_of, json);
	if (!err)
		err = slots_write(&ticky->slots, row_of, rows + 1, SLOTS_BYTES, json);
	free(row_of);
	return err;
}

static void ticky_finish(void *state)
{
	struct ticky *ticky = state;

	names_finish(&ticky->counters);
	spool_finish(&ticky->slots.spool);
	spool_finish(&ticky->definitions);
}

const struct page_part ticky_part = {
	.name = "ticky",
	.state_size = sizeof(struct ticky),
	.init = ticky_init,
	.finish = ticky_finish,
	.observer = {.event = on_event},
	.wants = wants,
	.write = ticky_write,
};
