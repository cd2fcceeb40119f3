/* The target for the rings' reader: a host that records, and also writes anything anywhere. */
#include <sys/mman.h>

#include "analyzer/analyzer.h"
#include "collector/rings/hub.h"
#include "runtime/emit.h"
#include "tests/fuzz/fuzz.h"

#define CHUNKS 4
#define STEPS_MAX 400

struct host {
	struct source *source;
	struct ring_hub *hub;
	struct merge *merge;
	struct event_batch batch;
	struct analyzer *analyzer;
	uint64_t origin_ns;
};

static void read_rings(struct host *host, bool impatient)
{
	const uint64_t now_ns = clock_now_ns() - host->origin_ns;
	struct source_poll poll = {host->merge, host->origin_ns, now_ns, false, now_ns};
	struct ring_reader *reader = &host->hub->reader;

	for (size_t i = 0; impatient && i < reader->cursor_count; i++)
		if (ring_cursor_is_stuck(reader, &reader->cursors[i]))
			ring_cursor_skip(reader, &reader->cursors[i]);
	REQUIRE(!host->source->poll(host->source, &poll));
	while (merge_next(host->merge, poll.watermark_ns, &host->batch))
		REQUIRE(!analyzer_feed(host->analyzer, &host->batch));
}

/* Each area starts with the part that is in use. */
static void scribble(struct fuzz_input *input)
{
	struct ring_memory *memory = rings.memory;
	struct ring *ring = &memory->rings[fuzz_byte(input) % 2 ? RING_CPUS : fuzz_byte(input) % 4];
	const struct {
		void *start;
		size_t size;
	} areas[] =
		{
			{&ring->head, sizeof(ring->head)},
			{ring->chunks, sizeof(ring->chunks)},
			{memory->pool, CHUNKS * sizeof(struct chunk)},
			{memory->pool, 256},
			{memory->rings_used, sizeof(memory->rings_used)},
			{memory->pool_taken, sizeof(memory->pool_taken)},
			{memory->sites.offsets, 64},
			{memory->sites.arena, 4096},
			{memory->sites.muted, 16},
			{memory->members.slots + 1, sizeof(struct member_slot)},
			{memory->droppers, 64},
			{memory->dropper_words, 8},
		},
	  *area = &areas[fuzz_byte(input) % ARRAY_SIZE(areas)];
	const size_t at = fuzz_number(input) % area->size;
	const struct fuzz_input bytes =
		fuzz_take(input, min_u64(1 + fuzz_byte(input) % 16, area->size - at));

	if (bytes.size)
		memcpy((char *)area->start + at, bytes.at, bytes.size);
}

static void record(struct fuzz_input *input, uint8_t step)
{
	static const char strings[] = "a\0category\0file";
	/* One with two bytes of strings is a function's. */
	struct evtap_site site = {step % 8 ? strings : "\2", step % 8 ? sizeof(strings) : 2,
				  step % 3};

	if (step % 5 == 0)
		emit_text(step % 2 ? "START a" : "STOP a");
	else if (step % 7 == 0)
		emit_counter(&site, (int64_t)fuzz_number(input));
	for (int count = step < 100 ? 1 : step * 8; count; count--)
		emit_site(&site, EVTAP_KIND_BEGIN + (step + count) % 4);
}

static void clear_memory(bool per_cpu, uint32_t serial)
{
	static bool can_use_tsc;

	if (!rings.memory) {
		REQUIRE(!rings_make_private(ring_memory_plan_chunks()));
		can_use_tsc = rings.memory->per_cpu;
	}
	REQUIRE(!madvise(rings.memory, ring_memory_size(CHUNKS), MADV_DONTNEED));
	sites_init(&rings.memory->sites);
	rings.memory->serial = serial; /* so that this thread does not take itself for known */
	rings.memory->per_cpu = per_cpu && can_use_tsc;
	rings.pool_chunks = CHUNKS;
	rings.portables = 1;
	*rings.identity = 0;
	member_join(MEMBER_FORKED, 0, NULL, 0);
}

void fuzz_rings(struct fuzz_input input)
{
	static uint32_t serial;
	struct host host = {.origin_ns = clock_now_ns()};
	struct snapshot *snapshot;

	clear_memory(fuzz_byte(&input) % 2, serial += 1000);
	REQUIRE(!ring_hub_create_source(NULL, "host", &host.source) && !merge_create(&host.merge) &&
		!event_batch_init(&host.batch, false) &&
		!analyzer_create(&(struct analyzer_opts){.live = true}, &host.analyzer));
	host.hub = container_of(host.source, struct ring_output, source)->hub;
	for (int steps = 0; input.size && steps < STEPS_MAX; steps++) {
		const uint8_t step = fuzz_byte(&input);

		if (step < 128)
			record(&input, step);
		else if (step < 208)
			scribble(&input);
		else
			read_rings(&host, step % 2);
	}
	read_rings(&host, true);
	REQUIRE(!analyzer_snapshot(host.analyzer, SCOPE_TOTALS, &snapshot));
	REQUIRE(snapshot_is_valid(snapshot, snapshot->size));
	free(snapshot);
	analyzer_destroy(host.analyzer);
	event_batch_finish(&host.batch);
	host.source->destroy(host.source);
	merge_destroy(host.merge);
}
