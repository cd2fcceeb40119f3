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

static const _Atomic uint64_t *slot_at(const struct ring_cursor *cursor, uint32_t position)
{
	return &atomic_load_explicit(ring_chunk_at(cursor->ring, position), memory_order_relaxed)
			->slots[position % CHUNK_SLOTS];
}

/* Pairs with the last store in portable_put(): if this is not 0, the whole entry is there. */
static uint64_t slot_load(const _Atomic uint64_t *slot)
{
	return atomic_load_explicit(slot, memory_order_acquire);
}

static uint64_t slot_take(struct ring_cursor *cursor)
{
	return slot_load(slot_at(cursor, cursor->tail++));
}

bool ring_cursor_is_stuck(const struct ring_cursor *cursor)
{
	return cursor->tail != cursor->head && !slot_load(slot_at(cursor, cursor->tail));
}

/* The time of the cursor's next entry; TIME_NEVER at the head, and 0 if it is stuck. */
static uint64_t peek(const struct ring_reader *reader, const struct ring_cursor *cursor)
{
	if (cursor->tail == cursor->head)
		return TIME_NEVER;

	uint64_t entry = slot_load(slot_at(cursor, cursor->tail));

	if (!entry)
		return 0;
	if (entry_kind(entry) == ENTRY_THREAD)
		entry = slot_load(slot_at(cursor, cursor->tail + 1));
	/*
	 * An entry that was committed after the watermark passed its stamp moves up to there. Its
	 * writer had not returned by then, so that time is as true as the stamp.
	 */
	return max_u64(ring_clock_convert(cursor->clock, entry),
		       max_u64(reader->floor_ns, reader->run.last_ns));
}

static void note(struct ring_reader *reader, int err)
{
	reader->err = reader->err ? reader->err : err;
}

/* What describes the open run's entries goes into the stream ahead of it. */
static uint64_t definition_time_ns(const struct ring_reader *reader)
{
	const struct run_writer *run = &reader->run;

	return (run->size ? run->start_ns : max_u64(run->last_ns, reader->floor_ns)) -
	       reader->origin_ns;
}

void ring_reader_meet_thread(struct ring_reader *reader, uint32_t tid)
{
	note(reader, native_threads_touch(&reader->threads, tid, reader->stream,
					  definition_time_ns(reader)));
}

static void end_run(struct ring_reader *reader)
{
	struct run_writer *run = &reader->run;

	if (run->size)
		note(reader, stream_inject(reader->stream, EVENT_NATIVE_RUN,
					   run->start_ns - reader->origin_ns, run->bytes,
					   run_writer_take(run)));
}

static void turn_to(struct ring_reader *reader, uint32_t tid, uint64_t time_ns)
{
	if (unlikely(run_writer_is_full(&reader->run, time_ns)))
		end_run(reader);
	run_writer_turn(&reader->run, tid, time_ns);
}

static bool is_muted(uint32_t id)
{
	return atomic_load_explicit(&functions.muted[id], memory_order_relaxed);
}

/* A function's category is its module. One that is filtered out is muted instead. */
static void define_site(struct ring_reader *reader, uint32_t id)
{
	const struct site_copy *site = site_get(id);
	const struct module *module = function_module(site);
	struct strview strings = {site->strings, site->size};
	char name[SITE_STRINGS_MAX];

	if (module) {
		const char *category = function_names_get(&reader->names, module, site->line, name);

		if (!category) {
			atomic_store_explicit(&functions.muted[id], true, memory_order_relaxed);
			return;
		}

		const char *end = mempcpy(stpcpy(name + strlen(name) + 1, category), "\0", 2);

		strings = (struct strview){name, end - name};
	}
	reader->site_defined[id] = true;
	if (id < RUN_SITE_LIMIT) {
		reader->short_codes[entry_make(EVTAP_KIND_BEGIN, id, 0)] = 2 * id;
		reader->short_codes[entry_make(EVTAP_KIND_END, id, 0)] = 2 * id + 1;
	}
	note(reader, stream_add(reader->stream, definition_time_ns(reader),
				PAYLOAD(site, id, module ? 0 : site->line, strings)));
}

/* 0 unless the entry is a begin or an end that has a short form. */
static ALWAYS_INLINE uint32_t short_code(const struct ring_reader *reader, uint64_t entry)
{
	return reader->short_codes[entry % ARRAY_SIZE(reader->short_codes)];
}

