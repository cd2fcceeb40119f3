#include "collector/rings/reader.h"

#include "eventlog/types.h"
#include "runtime/functions.h"

/* A key of the tournament is a time since `floor_ns`, and below it the cursor's index. */
#define INDEX_BITS 11
#define NO_ENTRY UINT64_MAX

#define PREFETCH_BYTES 2048 /* the slots are in the cache of the core that wrote them */

_Static_assert(RING_COUNT <= 1 << INDEX_BITS, "a key has room for any cursor");
_Static_assert(ENTRY_FIELDS_MAX <= RUN_FIELDS_MAX, "a run has room for any entry");
_Static_assert(ENTRY_TYPE_BASE + EVTAP_KIND_BEGIN == EVENT_SPAN_BEGIN &&
		       ENTRY_TYPE_BASE + EVTAP_KIND_MARK == EVENT_MARK,
	       "the public header's kinds are in the order of their events");

/* Pairs with the last store in portable_put(): if this is an entry, the whole of it is there. */
static uint64_t slot_load(const _Atomic uint64_t *slot)
{
	return atomic_load_explicit(slot, memory_order_acquire);
}

/* So many slots past the cursor. 0 past the head, or where the ring has no chunk. */
static uint64_t slot_ahead(const struct ring_reader *reader, const struct ring_cursor *cursor,
			   uint32_t ahead)
{
	const uint32_t position = cursor->tail + ahead;
	const struct chunk *chunk = ring_find_chunk(reader->view, cursor->ring, position);

	return chunk && ahead < cursor->head - cursor->tail
		       ? slot_load(&chunk->slots[position % CHUNK_SLOTS])
		       : 0;
}

/* Stops at the head, and gives back the chunks that it leaves behind. */
static void advance(struct ring_reader *reader, struct ring_cursor *cursor, uint32_t slots)
{
	const uint32_t from = cursor->tail;

	cursor->tail += min_u64(slots, cursor->head - from);

	const uint32_t passed = (cursor->tail - (from & ~(CHUNK_SLOTS - 1))) / CHUNK_SLOTS;

	for (uint32_t i = 0; unlikely(i < passed) && i < RING_CHUNKS; i++) {
		const bool give_up =
			cursor->doubtful && reader->chunks_given_up < reader->view.pool_chunks / 2;

		cursor->doubtful -= cursor->doubtful > 0;
		reader->chunks_given_up += give_up;
		ring_release(reader->view, cursor->ring, from + i * CHUNK_SLOTS, !give_up);
	}
}

static bool is_unfinished(uint64_t entry)
{
	return !entry || entry_kind(entry) == ENTRY_PENDING;
}

bool ring_cursor_is_stuck(const struct ring_reader *reader, const struct ring_cursor *cursor)
{
	return cursor->tail != cursor->head && is_unfinished(slot_ahead(reader, cursor, 0));
}

static uint32_t writer_member(uint64_t entry)
{
	return (entry >> (ENTRY_STAMP_SHIFT + TID_BITS)) % MEMBERS_MAX;
}

static uint32_t writer_tid(uint64_t entry)
{
	return (entry >> ENTRY_STAMP_SHIFT) % TID_LIMIT;
}

void ring_cursor_skip(struct ring_reader *reader, struct ring_cursor *cursor)
{
	const uint64_t entry = slot_ahead(reader, cursor, 0);
	uint32_t slots = entry ? max_u64(entry_argument(entry), 1) : 1;
	struct ring_output *output;

	while (!entry && slots <= CHUNK_SLOTS && !slot_ahead(reader, cursor, slots) &&
	       slots < cursor->head - cursor->tail)
		slots++;
	/* A writer that left nothing does not say who it was. */
	cds_list_for_each_entry (output, &reader->attached, in_hub) {
		if (!entry || output == reader->outputs[writer_member(entry)])
			ring_output_loss(output, writer_tid(entry), 1);
	}
	cursor->doubtful = 2;
	/* No writers leave more than a chunk empty, so then the head is wrong. */
	advance(reader, cursor, slots > CHUNK_SLOTS ? UINT32_MAX : slots);
}

