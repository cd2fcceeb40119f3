/* The target for what a collector reads from a GHC program beside it: its queue and its memory. */
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "collector/ghc/queue.h"
#include "tests/fuzz/fuzz.h"

/* A file stands in for /proc/PID/mem. These are addresses in it. */
#define BSS_AT 4096
#define BSS_SIZE 256
#define POINTER_AT (BSS_AT + 64)
#define ARRAY_AT (BSS_AT + 128)
#define BUFFERS 3 /* the global one, and two capabilities' */
#define BUFFERS_AT 8192
#define BUFFER_SIZE 4096 /* of which we use so much */
#define MEMORY_SIZE (BUFFERS_AT + BUFFERS * BUFFER_SIZE)

#define AREA_SIZE (2u << 20)
#define QUEUE_TAIL_SIZE (12u << 10) /* holds the queue's counters */
#define COUNTERS_BEFORE_FACTS 16

enum host_step {
	STEP_POST,
	STEP_FLUSH,
	STEP_POLL,
	STEP_PUT_HEADER,
	STEP_PUT_ANYTHING,
	STEP_SPOIL_MEMORY,
	STEP_SPOIL_ENTRIES,
	STEP_SPOIL_COUNTERS,
	STEP_COUNT,
};

struct fake_host {
	uint8_t *memory;
	struct ghc_descriptor buffers[BUFFERS]; /* as they are unless spoilt */
	struct ghc_queue_writer writer;
	struct format *format;
	size_t put_bytes;
	uint64_t now_ns;

	struct source *source;
	struct merge *merge;
	struct event_batch batch;
};

static void publish(struct fake_host *host, size_t index)
{
	const size_t size = sizeof(*host->buffers);

	memcpy(host->memory + (index ? ARRAY_AT + (index - 1) * size : BSS_AT),
	       &host->buffers[index], size);
}

static void open_block(struct fake_host *host, size_t index)
{
	const uintptr_t at = BUFFERS_AT + index * BUFFER_SIZE;
	uint8_t *marker = wire_put_fixed(host->memory + at, EVENT_BLOCK_MARKER, ++host->now_ns);

	store_be16(store_be64(store_be32(marker, 0), 0), index - 1);
	host->buffers[index] =
		(struct ghc_descriptor){at, at + WIRE_MARKER_SIZE, at, AREA_SIZE, index - 1};
	publish(host, index);
}

static void put(struct fake_host *host, const uint8_t *bytes, size_t size)
{
	ghc_queue_put(&host->writer, bytes, size);
	host->put_bytes += size + WIRE_MARKER_SIZE;
}

static void flush(struct fake_host *host, size_t index)
{
	uint8_t *block = host->memory + host->buffers[index].begin;
	const size_t size = ghc_descriptor_filled(&host->buffers[index]);

	store_be64(store_be32(block + WIRE_FIXED_HEAD, size), ++host->now_ns);
	put(host, block, size);
	open_block(host, index);
}

static void post(struct fake_host *host, size_t index, uint32_t thread)
{
	struct ghc_descriptor *buffer = &host->buffers[index];

	if (ghc_descriptor_filled(buffer) + WIRE_FIXED_HEAD + sizeof(thread) > BUFFER_SIZE)
		flush(host, index);

	uint8_t *fields =
		wire_put_fixed(host->memory + buffer->pos, EVENT_RUN_THREAD, ++host->now_ns);

	buffer->pos = store_be32(fields, thread) - host->memory;
	publish(host, index);
}

/* Returns whether the source may be polled again. */
static bool poll_source(struct fake_host *host, bool last)
{
	struct source_poll poll = {host->merge, 0, host->now_ns, last, host->now_ns, NS_PER_S};
	const int err = host->source->poll(host->source, &poll);

	REQUIRE(!err || err == -EBADMSG);
	REQUIRE(poll.watermark_ns <= host->now_ns);
	while (merge_next(host->merge, last ? TIME_NEVER : poll.watermark_ns, &host->batch))
		continue;
	return !err;
}