/* The usual case: begins and ends of known sites, within a chunk. The first has `time_ns`. */
static void read_short(struct ring_reader *reader, struct ring_cursor *cursor, uint64_t time_ns,
		       uint64_t until_ns)
{
	struct run_writer *run = &reader->run;

	turn_to(reader, cursor->tid, time_ns);

	const _Atomic uint64_t *const first = slot_at(cursor, cursor->tail), *slot = first + 1;
	const _Atomic uint64_t *const end =
		first + min_u64(min_u64(cursor->head - cursor->tail,
					CHUNK_SLOTS - cursor->tail % CHUNK_SLOTS),
				1 + (RUN_BYTES + RUN_ENTRY_MOST - run->size) / RUN_ENTRY_MOST);
	const struct ring_clock clock = *cursor->clock;
	/* From here on, times are since the start of the clock's line. */
	const uint64_t limit_ns =
		min_u64(min_u64(until_ns, run_writer_limit_ns(run)), ring_clock_end_ns(&clock)) -
		clock.from.ns;
	uint64_t last_ns = time_ns - clock.from.ns;
	uint8_t *at = run_entry_store(run->bytes + run->size, short_code(reader, slot_load(first)),
				      time_ns - run->last_ns);

	for (; slot < end; slot++) {
		const uint64_t entry = slot_load(slot),
			       next_ns = ring_clock_offset_ns(&clock, entry);
		const uint32_t code = short_code(reader, entry);

		if (unlikely(!code) || unlikely(next_ns >= limit_ns) || unlikely(next_ns < last_ns))
			break;
		__builtin_prefetch((const char *)slot + PREFETCH_BYTES);
		at = run_entry_store(at, code, next_ns - last_ns);
		last_ns = next_ns;
	}
	cursor->tail += slot - first;
	run->size = at - run->bytes;
	run->last_ns = last_ns + clock.from.ns;
}

static void read_thread(struct ring_reader *reader, struct ring_cursor *cursor, uint64_t time_ns)
{
	const uint64_t entry = slot_take(cursor);

	cursor->tid = entry >> ENTRY_STAMP_SHIFT;
	ring_reader_meet_thread(reader, cursor->tid);
	if (entry_argument(entry)) {
		end_run(reader);
		reader->run.last_ns = time_ns;
		note(reader, stream_add(reader->stream, time_ns - reader->origin_ns,
					PAYLOAD(lost, LOSS_RING_FULL, cursor->tid)));
	}
}

static void read_other(struct ring_reader *reader, struct ring_cursor *cursor, uint64_t time_ns)
{
	const uint64_t entry = slot_take(cursor);
	const uint32_t argument = entry_argument(entry);
	uint16_t type = ENTRY_TYPE_BASE + entry_kind(entry);
	uint8_t fields[ENTRY_FIELDS_MAX + 8];
	size_t size = store_be32(fields, argument) - fields;

	if (entry_kind(entry) == ENTRY_EVENT) {
		type = ENTRY_TYPE_BASE + argument % (1 << ENTRY_TYPE_BITS);
		size = argument >> ENTRY_TYPE_BITS;
		for (size_t done = 0; done < size; done += 8)
			memcpy(fields + done, &(uint64_t){slot_take(cursor)}, 8);
	}
	if (event_field_kind(type, 1) == FIELD_SITE) {
		const uint32_t site = load_be32(fields) % SITE_LIMIT;

		if (!reader->site_defined[site] && !is_muted(site))
			define_site(reader, site);
		if (is_muted(site))
			return;
	}
	turn_to(reader, cursor->tid, time_ns);
	run_writer_add(&reader->run, type, time_ns, fields, size);
}

/* Reads the entry at `time_ns`, and perhaps more before `until_ns`. Returns how many slots. */
static uint32_t read_some(struct ring_reader *reader, struct ring_cursor *cursor, uint64_t time_ns,
			  uint64_t until_ns)
{
	const uint32_t first = cursor->tail;

	if (entry_kind(slot_load(slot_at(cursor, first))) == ENTRY_THREAD)
		read_thread(reader, cursor, time_ns);
	if (short_code(reader, slot_load(slot_at(cursor, cursor->tail))))
		read_short(reader, cursor, time_ns, until_ns);
	else
		read_other(reader, cursor, time_ns);
	if (unlikely((first ^ cursor->tail) >= CHUNK_SLOTS))
		ring_release(cursor->ring, first, cursor->tail);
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
		const struct ring_cursor *cursor = &reader->cursors[i];
		const uint64_t key = key_of(reader, i, peek(reader, cursor));

		nodes[reader->cursor_count + i] = key;
		if (key != NO_ENTRY &&
		    entry_kind(slot_load(slot_at(cursor, cursor->tail))) != ENTRY_THREAD)
			ring_reader_meet_thread(reader, cursor->tid);
	}
	for (size_t i = reader->cursor_count; i-- > 1;)
		nodes[i] = min_u64(nodes[2 * i], nodes[2 * i + 1]);
}

void ring_reader_drain(struct ring_reader *reader, uint64_t *until_ns, uint32_t *quota)
{
	uint64_t *nodes = reader->tournament;

	start_tournament(reader);
	for (uint64_t time_ns; (time_ns = key_ns(reader, nodes[1])) < *until_ns;) {
		const size_t index = nodes[1] % (1 << INDEX_BITS),
			     leaf = reader->cursor_count + index;
		struct ring_cursor *cursor = &reader->cursors[index];
		uint64_t runner_up = NO_ENTRY;

		time_ns = max_u64(time_ns, reader->run.last_ns);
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
			*until_ns = max_u64(time_ns, reader->run.last_ns);
		nodes[leaf] = key_of(reader, index, next_ns);
		for (size_t node = leaf; node > 1; node /= 2)
			nodes[node / 2] = min_u64(nodes[node], nodes[node ^ 1]);
	}
	end_run(reader);
}
