/* Targets for what a traced process does with a log that comes on a socket. */
#include <errno.h>

#include "collector/wire/log.h"
#include "live/replay.h"
#include "tests/fuzz/fuzz.h"

void stream_decode_log(struct fuzz_input log, size_t piece_size,
		       void (*take)(void *context, const struct event_batch *batch), void *context)
{
	struct wire_log wire = {.foreign_clock = true};
	struct event_batch batch;
	struct merge *merge;

	REQUIRE(!merge_create(&merge) && !event_batch_init(&batch, false));
	REQUIRE(!wire_log_init(&wire, merge, 0));
	for (int err = 0; log.size && !err;) {
		struct fuzz_input piece = fuzz_take(&log, piece_size);

		buffer_append(&wire.unread, piece.at, piece.size);
		err = wire_log_take(&wire);
	}
	wire_log_break(&wire, true);
	wire_log_mark_start(&wire);
	while (merge_next(merge, TIME_NEVER, &batch))
		take(context, &batch);
	wire_log_finish(&wire);
	merge_destroy(merge);
	event_batch_finish(&batch);
}

static void feed(void *context, const struct event_batch *batch)
{
	struct flight *flight = context;

	flight_feed(flight, batch);

	int err = analyzer_feed(flight->analyzer, batch);

	REQUIRE(!err || err == -EPROTONOSUPPORT);
}

/* No more than a few, as with a writer that is busy. */
static bool has_room(void *context)
{
	return *(int *)context < 4;
}

static void take_snapshot(void *context, struct snapshot *snapshot)
{
	REQUIRE(snapshot_is_valid(snapshot, snapshot->size));
	++*(int *)context;
	free(snapshot);
}

static void replay_flight(struct flight *flight, uint64_t from_ns)
{
	struct replay replay = {.from_ns = from_ns, .to_ns = analyzer_now_ns(flight->analyzer) + 1};
	struct buffer bytes = {0};

	if (flight_clip(flight, from_ns, &replay.clip))
		return;
	while (replay_write(&replay, &bytes) > 0)
		continue;
	buffer_finish(&bytes);
	replay_finish(&replay);
}

static void follow(struct fuzz_input log, uint8_t way, size_t piece_size)
{
	int taken = 0;
	const struct analyzer_opts opts = {
		.live = true,
		.history_ns = 2 * NS_PER_S,
		.bucket_ns = 100 * NS_PER_MS,
		.every_ns = way & 0x80 ? NS_PER_S : 0,
		.window = way & 0x40 ? "a" : NULL,
		.taker = {&taken, has_room, take_snapshot},
	};
	struct flight flight = {0};
	struct snapshot *snapshot;

	REQUIRE(!analyzer_create(&opts, &flight.analyzer));
	flight_resize(&flight, 1 << 20);
	stream_decode_log(log, piece_size, feed, &flight);
	if (way & 0x20)
		replay_flight(&flight, analyzer_now_ns(flight.analyzer) / 2);
	if (analyzer_end(flight.analyzer) != -EPROTONOSUPPORT) { /* a later format is refused */
		REQUIRE(!analyzer_snapshot(flight.analyzer, way % 3, &snapshot));
		REQUIRE(snapshot_is_valid(snapshot, snapshot->size));
		draw_snapshot(snapshot, snapshot, way);
		free(snapshot);
	}
	flight_finish(&flight);
	analyzer_destroy(flight.analyzer);
}

void fuzz_stream(struct fuzz_input input)
{
	uint8_t way = fuzz_byte(&input);

	follow(input, way, 1u << way % 13);
}

void fuzz_live(struct fuzz_input input)
{
	uint8_t way = fuzz_byte(&input);
	struct buffer log = {0};

	recipe_cook(input, &log);
	follow((struct fuzz_input){log.bytes, log.size}, way, 4096);
	buffer_finish(&log);
}
