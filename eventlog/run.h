/*
 * A run: many events of native threads, in time order, as the entries of one EVENT_NATIVE_RUN.
 * The same bytes go through the merge, the flight recorder and a recording. No other event falls
 * between a run's first entry and its last.
 *
 * An entry is a little-endian u16 and then a number. The u16's low two bits are the number's
 * length less one, and the rest is a code. The number is the time since the entry before.
 */
#pragma once

#include "eventlog/event.h"

enum run_code {
	RUN_CODE_THREAD, /* no event: the number is the thread of the entries that follow */
	RUN_CODE_OTHER,  /* then u16 type, u16 size, and the event's fields after its thread */
	RUN_CODE_SPANS,  /* from here on: twice a site, for a begin; and one more, for an end */
};

#define RUN_SITE_LIMIT (1u << 13) /* spans of other sites need RUN_CODE_OTHER */
#define RUN_ENTRY_LEAST 3         /* bytes */
#define RUN_ENTRY_MOST 6          /* with nothing after its number */
#define RUN_FIELDS_MAX 2047
#define RUN_BYTES (16 * 1024) /* a run ends with the entry that passes this size */

struct run_entry {
	uint32_t code, number;
	const uint8_t *next;
};

static ALWAYS_INLINE struct run_entry run_entry_load(const uint8_t *at)
{
	static const uint32_t masks[] = {0xff, 0xffff, 0xffffff, 0xffffffff};
	const uint64_t word = le64toh(load_word(at));

	return (struct run_entry){(uint16_t)word >> 2, word >> 16 & masks[word & 3],
				  at + RUN_ENTRY_LEAST + (word & 3)};
}

/* Writes 8 bytes, and returns the entry's end. */
static ALWAYS_INLINE uint8_t *run_entry_store(uint8_t *at, uint32_t code, uint32_t number)
{
	const unsigned more = (31 ^ __builtin_clz(number | 1)) / 8;
	const uint64_t word = htole64(more | code << 2 | (uint64_t)number << 16);

	memcpy(at, &word, sizeof(word));
	return at + RUN_ENTRY_LEAST + more;
}

/* Room for one entry as an event. */
union run_event {
	struct event event;
	uint8_t bytes[sizeof(struct event) + 4 + RUN_FIELDS_MAX + EVENT_OVERREAD];
};

struct run_reader {
	const uint8_t *at, *end;
	uint64_t time_ns; /* of the entry before `at` */
	uint32_t thread;
};

static inline struct run_reader run_read(const struct event *run)
{
	const struct native_run_fields fields = as_native_run(run);
	const uint8_t *entries = (const uint8_t *)fields.entries.bytes;

	return (struct run_reader){entries, entries + fields.entries.size, run->time_ns,
				   fields.thread};
}

/* The next entry as an event, or NULL at the end. Bytes that make no sense give an EVENT_LOST. */
const struct event *run_next(struct run_reader *reader, union run_event *room);

/* The time of an event or, for a run, of its last entry. */
static inline uint64_t event_end_ns(const struct event *event)
{
	return event->time_ns + (unlikely(event->type == EVENT_NATIVE_RUN) && event_is_whole(event)
					 ? as_native_run(event).length_ns
					 : 0);
}

/*
 * Takes the entries before `until_ns`, and at least one, off the front of a run's payload, and
 * makes them the run `front`, which has room for the whole payload. The rest is rewritten in place
 * as a run that starts at *time_ns. Returns its offset in the payload, or `size` if nothing is
 * left.
 */
size_t run_split(uint8_t *payload, size_t size, uint64_t *time_ns, uint64_t until_ns,
		 struct event *front);

/*
 * The same batch with an event for each entry of its runs, for work that is rare. It lasts as long
 * as `room` is left alone, and is empty if `room` has failed.
 */
struct event_batch event_batch_expand(const struct event_batch *batch, struct buffer *room);

/* Makes one run after another. Zeroed means empty. */
struct run_writer {
	size_t size; /* of `bytes`; 0 between runs */
	uint64_t start_ns, last_ns;
	uint32_t thread;
	uint8_t bytes[RUN_BYTES + RUN_FIELDS_MAX + EVENT_OVERREAD];
};

/* The latest time that an entry of the open run can have. */
static inline uint64_t run_writer_limit_ns(const struct run_writer *writer)
{
	return writer->start_ns + UINT32_MAX;
}

/* Whether the open run must be taken before an entry of that time is added. */
static inline bool run_writer_is_full(const struct run_writer *writer, uint64_t time_ns)
{
	return writer->size >= RUN_BYTES || (writer->size && time_ns > run_writer_limit_ns(writer));
}

/* Prepares for entries of this thread from `time_ns` on, which is no earlier than `last_ns`. */
static inline void run_writer_turn(struct run_writer *writer, uint32_t thread, uint64_t time_ns)
{
	if (!writer->size) {
		store_be32(writer->bytes, thread);
		writer->size = sizeof(struct native_run_layout);
		writer->start_ns = writer->last_ns = time_ns;
	} else if (thread != writer->thread) {
		writer->size =
			run_entry_store(writer->bytes + writer->size, RUN_CODE_THREAD, thread) -
			writer->bytes;
	}
	writer->thread = thread;
}

/* Adds an event of the present thread. `fields` are those after the thread, as in its payload. */
void run_writer_add(struct run_writer *writer, uint16_t type, uint64_t time_ns, const void *fields,
		    size_t size);

/* Ends the open run. Its payload is the first so many of `bytes`, and its time is `start_ns`. */
size_t run_writer_take(struct run_writer *writer);