static void spoil(uint8_t *bytes, size_t size, struct fuzz_input *input)
{
	const size_t high = fuzz_byte(input), at = (high << 8 | fuzz_byte(input)) % size;
	const uint64_t number = fuzz_number(input);

	memcpy(bytes + at, &number, min_u64(size - at, 1 + fuzz_byte(input) % sizeof(number)));
}

static bool take_step(struct fake_host *host, struct fuzz_input *input)
{
	const uint8_t step = fuzz_byte(input);
	const size_t index = step / STEP_COUNT % BUFFERS;
	uint8_t *queue = (uint8_t *)host->writer.queue;
	struct fuzz_input bytes;

	switch ((enum host_step)(step % STEP_COUNT)) {
	case STEP_POST:
		post(host, index, fuzz_number(input));
		break;
	case STEP_FLUSH:
		flush(host, index);
		break;
	case STEP_POLL:
		host->now_ns += UINT64_C(1) << step / STEP_COUNT;
		return poll_source(host, false);
	case STEP_PUT_HEADER:
		put(host, host->format->header, host->format->header_size);
		break;
	case STEP_PUT_ANYTHING:
		bytes = fuzz_take(input, fuzz_byte(input));
		put(host, bytes.at, bytes.size);
		break;
	case STEP_SPOIL_MEMORY:
		if (step & 0x80)
			spoil(host->memory + BSS_AT, BSS_SIZE, input);
		else
			spoil(host->memory + host->buffers[index].begin,
			      ghc_descriptor_filled(&host->buffers[index]), input);
		break;
	case STEP_SPOIL_ENTRIES:
		spoil(queue + host->put_bytes - min_u64(host->put_bytes, UINT8_MAX), UINT8_MAX,
		      input);
		break;
	default:
		if (step & 0x80)
			spoil((uint8_t *)ghc_queue_facts(host->writer.queue) -
				      COUNTERS_BEFORE_FACTS,
			      128, input);
		else
			spoil(queue + ghc_queue_size() - QUEUE_TAIL_SIZE, QUEUE_TAIL_SIZE, input);
	}
	return true;
}

void fuzz_ghc_host(struct fuzz_input input)
{
	const int access = PROT_READ | PROT_WRITE, fd = memfd_create("memory", 0);
	struct fake_host host = {.now_ns = NS_PER_S};
	struct ghc_source_opts opts = {
		.process = {fd, 0, BSS_AT, BSS_AT + BSS_SIZE},
		.clock_zero_ns = fuzz_number(&input),
		.say = fuzz_say_nothing,
	};

	if (fuzz_byte(&input) == UINT8_MAX) {
		opts.process.bss_start += fuzz_number(&input);
		opts.process.bss_end += fuzz_number(&input);
	}
	/* A read past the end of this file would look like the end of the process. */
	REQUIRE(!ftruncate(fd, 2 * AREA_SIZE));
	host.memory = mmap(NULL, MEMORY_SIZE, access, MAP_SHARED, fd, 0);
	host.writer.queue = mmap(NULL, ghc_queue_size(), access, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	REQUIRE(host.memory != MAP_FAILED && host.writer.queue != MAP_FAILED);
	REQUIRE(!format_create_own(&host.format) && !merge_create(&host.merge) &&
		!event_batch_init(&host.batch, false));
	/* The writer uses the queue after the source has let go of it, so this one is ours to
	 * unmap. */
	REQUIRE(!ghc_queue_read(host.writer.queue, false, &opts.feed) &&
		!ghc_source_create(&opts, &host.source));
	memcpy(host.memory + POINTER_AT, &(uintptr_t){ARRAY_AT}, sizeof(uintptr_t));
	for (size_t i = 0; i < BUFFERS; i++)
		open_block(&host, i);
	put(&host, host.format->header, host.format->header_size);

	bool goes_on = true;

	while (goes_on && input.size && host.put_bytes < AREA_SIZE)
		goes_on = take_step(&host, &input);
	if (goes_on)
		poll_source(&host, true);
	host.source->destroy(host.source);
	merge_destroy(host.merge);
	event_batch_finish(&host.batch);
	format_destroy(host.format);
	format_destroy(host.writer.format);
	munmap(host.writer.queue, ghc_queue_size());
	munmap(host.memory, MEMORY_SIZE);
}
