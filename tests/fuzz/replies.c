/*
 * What the command reads from a process that it cannot trust. The input is a series of changes to a
 * sound snapshot, so it keeps its meaning when the layout changes.
 */
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "live/socket/client.h"
#include "snapshot/merge.h"
#include "tests/fuzz/fuzz.h"

#define PLACE_REPLY 0xff

static void feed(void *analyzer, const struct event_batch *batch)
{
	REQUIRE(!analyzer_feed(analyzer, batch));
}

static const struct snapshot *sound_snapshot(void)
{
	static struct snapshot *made;
	const struct analyzer_opts opts = {
		.live = true, .pid = 7, .history_ns = 600 * NS_PER_S, .bucket_ns = 20 * NS_PER_S};
	struct analyzer *analyzer;
	struct buffer log = {0};

	if (made)
		return made;
	recipe_cook_plain(&log);
	REQUIRE(!analyzer_create(&opts, &analyzer));
	stream_decode_log((struct fuzz_input){log.bytes, log.size}, log.size, feed, analyzer);
	REQUIRE(!analyzer_snapshot(analyzer, SCOPE_VIEW, &made));
	REQUIRE(snapshot_count(made, SNAPSHOT_INSTANCES) && made->bucket_count);
	analyzer_destroy(analyzer);
	buffer_finish(&log);
	return made;
}

/* Sets one field: of the reply's head, of the snapshot's, or of one or all of a table's rows. */
static void change(struct fuzz_input *input, const struct snapshot *sound, uint8_t *message)
{
	uint8_t place = fuzz_byte(input), row = fuzz_byte(input), field = fuzz_byte(input);
	enum snapshot_table table = place % (2 * SNAPSHOT_TABLES);
	size_t at = sizeof(struct reply), row_size = sizeof(*sound), count = 1;
	size_t width = place & 0x40 ? 4 : place & 0x80 ? 1 : 8;
	uint64_t value = fuzz_number(input);

	if (place == PLACE_REPLY) {
		at = 0;
		row_size = sizeof(struct reply);
	} else if (table < SNAPSHOT_TABLES) {
		at += sound->tables[table].at;
		row_size = snapshot_row_size(table);
		count = snapshot_count(sound, table);
	}
	width = min_u64(width, row_size);
	at += (field + (count == 1 ? row << 8 : 0)) * width % (row_size - row_size % width);
	for (size_t i = 0; i < count; i++) {
		if (row & 0x80 || i == (count > 0x80 ? row * count / 0x80 : row % count))
			memcpy(message + at + i * row_size, &value, width);
	}
}

static struct snapshot *receive(const struct buffer *message)
{
	struct snapshot *snapshot = NULL;
	struct client *client;
	int ends[2];

	REQUIRE(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends) && !client_adopt(ends[0], &client));
	REQUIRE(send(ends[1], message->bytes, message->size, MSG_DONTWAIT) ==
		(ssize_t)message->size);
	close(ends[1]);
	client_snapshot(client, SCOPE_VIEW, 0, &snapshot);
	client_destroy(client);
	return snapshot;
}

void fuzz_replies(struct fuzz_input input)
{
	uint8_t way = fuzz_byte(&input), shape = fuzz_byte(&input);
	const struct snapshot *sound = sound_snapshot();
	const struct reply reply = {{REQUEST_SNAPSHOT, SCOPE_VIEW}, .size = sound->size};
	struct buffer message = {0};
	bool changed = input.size;

	buffer_append(&message, &reply, sizeof(reply));
	buffer_append(&message, sound, sound->size);
	while (input.size)
		change(&input, sound, message.bytes);

	struct snapshot *snapshot = receive(&message), *merged = NULL;
	const struct snapshot *parts[] = {sound, snapshot, snapshot};

	REQUIRE(snapshot || changed);
	if (snapshot && shape & 1)
		REQUIRE(!snapshot_merge(parts + (shape >> 1) % 2, 2, &merged));
	if (snapshot)
		draw_snapshot(merged ? merged : snapshot, sound, way);
	free(merged);
	free(snapshot);
	buffer_finish(&message);
}