/* The time of the cursor's next entry; TIME_NEVER at the head, and 0 if it is stuck. */
static uint64_t peek(const struct ring_reader *reader, const struct ring_cursor *cursor)
{
	if (cursor->tail == cursor->head)
		return TIME_NEVER;

	uint64_t entry = slot_ahead(reader, cursor, 0);

	if (is_unfinished(entry))
		return 0;
	if (entry_kind(entry) == ENTRY_THREAD)
		entry = slot_ahead(reader, cursor, 1);
	/*
	 * An entry that was committed after the watermark passed its stamp moves up to there. Its
	 * writer had not returned by then, so that time is as true as the stamp.
	 */
	return max_u64(entry >> ENTRY_STAMP_SHIFT ? ring_clock_convert(cursor->clock, entry) : 0,
		       max_u64(reader->floor_ns, reader->last_ns));
}

/* A function's category is its module. One that is filtered out is muted instead. */
static void define_site(struct ring_reader *reader, struct ring_output *output, uint32_t id)
{
	struct site_table *sites = &reader->view.memory->sites;
	struct site_copy site;

	site_read(sites, id, &site);

	const uint16_t module = function_module(&site);

	if (module) {
		const char *category =
			function_names_get(&reader->names, sites, output->threads.pid, module,
					   site.line, site.strings);

		if (!category) {
			atomic_store_explicit(&sites->muted[id], true, memory_order_relaxed);
			return;
		}

		const char *end =
			mempcpy(stpcpy(site.strings + strlen(site.strings) + 1, category), "\0", 2);

		site.size = end - site.strings;
		site.line = 0;
	}
	output->site_defined[id] = true;
	if (id && id < RUN_SITE_LIMIT) {
		output->short_codes[entry_make(EVTAP_KIND_BEGIN, id, 0)] = 2 * id;
		output->short_codes[entry_make(EVTAP_KIND_END, id, 0)] = 2 * id + 1;
	}
	ring_output_define(output, PAYLOAD(site, id, site.line, {site.strings, site.size}));
}

/* 0 unless the entry is a begin or an end that has a short form. */
static ALWAYS_INLINE uint32_t short_code(const struct ring_output *output, uint64_t entry)
{
	const size_t count = ARRAY_SIZE(output->short_codes);

	return unlikely(entry & ((1 << ENTRY_STAMP_SHIFT) - count))
		       ? 0
		       : output->short_codes[entry % count];
}

/*
 * The usual case: begins and ends of known sites, within a chunk. The first is `entry`, at
 * `time_ns`. Returns how many slots it read.
 */
static uint32_t read_short(struct ring_reader *reader, const struct ring_cursor *cursor,
			   struct ring_output *output, uint64_t entry, uint64_t time_ns,
			   uint64_t until_ns)
{
	const struct chunk *chunk = ring_find_chunk(reader->view, cursor->ring, cursor->tail);
	struct run_writer *run = &output->run;

	if (unlikely(!chunk))
		return 1;
	time_ns = ring_output_turn(output, cursor->tid, time_ns);

	const _Atomic uint64_t *const first = &chunk->slots[cursor->tail % CHUNK_SLOTS],
				      *slot = first + 1;
	const _Atomic uint64_t *const end =
		first + min_u64(min_u64(cursor->head - cursor->tail,
					CHUNK_SLOTS - cursor->tail % CHUNK_SLOTS),
				1 + (RUN_BYTES + RUN_ENTRY_MOST - run->size) / RUN_ENTRY_MOST);
	const struct ring_clock clock = *cursor->clock;
	/* From here on, times are since the start of the clock's line. */
	const uint64_t limit_ns = max_u64(min_u64(min_u64(until_ns, run_writer_limit_ns(run)),
						  ring_clock_end_ns(&clock)),
					  clock.from.ns) -
				  clock.from.ns;
	uint64_t last_ns = time_ns - clock.from.ns;
	uint8_t *at = run_entry_store(run->bytes + run->size, short_code(output, entry),
				      time_ns - run->last_ns);

	for (; slot < end; slot++) {
		entry = slot_load(slot);

		const uint64_t next_ns = ring_clock_offset_ns(&clock, entry);
		const uint32_t code = short_code(output, entry);

		if (unlikely(!code) || unlikely(next_ns >= limit_ns) || unlikely(next_ns < last_ns))
			break;
		__builtin_prefetch((const char *)slot + PREFETCH_BYTES);
		at = run_entry_store(at, code, next_ns - last_ns);
		last_ns = next_ns;
	}
	run->size = at - run->bytes;
	reader->last_ns = run->last_ns = last_ns + clock.from.ns;
	return slot - first;
}

