/* The events of a made-up program: native threads with nested spans, beside a Haskell thread. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#include "collector/merge.h"
#include "eventlog/run.h"
#include "eventlog/types.h"
#include "tests/unit/random.h"

#define PROGRAM_THREADS 3
#define PROGRAM_SITES 12
#define PROGRAM_DEPTH 30

struct program {
	struct random random;
	struct buffer events; /* each by itself, laid out as a batch */
	uint64_t time_ns;
	unsigned thread, depths[PROGRAM_THREADS];
	uint32_t open[PROGRAM_THREADS][PROGRAM_DEPTH];
	bool in_gc;
};

/* Two sites share each name, and the last has a number with no short form. */
static inline uint32_t program_site(unsigned index)
{
	return index + 1 == PROGRAM_SITES ? RUN_SITE_LIMIT + 5 : index + 2;
}

static inline struct strview program_text(struct program *program)
{
	static const char texts[][16] = {"START a", "STOP a", "STOP a", "a message", ""};
	const char *text = texts[random_below(&program->random, ARRAY_SIZE(texts))];

	return (struct strview){text, strlen(text)};
}

static inline struct payload program_native_step(struct program *program)
{
	struct random *random = &program->random;
	const uint32_t tid = 100000 + program->thread;
	const uint32_t site = program_site(random_below(random, PROGRAM_SITES));
	unsigned *depth = &program->depths[program->thread];
	uint32_t *open = program->open[program->thread];

	switch (random_below(random, 400)) {
	case 0:
		return PAYLOAD(span_end, tid, site);
	case 1:
		return PAYLOAD(span_skipped, tid, site);
	case 2:
		return PAYLOAD(counter, tid, site, (int64_t)random_next(random));
	case 3:
		return PAYLOAD(text, tid, program_text(program));
	default:
		if (*depth == PROGRAM_DEPTH || (*depth && random_below(random, 100) < 55))
			return PAYLOAD(span_end, tid, open[--*depth]);
		return PAYLOAD(span_begin, tid, open[(*depth)++] = site);
	}
}

/* One step in `calm` is another thread's. */
static inline void program_run(struct program *program, size_t steps, uint64_t calm)
{
	static const char names[][16] = {"a", "b", "c", "d", "e", "f"};
	struct random *random = &program->random;
	struct buffer *events = &program->events;

	for (unsigned i = 0; i < PROGRAM_SITES; i++)
		event_add(events, program->time_ns, CAP_NONE,
			  PAYLOAD(site, program_site(i), i, {names[i / 2], 4}));
	event_add(events, ++program->time_ns, 0, PAYLOAD(run_thread, 1));
	while (steps--) {
		const uint64_t time_ns = program->time_ns +=
			1 + random_magnitude(random, random_one_in(random, 5000) ? 34 : 17);

		if (random_one_in(random, calm))
			program->thread = random_below(random, PROGRAM_THREADS);
		if (!random_one_in(random, 2 * calm))
			event_add(events, time_ns, CAP_NONE, program_native_step(program));
		else if (random_one_in(random, 2))
			event_add(events, time_ns, 0, PAYLOAD(user_message, program_text(program)));
		else
			event_add(events, time_ns, 0,
				  (program->in_gc ^= true) ? PAYLOAD(gc_start) : PAYLOAD(gc_end));
	}
}

static inline struct event_batch program_events(const struct program *program)
{
	return (struct event_batch){program->events.bytes, program->events.size};
}

static inline void program_end_run(struct run_writer *writer, struct stream *stream)
{
	if (writer->size)
		assert_int_equal(stream_inject(stream, EVENT_NATIVE_RUN, writer->start_ns,
					       writer->bytes, run_writer_take(writer)),
				 0);
}

/* Puts the events in a merge as the sources would: the native ones as runs, in their own stream. */
static inline struct merge *program_merge(const struct program *program)
{
	static struct run_writer writer;
	const struct event_batch all = program_events(program);
	struct stream *native = NULL, *haskell = NULL;
	struct merge *merge = NULL;

	assert_false(merge_create(&merge) || merge_add_stream(merge, NULL, CAP_NONE, &native) ||
		     merge_add_stream(merge, NULL, 0, &haskell));
	event_batch_for_each (event, &all) {
		if (event_field_kind(event->type, 0) != FIELD_TID) {
			assert_false(stream_inject(event->cap ? native : haskell, event->type,
						   event->time_ns, event->payload, event->size));
			continue;
		}
		if (run_writer_is_full(&writer, event->time_ns))
			program_end_run(&writer, native);
		run_writer_turn(&writer, as_text(event).thread, event->time_ns);
		run_writer_add(&writer, event->type, event->time_ns, as_text(event).text.bytes,
			       as_text(event).text.size);
	}
	program_end_run(&writer, native);
	return merge;
}

/* Checks that the batch has the events from `expected` on. Returns the one after them. */
static inline const struct event *
program_expect(const struct event *expected, const struct event_batch *batch, uint64_t before_ns)
{
	struct buffer room = {0};
	const struct event_batch singles = event_batch_expand(batch, &room);

	event_batch_for_each (event, &singles) {
		assert_memory_equal(event, expected, sizeof(*event) + event->size);
		assert_true(event->time_ns < before_ns);
		expected = event_next(expected);
	}
	buffer_finish(&room);
	return expected;
}
