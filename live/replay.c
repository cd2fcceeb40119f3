#include "live/replay.h"

#include <errno.h>

#include "analyzer/analyzer.h"

#define PORTION_BYTES (256 * 1024)

static int feed_until(struct analyzer *analyzer, struct clip_reader *reader, uint64_t time_ns)
{
	struct event_batch batch;
	int err = 0;

	while (!err && clip_read(reader, time_ns, &batch))
		err = analyzer_feed(analyzer, &batch);
	return err ? err : analyzer_advance(analyzer, time_ns);
}

int replay_measure(struct replay *replay, const struct snapshot *offence, struct snapshot **out)
{
	const struct analyzer_opts opts = {
		.live = true,
		.program = snapshot_text(offence, offence->program),
		.slow_ns = offence->slow_ns,
		.picture = true,
		.from_ns = max_u64(replay->from_ns, replay->clip.start_ns),
		.to_ns = replay->to_ns,
	};
	struct clip_reader *reader = clip_reader_create(&replay->clip, false);
	struct analyzer *analyzer = NULL;
	int err = reader ? analyzer_create(&opts, &analyzer) : -ENOMEM;

	err = err ? err : feed_until(analyzer, reader, replay->to_ns);
	err = err ? err : analyzer_snapshot_offence(analyzer, offence, out);
	analyzer_destroy(analyzer);
	clip_reader_destroy(reader);
	return err;
}

int replay_make_page(struct replay *replay, struct page_opts opts, struct page **out)
{
	struct clip_reader *reader = clip_reader_create(&replay->clip, false);
	const struct snapshot *figures;
	struct event_batch batch;

	opts.live = true;
	opts.first_ns = opts.from_ns = max_u64(replay->from_ns, replay->clip.start_ns);
	opts.last_ns = opts.to_ns = replay->to_ns;

	int err = reader ? page_create(&opts, out) : -ENOMEM;

	while (!err && clip_read(reader, replay->to_ns, &batch))
		err = page_feed(*out, &batch);
	clip_reader_destroy(reader);
	return err ? err : page_end(*out, &figures);
}

/* A stretch that starts after the clip does needs a checkpoint of its own. */
static int write_checkpoint(struct replay *replay)
{
	struct analyzer *analyzer = NULL;
	struct buffer events = {0};
	int err = analyzer_create(&(struct analyzer_opts){.live = true}, &analyzer);

	err = err ? err : feed_until(analyzer, replay->reader, replay->from_ns);
	err = err ? err : analyzer_write_checkpoint(analyzer, &events);
	log_writer_add(&replay->writer, &(struct event_batch){events.bytes, events.size}, 0);
	buffer_finish(&events);
	analyzer_destroy(analyzer);
	return err;
}

static int begin(struct replay *replay)
{
	replay->reader = clip_reader_create(&replay->clip, true);
	if (!replay->reader)
		return -ENOMEM;
	log_writer_init(&replay->writer, max_u64(replay->from_ns, replay->clip.start_ns));
	return replay->from_ns > replay->clip.start_ns ? write_checkpoint(replay) : 0;
}

int replay_write(struct replay *replay, struct buffer *bytes)
{
	struct log_writer *writer = &replay->writer;
	struct event_batch batch;
	int err = replay->reader ? 0 : begin(replay);
	bool more = true;

	if (err)
		return err;
	while (writer->out.size + writer->open_bytes < PORTION_BYTES &&
	       (more = clip_read(replay->reader, replay->to_ns, &batch)))
		log_writer_add(writer, &batch, 0);
	if (!more)
		log_writer_put(writer, replay->to_ns, PAYLOAD(clock));
	(more ? log_writer_flush : log_writer_end)(writer);
	buffer_append(bytes, writer->out.bytes, writer->out.size);
	writer->out.size = 0;
	return writer->out.failed || bytes->failed ? -ENOMEM : more;
}

void replay_finish(struct replay *replay)
{
	log_writer_finish(&replay->writer);
	clip_reader_destroy(replay->reader);
	clip_finish(&replay->clip);
	*replay = (struct replay){0};
}
