/* Builds native events for tests, and runs them through a stream and the merge. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "collector/merge.h"

struct rig {
	struct format *format;
	struct merge *merge;
	struct event_batch batch;
};

static inline struct rig rig_create(void)
{
	struct rig rig;

	assert_int_equal(format_create_own(&rig.format), 0);
	assert_int_equal(merge_create(&rig.merge), 0);
	assert_int_equal(event_batch_init(&rig.batch, false), 0);
	return rig;
}

static inline struct stream *rig_add_stream(struct rig *rig)
{
	struct stream *stream;

	assert_int_equal(merge_add_stream(rig->merge, rig->format, CAP_NONE, &stream), 0);
	return stream;
}

static inline void rig_finish(struct rig *rig)
{
	event_batch_finish(&rig->batch);
	merge_destroy(rig->merge);
	format_destroy(rig->format);
}

static inline void put_text(struct buffer *wire, uint64_t time_ns, uint32_t thread,
			    const char *text)
{
	uint8_t head[WIRE_VARIABLE_HEAD + 4];

	store_be32(wire_put_variable(head, EVENT_TEXT, time_ns, 4 + strlen(text)), thread);
	buffer_append(wire, head, sizeof(head));
	buffer_append(wire, text, strlen(text));
}

/* The same on every machine. */
static inline uint32_t next_random(uint64_t *state)
{
	*state = *state * 6364136223846793005u + 1442695040888963407u;
	return *state >> 33;
}
