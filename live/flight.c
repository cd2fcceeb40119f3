#include "live/flight.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "eventlog/packing.h"
#include "eventlog/run.h"

#define BLOCK_BYTES (68 * 1024)
#define CHECKPOINTS 32 /* in a full ring, if they are small */
#define READ_BYTES (64 * 1024)
#define NO_CHECKPOINT UINT32_MAX

/* Mapped, so that it is touched only as it fills, and stays out of the host's heap. */
struct block {
	/* Each reader lowers it with release; the ring loads it with acquire before any reuse. */
	atomic_uint readers;
	uint8_t bytes[BLOCK_BYTES - sizeof(atomic_uint)];
};
_Static_assert(BLOCK_BYTES > EVENT_PAYLOAD_MAX + 2 * PACKING_OVERHEAD, "any event fits a block");

/* A block, and how far it was filled. At most one checkpoint starts in it. */
struct filled_block {
	struct block *block;
	uint32_t size, checkpoint_at;
	uint64_t checkpoint_ns;
};

struct clip_reader {
	struct clip *clip;
	bool consume, skipping;
	size_t index, at;
	struct packing packing;
	/* A copy, as unpacking reads a word past the end, where the recorder may be writing. */
	uint8_t last_block[BLOCK_BYTES];
	/* The rest of a run that passed the time that was asked for. */
	uint64_t rest_ns;
	size_t rest_size;
	uint8_t rest[BLOCK_BYTES];
	_Alignas(struct event) uint8_t events[READ_BYTES + BLOCK_BYTES];
};

static size_t count_of(const struct buffer *blocks)
{
	return BUFFER_COUNT(blocks, struct filled_block);
}

static struct filled_block *block_at(const struct buffer *blocks, size_t index)
{
	return BUFFER_ITEMS(blocks, struct filled_block) + index;
}

static bool is_read(struct block *block)
{
	return atomic_load_explicit(&block->readers, memory_order_acquire);
}

/* Frees the lent blocks that have come back, and returns the size of the others. */
static uint64_t lent_bytes(struct flight *flight)
{
	struct block **blocks = BUFFER_ITEMS(&flight->lent, struct block *);
	size_t kept = 0;

	for (size_t i = 0; i < BUFFER_COUNT(&flight->lent, struct block *); i++) {
		if (is_read(blocks[i]))
			blocks[kept++] = blocks[i];
		else
			munmap(blocks[i], BLOCK_BYTES);
	}
	flight->lent.size = kept * sizeof(*blocks);
	return kept * BLOCK_BYTES;
}

/* Drops the oldest blocks until `count` are left. Returns one to use again, or NULL. */
static struct block *shorten(struct flight *flight, size_t count)
{
	size_t dropped = count_of(&flight->blocks) - min_u64(count, count_of(&flight->blocks));
	struct block *spare = NULL;

	for (size_t i = 0; i < dropped; i++) {
		struct block *block = block_at(&flight->blocks, i)->block;

		if (is_read(block))
			buffer_append(&flight->lent, &block, sizeof(block));
		else if (spare)
			munmap(block, BLOCK_BYTES);
		else
			spare = block;
	}
	buffer_drop_front(&flight->blocks, dropped * sizeof(struct filled_block));
	return spare;
}

static void shrink(struct flight *flight, uint64_t size_bytes)
{
	struct block *spare = shorten(flight, size_bytes / BLOCK_BYTES);

	if (spare)
		munmap(spare, BLOCK_BYTES);
	lent_bytes(flight);
	if (!size_bytes) {
		free(flight->packing);
		flight->packing = NULL;
		flight->until_checkpoint_bytes = 0;
	}
}

void flight_resize(struct flight *flight, uint64_t size_bytes)
{
	if (size_bytes != flight->size_bytes) {
		flight->until_checkpoint_bytes = 0;
		flight->has_wrapped = false;
	}
	flight->size_bytes = size_bytes;
	shrink(flight, size_bytes);
}

void flight_finish(struct flight *flight)
{
	flight_resize(flight, 0);
	buffer_finish(&flight->blocks);
	buffer_finish(&flight->lent);
}

