/* Targets for requests: any bytes on a host's sockets, and any notes in the rings. */
#include "analyzer/analyzer.h"
#include "collector/merge.h"
#include "tests/fuzz/fuzz.h"
#include "tests/unit/traffic_rig.h"

#define DESCRIPTORS 3

static struct {
	struct merge *merge;
	struct stream *stream;
	struct event_batch batch;
	struct analyzer *analyzer;
	bool defined[SITE_LIMIT];
} reader;

static void start_reading(void)
{
	rig_init();
	memset(&reader, 0, sizeof(reader));
	REQUIRE(!merge_create(&reader.merge) &&
		!merge_add_stream(reader.merge, NULL, CAP_NONE, &reader.stream) &&
		!event_batch_init(&reader.batch, false) &&
		!analyzer_create(&(struct analyzer_opts){.live = true}, &reader.analyzer));
}

static void read_until(uint64_t time_ns)
{
	const uint64_t held_ns =
		outbox_flush(&rig.tracker.outbox, reader.stream, reader.defined, time_ns);

	REQUIRE(!rig.tracker.outbox.err);
	while (merge_next(reader.merge, min_u64(held_ns, time_ns), &reader.batch))
		REQUIRE(!analyzer_feed(reader.analyzer, &reader.batch));
}

static void finish_reading(void)
{
	struct snapshot *snapshot;

	read_until(rig.now_ns + NS_PER_S);
	REQUIRE(!rig.tracker.outbox.events.size);
	REQUIRE(!analyzer_snapshot(reader.analyzer, SCOPE_TOTALS, &snapshot));
	REQUIRE(snapshot_is_valid(snapshot, snapshot->size));
	free(snapshot);
	rig_finish();
	analyzer_destroy(reader.analyzer);
	event_batch_finish(&reader.batch);
	merge_destroy(reader.merge);
}

static void check_note(struct traffic_note note, const char *text, size_t size)
{
	REQUIRE(size <= NOTE_TEXT_MAX && note.connection <= DESCRIPTORS);
	if (note.type != TRAFFIC_REQUEST || (note.flags & NOTE_PROTOCOL) != PROTOCOL_HTTP)
		return;

	const size_t line_at = note.value + (note.flags & NOTE_HAS_TRACE ? TRACE_ID_BYTES : 0);

	REQUIRE(line_at < size);
	REQUIRE(traffic_reveals || !memchr(text + line_at, '?', size - line_at));
}

static void make_call(struct fuzz_input *input)
{
	const uint8_t step = fuzz_byte(input), kind = step % 16;
	const int fd = step / 16 % DESCRIPTORS;

	if (kind < 10) {
		const struct fuzz_input bytes = fuzz_take(input, fuzz_byte(input));

		rig_transfer(fd, kind % 2, kind >= 8, bytes.at, bytes.size);
	} else if (kind < 12) {
		rig_transfer(fd, kind % 2, false, NULL, fuzz_number(input) % INT32_MAX);
	} else if (kind < 15) {
		descriptor_follow(fd, (kind + 1) % 3);
	} else {
		descriptor_copy(fd, fuzz_byte(input) % (DESCRIPTORS + 1));
	}
}

/* Once every connection is closed, no request may be open. */
void fuzz_traffic(struct fuzz_input input)
{
	const uint8_t way = fuzz_byte(&input);
	int open = 0;

	traffic_reveals = way & 1;
	traffic_has_openssl = way & 2;
	rig.check_note = check_note;
	start_reading();
	for (; input.size; rig.now_ns += NS_PER_MS)
		make_call(&input);
	rig_close_all();
	buffer_for_each (struct outgoing, event, &rig.tracker.outbox.events)
		open += (event->type == EVENT_REQUEST_BEGIN) - (event->type == EVENT_REQUEST_END);
	REQUIRE(!open);
	finish_reading();
}

void fuzz_notes(struct fuzz_input input)
{
	start_reading();
	while (input.size) {
		struct traffic_note note = {.type = fuzz_byte(&input)};

		note.flags = fuzz_byte(&input);
		note.connection = fuzz_number(&input);
		note.haskell_thread = fuzz_number(&input);
		note.number = fuzz_number(&input);
		note.value = fuzz_number(&input);

		const uint32_t tid = fuzz_number(&input);
		const uint8_t gap = fuzz_byte(&input), size = fuzz_byte(&input);
		const struct fuzz_input text = fuzz_take(&input, size < 255 ? size : NOTE_TEXT_MAX);

		rig.now_ns += gap * NS_PER_MS;
		rig_take(tid, note, text.at, text.size);
		if (gap % 4 == 3)
			read_until(rig.now_ns);
		if (gap == 255)
			request_tracker_abandon(&rig.tracker, rig.now_ns);
	}
	finish_reading();
}