static void meet_thread(struct ring_cursor *cursor, struct ring_output *output)
{
	if (!cursor->is_met)
		ring_output_meet_thread(output, cursor->tid);
	cursor->is_met = true;
}

static void read_thread(struct ring_reader *reader, struct ring_cursor *cursor, uint64_t entry,
			uint64_t time_ns)
{
	const bool is_same =
		cursor->member == writer_member(entry) && cursor->tid == writer_tid(entry);
	struct ring_output *output = reader->outputs[cursor->member = writer_member(entry)];

	cursor->tid = writer_tid(entry);
	advance(reader, cursor, 1);
	cursor->is_met &= output != NULL;
	if (!output)
		return;
	if (unlikely(output->read_member != cursor->member)) {
		output->read_member = cursor->member;
		ring_output_tell_exec(output, time_ns);
	}
	cursor->is_met &= is_same && output->run.size;
	if (unlikely(entry_argument(entry))) {
		meet_thread(cursor, output);
		ring_output_tell_drop(output, cursor->tid, time_ns);
	}
}

/* Turns the stamp of a scope's begin into the time since then. */
static void store_length(const struct ring_reader *reader, uint8_t *field, uint64_t time_ns)
{
	const uint64_t stamp = load_be64(field);
	const uint64_t start_ns =
		stamp & STAMP_IS_NS ? stamp - STAMP_IS_NS : ring_clock_recall(reader->tsc, stamp);

	store_be64(field, stamp ? time_ns - min_u64(time_ns, start_ns) : TIME_NEVER);
}

/* The slots after the cursor's. As from slot_ahead(), but it finds each chunk once. */
static void copy_fields(const struct ring_reader *reader, const struct ring_cursor *cursor,
			uint8_t *fields, uint32_t count)
{
	const struct chunk *chunk = NULL;

	for (uint32_t ahead = 1; ahead <= count; ahead++, fields += 8) {
		const uint32_t position = cursor->tail + ahead;

		if (ahead == 1 || !(position % CHUNK_SLOTS))
			chunk = ring_find_chunk(reader->view, cursor->ring, position);
		memcpy(fields,
		       &(uint64_t){chunk && ahead < cursor->head - cursor->tail
					   ? slot_load(&chunk->slots[position % CHUNK_SLOTS])
					   : 0},
		       8);
	}
}

/*
 * Returns how many slots the entry has. It clears `is_heard` unless the kernel thread's states are
 * wanted: GHC's log has those of a Haskell thread, and a sample alone gives a thread no row.
 */
static uint32_t read_other(struct ring_reader *reader, struct ring_cursor *cursor,
			   struct ring_output *output, uint64_t entry, uint64_t time_ns,
			   bool *is_heard)
{
	const uint32_t argument = entry_argument(entry);
	uint16_t type = ENTRY_TYPE_BASE + entry_kind(entry);
	uint8_t fields[ENTRY_FIELDS_MAX + 8 + STRVIEW_PADDING];
	size_t size = store_be32(fields, argument) - fields;
	uint32_t slots = 1;

	if (entry_kind(entry) == ENTRY_EVENT) {
		type = ENTRY_TYPE_BASE + argument % (1 << ENTRY_TYPE_BITS);
		size = argument >> ENTRY_TYPE_BITS;
		slots += (size + 7) / 8;
		copy_fields(reader, cursor, fields, slots - 1);
	} else if (entry_kind(entry) - EVTAP_KIND_BEGIN >= EVTAP_KIND_MARK) {
		return slots;
	}
	if (!output)
		return slots;
	if (type == ENTRY_TYPE_SAMPLE || type == ENTRY_TYPE_STACK_BYTES) {
		*is_heard = false;
		ring_output_take_sample(
			output,
			(struct sample_entry){type, cursor->tid, time_ns, {(char *)fields, size}});
		return slots;
	}
	meet_thread(cursor, output);
	if (type == ENTRY_TYPE_TRAFFIC) {
		*is_heard = size < sizeof(struct traffic_note) ||
			    !load_be32(fields + offsetof(struct traffic_note, haskell_thread));
		ring_output_take_note(output, cursor->tid, time_ns, fields, size);
	}
	if (event_field_kind(type, 0) != FIELD_TID)
		return slots;
	if (event_field_kind(type, 1) == FIELD_SITE) {
		const uint32_t site = load_be32(fields) % SITE_LIMIT;

		if (!output->site_defined[site] && !reader->view.memory->sites.muted[site])
			define_site(reader, output, site);
		if (!output->site_defined[site])
			return slots;
	}
	if (type == EVENT_SCOPE_END && size >= 16)
		store_length(reader, fields + 8, time_ns);
	run_writer_add(&output->run, type, ring_output_turn(output, cursor->tid, time_ns), fields,
		       size);
	return slots;
}