/* The ring gives way to lent blocks, so that the two together never pass 1.5 times the size. */
static struct filled_block *add_block(struct flight *flight)
{
	uint64_t size = flight->size_bytes, lent = min_u64(lent_bytes(flight), size);
	struct block *block =
		shorten(flight, min_u64(size, size + size / 4 - lent) / BLOCK_BYTES - 1);

	flight->has_wrapped |= block != NULL;
	if (!block)
		block = mmap(NULL, BLOCK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			     -1, 0);
	if (block == MAP_FAILED)
		return NULL;

	struct filled_block *filled = buffer_append(
		&flight->blocks, &(struct filled_block){block, 0, NO_CHECKPOINT}, sizeof(*filled));

	if (!filled)
		munmap(block, BLOCK_BYTES);
	return filled;
}

static struct filled_block *last_block(const struct flight *flight)
{
	size_t count = count_of(&flight->blocks);

	return count ? block_at(&flight->blocks, count - 1) : NULL;
}

/* Returns the bytes taken. If memory runs out the recorder is emptied, so it never has a gap. */
static uint64_t put(struct flight *flight, struct event_batch events)
{
	uint64_t taken = 0;

	for (struct filled_block *filled = last_block(flight); filled; filled = add_block(flight)) {
		uint8_t *bytes = filled->block->bytes, *at = bytes + filled->size;
		size_t size = packing_put(flight->packing, &events, at,
					  bytes + sizeof(filled->block->bytes)) -
			      at;

		filled->size += size;
		taken += size;
		if (!events.size)
			return taken;
	}
	shrink(flight, 0);
	return taken;
}

/* A large checkpoint puts off the next one, which bounds their share of the time and the room. */
static void put_checkpoint(struct flight *flight)
{
	struct filled_block *filled = last_block(flight);
	struct buffer events = {0};

	if (!filled || filled->checkpoint_at != NO_CHECKPOINT)
		filled = add_block(flight);
	/* Unlike memset(), this need not touch the pages. A quiet process uses few of them. */
	free(flight->packing);
	flight->packing = calloc(1, sizeof(*flight->packing));
	if (!filled || !flight->packing || analyzer_write_checkpoint(flight->analyzer, &events)) {
		shrink(flight, 0);
	} else {
		filled->checkpoint_at = filled->size;
		filled->checkpoint_ns = analyzer_now_ns(flight->analyzer);

		uint64_t size = put(flight, (struct event_batch){events.bytes, events.size});

		flight->until_checkpoint_bytes =
			max_u64(max_u64(flight->size_bytes / CHECKPOINTS, BLOCK_BYTES + 2 * size),
				min_u64(8 * size, flight->size_bytes / 3));
	}
	buffer_finish(&events);
}

void flight_feed(struct flight *flight, const struct event_batch *batch)
{
	if (!flight->size_bytes)
		return;
	if (!flight->until_checkpoint_bytes || !flight->packing)
		put_checkpoint(flight);
	if (!batch->size)
		return;

	/* Late events count as of the analyzer's time, so the recorder's must come as far. */
	struct event clock[1 + EVENT_OVERREAD / sizeof(struct event)] = {
		{analyzer_now_ns(flight->analyzer), EVENT_CLOCK, CAP_NONE}};

	if (flight->packing && flight->packing->time_ns < clock->time_ns &&
	    ((const struct event *)(void *)batch->bytes)->time_ns < clock->time_ns)
		put(flight, (struct event_batch){(uint8_t *)clock, sizeof(*clock)});

	uint64_t size = flight->packing ? put(flight, *batch) : 0;

	flight->until_checkpoint_bytes -= min_u64(size, flight->until_checkpoint_bytes);
}

static const struct filled_block *find_start(const struct flight *flight, uint64_t from_ns)
{
	const struct filled_block *start = NULL;

	for (size_t i = 0; i < count_of(&flight->blocks); i++) {
		const struct filled_block *filled = block_at(&flight->blocks, i);

		if (filled->checkpoint_at == NO_CHECKPOINT)
			continue;
		if (start && filled->checkpoint_ns >= from_ns)
			break;
		start = filled;
	}
	return start;
}