/* Reads the entry at `time_ns`, and perhaps more before `until_ns`. Returns how many slots. */
static uint32_t read_some(struct ring_reader *reader, struct ring_cursor *cursor, uint64_t time_ns,
			  uint64_t until_ns)
{
	const uint32_t first = cursor->tail;
	uint64_t entry = slot_ahead(reader, cursor, 0);

	reader->last_ns = time_ns;
	if (entry_kind(entry) == ENTRY_THREAD) {
		read_thread(reader, cursor, entry, time_ns);
		entry = slot_ahead(reader, cursor, 0);
	}

	struct ring_output *output = reader->outputs[cursor->member];
	bool is_heard = output;

	if (output && short_code(output, entry)) {
		meet_thread(cursor, output);
		advance(reader, cursor,
			read_short(reader, cursor, output, entry, time_ns, until_ns));
	} else {
		advance(reader, cursor,
			read_other(reader, cursor, output, entry, time_ns, &is_heard));
	}
	if (is_heard)
		native_threads_hear(&output->threads, cursor->tid,
				    max_u64(time_ns, output->origin_ns) - output->origin_ns,
				    output->run.last_ns - output->origin_ns);
	return cursor->tail - first;
}

static uint64_t key_of(const struct ring_reader *reader, size_t index, uint64_t time_ns)
{
	return !time_ns || time_ns == TIME_NEVER
		       ? NO_ENTRY
		       : (time_ns - reader->floor_ns) << INDEX_BITS | index;
}

static uint64_t key_ns(const struct ring_reader *reader, uint64_t key)
{
	return key == NO_ENTRY ? TIME_NEVER : reader->floor_ns + (key >> INDEX_BITS);
}

/* The leaves follow the inner nodes, and node 1 is the winner. */
static void start_tournament(struct ring_reader *reader)
{
	uint64_t *nodes = reader->tournament;

	nodes[1] = NO_ENTRY;
	for (size_t i = 0; i < reader->cursor_count; i++) {
		reader->cursors[i].is_met = false;
		nodes[reader->cursor_count + i] =
			key_of(reader, i, peek(reader, &reader->cursors[i]));
	}
	for (size_t i = reader->cursor_count; i-- > 1;)
		nodes[i] = min_u64(nodes[2 * i], nodes[2 * i + 1]);
}

void ring_reader_drain(struct ring_reader *reader, uint64_t *until_ns, uint32_t *quota)
{
	uint64_t *nodes = reader->tournament;
	struct ring_output *output;

	start_tournament(reader);
	for (uint64_t time_ns; (time_ns = key_ns(reader, nodes[1])) < *until_ns;) {
		const size_t index = nodes[1] % (1 << INDEX_BITS),
			     leaf = reader->cursor_count + index;
		struct ring_cursor *cursor = &reader->cursors[index];
		uint64_t runner_up = NO_ENTRY;

		time_ns = max_u64(time_ns, reader->last_ns);
		if (!*quota) {
			*until_ns = time_ns;
			break;
		}
		for (size_t node = leaf; node > 1; node /= 2)
			runner_up = min_u64(runner_up, nodes[node ^ 1]);
		*quota -= min_u64(*quota, read_some(reader, cursor, time_ns,
						    min_u64(*until_ns, key_ns(reader, runner_up))));

		const uint64_t next_ns = peek(reader, cursor);

		if (unlikely(!next_ns))
			*until_ns = max_u64(time_ns, reader->last_ns);
		nodes[leaf] = key_of(reader, index, next_ns);
		for (size_t node = leaf; node > 1; node /= 2)
			nodes[node / 2] = min_u64(nodes[node], nodes[node ^ 1]);
	}
	cds_list_for_each_entry (output, &reader->attached, in_hub)
		ring_output_end_run(output);
}