uint64_t flight_since_ns(const struct flight *flight)
{
	const struct filled_block *start = find_start(flight, 0);

	return start ? start->checkpoint_ns : TIME_NEVER;
}

int flight_clip(struct flight *flight, uint64_t from_ns, struct clip *out)
{
	const struct filled_block *start = find_start(flight, from_ns);

	*out = (struct clip){0};
	if (!start)
		return -ENODATA;
	if (lent_bytes(flight) > flight->size_bytes)
		return -EBUSY;
	if (!buffer_append(&out->blocks, start, (last_block(flight) + 1 - start) * sizeof(*start)))
		return -ENOMEM;
	out->start_ns = start->checkpoint_ns;
	for (size_t i = 0; i < count_of(&out->blocks); i++)
		atomic_fetch_add_explicit(&start[i].block->readers, 1, memory_order_relaxed);
	return 0;
}

static void let_go(struct filled_block *filled)
{
	if (filled->block)
		atomic_fetch_sub_explicit(&filled->block->readers, 1, memory_order_release);
	filled->block = NULL;
}

void clip_finish(struct clip *clip)
{
	for (size_t i = 0; i < count_of(&clip->blocks); i++)
		let_go(block_at(&clip->blocks, i));
	buffer_finish(&clip->blocks);
}

struct clip_reader *clip_reader_create(struct clip *clip, bool consume)
{
	struct clip_reader *reader = calloc(1, sizeof(*reader));

	if (!reader)
		return NULL;

	const struct filled_block *last = block_at(&clip->blocks, count_of(&clip->blocks) - 1);

	memcpy(reader->last_block, last->block->bytes, last->size);
	reader->clip = clip;
	reader->consume = consume;
	reader->at = block_at(&clip->blocks, 0)->checkpoint_at;
	return reader;
}

void clip_reader_destroy(struct clip_reader *reader)
{
	free(reader);
}

/* Makes `event` of the entries that are due, and returns the room that it takes. */
static size_t take_from_rest(struct clip_reader *reader, uint64_t before_ns, struct event *event)
{
	if (!reader->rest_size || reader->rest_ns >= before_ns)
		return 0;

	size_t taken =
		run_split(reader->rest, reader->rest_size, &reader->rest_ns, before_ns, event);

	reader->rest_size -= taken;
	memmove(reader->rest, reader->rest + taken, reader->rest_size);
	return event_stride(event->size);
}

bool clip_read(struct clip_reader *reader, uint64_t before_ns, struct event_batch *batch)
{
	const struct buffer *blocks = &reader->clip->blocks;
	size_t size = take_from_rest(reader, before_ns, (void *)reader->events);

	while (size < READ_BYTES && !reader->rest_size && reader->index < count_of(blocks)) {
		struct filled_block *filled = block_at(blocks, reader->index);
		const uint8_t *bytes = reader->index + 1 < count_of(blocks) ? filled->block->bytes
									    : reader->last_block;
		struct event *event = (void *)(reader->events + size);

		if (reader->at == filled->checkpoint_at && reader->index && !reader->skipping) {
			memset(&reader->packing, 0, sizeof(reader->packing));
			reader->skipping = true;
		}
		if (reader->at == filled->size) {
			if (reader->consume)
				let_go(filled);
			reader->index++;
			reader->at = 0;
			continue;
		}
		if (packing_next_ns(&reader->packing, bytes + reader->at) >= before_ns)
			break;
		reader->at = packing_take(&reader->packing, bytes + reader->at, event) - bytes;
		if (reader->skipping) {
			reader->skipping = event->type != EVENT_CHECKPOINT_END;
		} else if (event_end_ns(event) < before_ns) {
			size += event_stride(event->size);
		} else {
			reader->rest_ns = event->time_ns;
			reader->rest_size = event->size;
			memcpy(reader->rest, event->payload, event->size);
			size += take_from_rest(reader, before_ns, event);
		}
	}
	*batch = (struct event_batch){reader->events, size};
	return size;
}
